"""Which kind of table a file is. Its contents decide, since extensions are often wrong."""

import difflib
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.delimited import delimited_table, find_delimiter
from grounding_meter_env.tables.json_rows import json_table
from grounding_meter_env.tables.limits import FILE_BYTES, check_size
from grounding_meter_env.tables.table import Table
from grounding_meter_env.tables.text_file import TextFile

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "is an old (xls) or locked workbook; save it as xlsx or CSV",
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
    b"%PDF": "is a PDF, not a table",
    b"version https://git-lfs": "is a Git LFS pointer; fetch the file with `git lfs pull`",
}
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{])')


def file_table(path: Path, name: str, expected: Collection[str], limit: int = FILE_BYTES) -> Table:
    try:
        if not path.exists():
            raise no_such_file(name)
        if not path.is_file():
            raise InputError(f"{name} is not an ordinary file; save the table to a file first")
        check_size(name, path.stat().st_size, limit, "such a file")
        return _by_contents(path, name, expected)
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}") from None


def no_such_file(name: str, also: Collection[str] = ()) -> InputError:
    """With the nearest name among the files beside it and `also`."""
    names = list(also)
    with suppress(OSError, ValueError):
        names += [path.name for path in Path(name).parent.iterdir()]
    close = difflib.get_close_matches(Path(name).name, names, n=1, cutoff=0.75)
    return InputError(f"{name}: no such file" + (f" (is it '{close[0]}'?)" if close else ""))


def _by_contents(path: Path, name: str, expected: Collection[str]) -> Table:
    with path.open("rb") as file:
        start = file.read(32)
    if not start:
        raise InputError(f"{name} is empty")
    if start.startswith(b"PAR1"):
        from grounding_meter_env.tables.arrow import parquet_table

        return parquet_table(path, name, expected)
    if start.startswith(b"PK\x03\x04"):
        from grounding_meter_env.tables.workbook import workbook_table

        return workbook_table(path, name, expected)
    for mark, problem in _OTHER_FORMATS.items():
        if start.startswith(mark):
            raise InputError(f"{name} {problem}")
    return _text_table(TextFile.of(path, name), expected)


def _text_table(file: TextFile, expected: Collection[str]) -> Table:
    guessed = file.encoding == "cp1252"
    notes = [f"{file.name} is not UTF-8, and was read as Windows-1252."] if guessed else []
    if _JSON_START.match(file.head()):
        return json_table(file, expected, notes)
    delimiter, header = find_delimiter(file, expected)
    if header.known < 2 and "json" in file.path.suffix.lower():
        return json_table(file, expected, notes)  # which will say what is wrong with it
    return delimited_table(file, delimiter, header, expected, notes)
