"""`items`: a source as a protocol would take it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grounding_meter_env.errors import InputError
from grounding_meter_env.items.banks import BANKS
from grounding_meter_env.items.load import NAMED_DATASETS, load_items
from grounding_meter_env.items.reader import WrongKind
from grounding_meter_env.items.types import ItemSet, Problem
from grounding_meter_env.protocols import protocol_named
from grounding_meter_env.runs.settings import prepare
from grounding_meter_env.settings import TaskSettings


def listed_items(settings: TaskSettings) -> ItemSet[Any]:
    """All of them in their own order or, given `n`, those that a run would ask."""
    try:
        return _listed(settings)
    except WrongKind:
        if "protocol" in settings.model_fields_set:
            raise
        return _listed(settings.model_copy(update={"protocol": "solvability"}))


def other_items(settings: TaskSettings, listed: Sequence[Any], against: str) -> ItemSet[Any]:
    """The set to audit `listed` against: another source, or another split of the same one."""
    is_source = against in (*BANKS, *NAMED_DATASETS) or Path(against).exists()
    if not is_source and any(item.split == against for item in listed):
        raise InputError(f"To audit against the split '{against}', name another one with --split.")
    changes: dict[str, Any] = {"n": None}
    if any(isinstance(item, Problem) for item in listed):
        changes["protocol"] = "solvability"
    if settings.split and not is_source and not any(mark in against for mark in "./\\"):
        return _listed(settings.model_copy(update=changes | {"split": against}))
    other = settings.model_copy(update=changes | {"items": against, "split": None})
    try:
        return _listed(other)
    except InputError:
        if not settings.columns:
            raise
        # The other source may be in our own layout, to which the mapping does not apply.
        return _listed(other.model_copy(update={"columns": {}}))


def _listed(settings: TaskSettings) -> ItemSet[Any]:
    if settings.n:
        study = prepare(settings)
        return ItemSet(study.items, study.warnings)
    protocol = protocol_named(settings.protocol)(settings)
    source = settings.items or protocol.default_items
    loaded = load_items(
        source,
        protocol.item_type,
        split=settings.split,
        columns=settings.columns,
        seed=settings.seed,
    )
    return ItemSet([item for item in loaded.items if not protocol.unusable(item)], loaded.notes)
