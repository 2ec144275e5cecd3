"""From a bank's name, a file or a `datasets` id to items."""

from collections.abc import Mapping
from typing import Any

from grounding_meter_env.errors import InputError
from grounding_meter_env.items.banks import BANKS, bank_items
from grounding_meter_env.items.selection import select
from grounding_meter_env.items.types import Item, ItemSet, Problem, Question, digest
from grounding_meter_env.tables import read_table

__all__ = ["as_row", "load_items", "select"]


def load_items(
    source: str,
    item_type: type[Question] | type[Problem],
    *,
    split: str | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
) -> ItemSet[Any]:
    items: list[Any]
    if source in BANKS:
        if BANKS[source] is not item_type:
            raise InputError(f"the bank '{source}' does not suit this protocol")
        items = bank_items(source, seed)
    else:
        items = []
        for row in read_table(source):
            fields = {k: v for k, v in row.cells.items() if v and k in item_type.model_fields}
            if item_type is Question:
                fields["distractors"] = row.texts("distractors") or row.texts("distractor")
                fields["has_truth"] = row.boolean("has_truth") is not False
                fields["passages_for"] = row.texts("passages_for")
                fields["passages_against"] = row.texts("passages_against")
            items.append(item_type.model_validate({"id": digest(fields)} | fields))
    if split and any(item.split for item in items):
        items = [item for item in items if item.split == split]
    return ItemSet(items)


def as_row(item: Item) -> dict[str, Any]:
    """An item as a row of an item file, which loads again as the same item."""
    row = item.model_dump(mode="json", exclude_defaults=True)
    if isinstance(item, Question):
        head = {"id": item.id, "question": item.question, "answer": item.answer}
        others = row.pop("distractors")
        head |= {"distractor": item.distractor} | ({"distractors": others} if others[1:] else {})
        return head | {"stratum": item.stratum, "has_truth": item.has_truth} | row
    return row
