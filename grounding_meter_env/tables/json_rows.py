"""JSON Lines, and JSON documents that hold a table."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import Any

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.limits import NESTING, WHOLE_FILE_BYTES, check_size
from grounding_meter_env.tables.table import Cells, Numbered, Table, column_names, no_rows
from grounding_meter_env.tables.text_file import TextFile
from grounding_meter_env.tables.values import JSON, normalise

NAMING_ROWS = 1000
"""A table's columns are the keys of this many rows. Later rows keep their own keys too."""

_SPACE = re.compile(r"\s*")


def json_table(file: TextFile, expected: Collection[str], notes: list[str]) -> Table:
    if _is_lines(file):
        return _table(file.name, "line", lambda: _lines(file), expected, notes)
    check_size(file.name, file.path.stat().st_size, WHOLE_FILE_BYTES, "one JSON document")
    documents = list(_documents(file))
    _check_nesting(file.name, documents, NESTING + 1)
    rows = _rows_of(documents[0], expected) if len(documents) == 1 else documents
    return _table(file.name, "row", lambda: enumerate(rows, 1), expected, notes)


def _table(
    name: str,
    unit: str,
    objects: Callable[[], Iterator[tuple[int, Any]]],
    expected: Collection[str],
    notes: list[str],
) -> Table:
    def read() -> Numbered:
        keys: list[str] = []
        names: list[str] = []
        for number, row in objects():
            if not isinstance(row, dict):
                raise InputError(f"{name}, {unit} {number} should be a JSON object, {{...}}")
            if list(row) != keys:
                keys = list(row)
                names = column_names(f"{name}, {unit} {number}", keys, expected)
            if any(row.values()):
                yield number, row if names == keys else dict(zip(names, row.values(), strict=True))

    columns = {column: None for _, row in islice(read(), NAMING_ROWS) for column in row}
    if not columns:
        raise no_rows(name)
    return Table(name, tuple(columns), read, unit, notes)


def _is_lines(file: TextFile) -> bool:
    if not file.head().lstrip().startswith("{"):
        return False
    first = list(islice(filter(None, map(str.strip, file.lines())), 2))
    return len(first) == 2 and first[0].endswith(("}", "},")) and first[1].startswith("{")


def _lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if not (line := line.strip()):
            continue
        try:
            row, end = JSON.raw_decode(line)
            if line[end:] not in ("", ","):
                raise json.JSONDecodeError("Extra data", line, end)
        except json.JSONDecodeError as error:
            raise _invalid(f"{file.name}, line {number}", error) from None
        except RecursionError:
            raise _too_deep(f"{file.name}, line {number}") from None
        if line.count("[") + line.count("{") > NESTING:
            _check_nesting(f"{file.name}, line {number}", row, NESTING)
        yield number, row


def _documents(file: TextFile) -> Iterator[Any]:
    """One as a rule, but `jq` writes them one after another."""
    with file.open() as stream:
        text = stream.read()
    at = 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            document, at = JSON.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise _invalid(f"{file.name}, line {error.lineno}", error) from None
        except RecursionError:
            raise _too_deep(file.name) from None
        yield document


def _rows_of(document: Any, expected: Collection[str]) -> list[Any]:
    """A list of objects as it is, or from the shapes that exports and pandas give it."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    known = [part for key, part in document.items() if normalise(key) in expected]
    if len(known) > 1:
        return _from_columns(document, known) or [document]
    names, data = document.get("columns"), document.get("data")
    if _all_are(names, str) and _all_are(data, list):
        return [dict(zip(names or (), row, strict=False)) for row in data or ()]
    lists = [part for part in document.values() if _all_are(part, dict)]
    if len(lists) == 1:
        return lists[0]
    if _all_are(list(document.values()), dict):
        return list(document.values())
    return [document]


def _from_columns(document: Cells, known: list[Any]) -> list[Cells]:
    if _all_are(known, list) and len(set(map(len, known))) == 1:
        lists = {key: part for key, part in document.items() if isinstance(part, list)}
        columns = {key: dict(enumerate(part)) for key, part in lists.items()}
    elif _all_are(known, dict):
        columns = {key: part for key, part in document.items() if isinstance(part, dict)}
    else:
        return []
    index = {at: None for part in columns.values() for at in part}
    return [{key: part.get(at) for key, part in columns.items()} for at in index]


def _all_are(parts: Any, kind: type) -> bool:
    return isinstance(parts, list) and bool(parts) and all(type(part) is kind for part in parts)


def _check_nesting(where: str, value: Any, limit: int) -> None:
    level = [value] if type(value) in (list, dict) else []
    for _ in range(limit):
        inner = (part.values() if type(part) is dict else part for part in level)
        level = [part for parts in inner for part in parts if type(part) in (list, dict)]
    if level:
        raise _too_deep(where)


def _too_deep(where: str) -> InputError:
    return InputError(f"{where} is nested deeper than the limit of {NESTING} levels")


def _invalid(where: str, error: json.JSONDecodeError) -> InputError:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    if after.startswith(("//", "/*", "#")):
        cause = "JSON has no comments"
    elif after.startswith("```"):
        cause = "remove the code fence"
    elif before.endswith(",") and after.startswith(("]", "}")):
        cause = "remove the trailing comma"
    return InputError(f"{where} is not valid JSON at column {error.colno}: {cause}")
