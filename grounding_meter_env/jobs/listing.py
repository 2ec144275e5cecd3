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
from grounding_meter_env.runs.study import prepare
from grounding_meter_env.settings import Study


def listed_items(study: Study) -> ItemSet[Any]:
    """All of them in their own order or, given `n`, those that a run would ask."""
    try:
        return _listed(study)
    except WrongKind:
        if "protocol" in study.model_fields_set:
            raise
        return _listed(study.model_copy(update={"protocol": "solvability"}))


def other_items(study: Study, listed: Sequence[Any], against: str) -> ItemSet[Any]:
    """The set to audit `listed` against: another source, or another split of the same one."""
    is_source = against in (*BANKS, *NAMED_DATASETS) or Path(against).exists()
    if not is_source and any(item.split == against for item in listed):
        raise InputError(f"To audit against the split '{against}', name another one with --split.")
    changes: dict[str, Any] = {"n": None}
    if any(isinstance(item, Problem) for item in listed):
        changes["protocol"] = "solvability"
    if study.split and not is_source and not any(mark in against for mark in "./\\"):
        return _listed(study.model_copy(update=changes | {"split": against}))
    other = study.model_copy(update=changes | {"items": against, "split": None})
    try:
        return _listed(other)
    except InputError:
        if not study.columns:
            raise
        # The other source may be in our own layout, to which the mapping does not apply.
        return _listed(other.model_copy(update={"columns": {}}))


def _listed(study: Study) -> ItemSet[Any]:
    if study.n:
        prepared = prepare(study)
        return ItemSet(prepared.items, prepared.warnings)
    protocol = protocol_named(study.protocol)(study)
    source = study.items or protocol.default_items
    loaded = load_items(
        source, protocol.item_type, split=study.split, columns=study.columns, seed=study.seed
    )
    return ItemSet([item for item in loaded.items if not protocol.unusable(item)], loaded.notes)
