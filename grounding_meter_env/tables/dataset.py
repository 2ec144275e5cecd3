"""A `datasets` id or folder."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.files import file_table
from grounding_meter_env.tables.table import BLOCK_ROWS, Table

_ID = re.compile(r"(\w[\w.-]*)/\w[\w.-]*(:[\w.-]+)?")
_TEXT_FILES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")


def is_dataset(source: str) -> bool:
    """A folder or `owner/name[:config]`. What looks like a mistyped path never goes to a hub."""
    path = Path(source)
    if path.exists():
        return path.is_dir()
    match = _ID.fullmatch(source)
    has_extension = path.suffix[1:2].isalpha() and not re.fullmatch(r"\.v\d+", path.suffix)
    return bool(match and not has_extension and not Path(match[1]).exists())


class Dataset:
    def __init__(self, source: str) -> None:
        import datasets

        self.source = source
        folder = Path(source)
        self._files: dict[str, list[str]] = {}
        self._loaded: dict[str, Any] = {}
        with _faults(source):
            if (folder / "dataset_dict.json").exists():
                self._loaded = dict(datasets.load_from_disk(source))
            elif (folder / "state.json").exists():
                self._loaded = {"train": datasets.load_from_disk(source)}
            else:
                self._find(*([str(folder.resolve())] if folder.is_dir() else source.split(":")))

    def _find(self, path: str, config: str | None = None) -> None:
        import datasets

        files = datasets.load_dataset_builder(path, config).config.data_files or {}
        # `datasets` would guess the types in a text file, and turn 007 into 7 and NA into nothing.
        if files and all(file.endswith(_TEXT_FILES) for part in files.values() for file in part):
            self._files = {str(split): list(part) for split, part in files.items()}
        else:
            self._loaded = dict(datasets.load_dataset(path, config))

    @property
    def splits(self) -> list[str]:
        return list(self._files or self._loaded)

    def tables(self, split: str, expected: Collection[str]) -> list[Table]:
        import datasets

        from grounding_meter_env.tables.arrow import arrow_table

        if self._loaded:
            rows = self._loaded[split].with_format("arrow")
            name = f"{self.source} ({split})" if len(self.splits) > 1 else self.source
            return [arrow_table(name, rows.column_names, lambda: rows.iter(BLOCK_ROWS), expected)]
        with _faults(self.source):
            paths = datasets.DownloadManager().download(self._files[split])
        names = [f"{self.source}/{Path(file).name}" for file in self._files[split]]
        return [file_table(Path(p), name, expected) for p, name in zip(paths, names, strict=True)]


@contextmanager
def _faults(source: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # `datasets` passes on those of the hub, HTTP, Arrow and the disk
        repository = source.partition(":")[0]
        if re.search(r"\bgated\b|GatedRepo", f"{type(error).__name__} {error}"):
            raise InputError(
                f"{repository} is gated: accept its terms at "
                f"https://huggingface.co/datasets/{repository}, then log in with `hf auth login` "
                "or set HF_TOKEN; or give a copy on disk as the items"
            ) from None
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        what = "is a folder" if Path(source).is_dir() else "is no file here,"
        raise InputError(f"{source} {what} and `datasets` cannot load it: {cause}") from None
