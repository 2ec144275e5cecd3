"""From a bank's name, a file or a `datasets` id to items."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from grounding_meter_env.errors import InputError
from grounding_meter_env.items.banks import BANKS, bank_items
from grounding_meter_env.items.reader import ItemReader, ItemType, WrongKind
from grounding_meter_env.items.rows import as_row
from grounding_meter_env.items.selection import select
from grounding_meter_env.items.types import ItemSet
from grounding_meter_env.tables.dataset import Dataset, is_dataset
from grounding_meter_env.tables.files import file_table
from grounding_meter_env.tables.limits import WHOLE_FILE_BYTES

__all__ = ["as_row", "load_items", "select"]

NAMED_DATASETS = {
    "gpqa-diamond": "Idavidrein/gpqa:gpqa_diamond",
    "gpqa-main": "Idavidrein/gpqa:gpqa_main",
}
DEFAULT_SPLIT = "train"
"""What `datasets` and other environments call the whole of a source that has no parts."""


def load_items(
    source: str,
    item_type: ItemType,
    *,
    split: str | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
) -> ItemSet[Any]:
    """The items of a source, in its own order."""
    if source in BANKS:
        if BANKS[source] is not item_type:
            raise WrongKind(f"the bank '{source}'", BANKS[source])
        if columns:
            raise InputError(f"setting 'columns' applies to a file, not to the bank '{source}'")
        bank: Sequence[Any] = bank_items(source, seed)
        return _part(ItemSet(bank), source, split)
    reader = ItemReader(item_type, columns or {})
    source = NAMED_DATASETS.get(source, source)
    if is_dataset(source):
        return _from_dataset(Dataset(source), reader, split)
    if source.replace("-", "").isalnum() and not Path(source).exists():
        names = ", ".join([*BANKS, *NAMED_DATASETS])
        raise InputError(f"{source}: no such file or bank; the banks are {names}")
    table = file_table(Path(source).expanduser(), source, reader.expected, WHOLE_FILE_BYTES)
    return _part(reader.read(source, [table]), source, split)


def _from_dataset(dataset: Dataset, reader: ItemReader, split: str | None) -> ItemSet[Any]:
    source, splits = dataset.source, dataset.splits
    if len(splits) > 1 and split and split not in splits:
        raise _no_split(source, split, splits)
    chosen = [split] if split in splits else splits
    tables = [table for name in chosen for table in dataset.tables(name, reader.expected)]
    loaded = reader.read(source, tables)
    if len(chosen) > 1:
        loaded.notes.append(f"{source}: its splits {', '.join(splits)} were all read.")
    return loaded if len(splits) > 1 else _part(loaded, source, split, whole=splits[0])


def _part(
    loaded: ItemSet[Any], source: str, split: str | None, whole: str = DEFAULT_SPLIT
) -> ItemSet[Any]:
    splits = list(dict.fromkeys(item.split for item in loaded.items if item.split))
    if not split or (not splits and split in (whole, DEFAULT_SPLIT)):
        return loaded
    if split not in splits:
        raise _no_split(source, split, splits or [whole] * (whole != DEFAULT_SPLIT))
    return ItemSet([item for item in loaded.items if item.split == split], loaded.notes)


def _no_split(source: str, split: str, splits: Sequence[str]) -> InputError:
    there = f"its splits are {', '.join(splits)}" if splits else "it has no splits"
    return InputError(f"{source} has no split '{split}'; {there}")
