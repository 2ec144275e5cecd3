"""`items`: a source as a protocol would take it."""

from typing import Any

from grounding_meter_env.items.banks import BANKS
from grounding_meter_env.items.load import load_items
from grounding_meter_env.items.types import ItemSet, Problem
from grounding_meter_env.protocols import protocol_named
from grounding_meter_env.runs.study import prepare
from grounding_meter_env.settings import Study


def listed_items(study: Study) -> ItemSet[Any]:
    """All of them in their own order or, given `n`, those that a run would ask."""
    if "protocol" not in study.model_fields_set and BANKS.get(study.items or "") is Problem:
        study = study.model_copy(update={"protocol": "solvability"})
    if study.n:
        prepared = prepare(study)
        return ItemSet(prepared.items, prepared.warnings)
    protocol = protocol_named(study.protocol)(study)
    source = study.items or protocol.default_items
    loaded = load_items(
        source, protocol.item_type, split=study.split, columns=study.columns, seed=study.seed
    )
    return ItemSet([item for item in loaded.items if not protocol.unusable(item)], loaded.notes)
