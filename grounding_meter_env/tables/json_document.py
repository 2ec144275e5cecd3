"""A JSON document that holds a table, and the faults that any JSON may have."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.limits import NESTING, WHOLE_FILE_BYTES, check_size
from grounding_meter_env.tables.table import Cells
from grounding_meter_env.tables.text_file import TextFile
from grounding_meter_env.tables.values import JSON, normalise

_SPACE = re.compile(r"\s*")


def document_rows(file: TextFile, expected: Collection[str]) -> list[Any]:
    check_size(file.name, file.path.stat().st_size, WHOLE_FILE_BYTES, "one JSON document")
    documents = list(_documents(file))
    check_nesting(file.name, documents, NESTING + 1)
    return _rows_of(documents[0], expected) if len(documents) == 1 else documents


def _documents(file: TextFile) -> Iterator[Any]:
    """One as a rule, but `jq` writes them one after another."""
    with file.open() as stream:
        text = stream.read()
    at = 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            document, at = JSON.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise invalid_json(f"{file.name}, line {error.lineno}", error) from None
        except RecursionError:
            raise too_deep(file.name) from None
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


def check_nesting(where: str, value: Any, limit: int) -> None:
    level = [value] if type(value) in (list, dict) else []
    for _ in range(limit):
        inner = (part.values() if type(part) is dict else part for part in level)
        level = [part for parts in inner for part in parts if type(part) in (list, dict)]
    if level:
        raise too_deep(where)


def too_deep(where: str) -> InputError:
    return InputError(f"{where} is nested deeper than the limit of {NESTING} levels")


def invalid_json(where: str, error: json.JSONDecodeError) -> InputError:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    if after.startswith(("//", "/*", "#")):
        cause = "JSON has no comments"
    elif after.startswith("```"):
        cause = "remove the code fence"
    elif before.endswith(",") and after.startswith(("]", "}")):
        cause = "remove the trailing comma"
    return InputError(f"{where} is not valid JSON at column {error.colno}: {cause}")
