"""JSON Lines, and the objects of a JSON document, as rows."""

import io
import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.json_document import (
    check_nesting,
    document_rows,
    invalid_json,
    too_deep,
)
from grounding_meter_env.tables.limits import NESTING
from grounding_meter_env.tables.table import (
    BLOCK_ROWS,
    Block,
    Numbered,
    Table,
    blocks_of,
    column_names,
    in_batches,
    no_rows,
)
from grounding_meter_env.tables.text_file import TextFile
from grounding_meter_env.tables.values import JSON, normalise

NAMING_ROWS = 1000
"""A table's columns are the keys of this many rows. Later rows keep their own keys too."""


def json_table(file: TextFile, expected: Collection[str], notes: list[str]) -> Table:
    if _is_lines(file):
        return _lines_table(file, expected, notes)
    objects = document_rows(file, expected)

    def read() -> Numbered:
        return _rows(f"{file.name}, row", enumerate(objects, 1), expected)

    columns = _columns(file.name, read())
    return Table(file.name, columns, read, lambda wanted: blocks_of(read(), wanted), "row", notes)


def _is_lines(file: TextFile) -> bool:
    if not file.head().lstrip().startswith("{"):
        return False
    first = list(islice(filter(None, map(str.strip, file.lines())), 2))
    return len(first) == 2 and first[0].endswith(("}", "},")) and first[1].startswith("{")


def _lines_table(file: TextFile, expected: Collection[str], notes: list[str]) -> Table:
    def rows(lines: Iterable[str], first: int) -> Numbered:
        return _rows(f"{file.name}, line", _objects(file.name, lines, first), expected)

    def blocks(wanted: Mapping[str, Any]) -> Iterator[Block]:
        for index, lines in enumerate(in_batches(file.lines())):
            first = 1 + index * BLOCK_ROWS
            block = _by_arrow(lines, first, wanted) if len(lines) == BLOCK_ROWS else None
            yield from [block] if block else blocks_of(rows(lines, first), wanted)

    columns = _columns(file.name, rows(file.lines(), 1))
    return Table(file.name, columns, lambda: rows(file.lines(), 1), blocks, "line", notes)


def _objects(name: str, lines: Iterable[str], first: int) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, first):
        if not (line := line.strip()):
            continue
        try:
            row, end = JSON.raw_decode(line)
            if line[end:] not in ("", ","):
                raise json.JSONDecodeError("Extra data", line, end)
        except json.JSONDecodeError as error:
            raise invalid_json(f"{name}, line {number}", error) from None
        except RecursionError:
            raise too_deep(f"{name}, line {number}") from None
        if line.count("[") + line.count("{") > NESTING:
            check_nesting(f"{name}, line {number}", row, NESTING)
        yield number, row


def _rows(place: str, objects: Iterable[tuple[int, Any]], expected: Collection[str]) -> Numbered:
    keys: list[str] = []
    names: list[str] = []
    for number, row in objects:
        if not isinstance(row, dict):
            raise InputError(f"{place} {number} should be a JSON object, {{...}}")
        if list(row) != keys:
            keys = list(row)
            names = column_names(f"{place} {number}", keys, expected)
        if any(row.values()):
            yield number, row if names == keys else dict(zip(names, row.values(), strict=True))


def _columns(name: str, rows: Numbered) -> tuple[str, ...]:
    columns = {column: None for _, row in islice(rows, NAMING_ROWS) for column in row}
    if not columns:
        raise no_rows(name)
    return tuple(columns)


def _by_arrow(lines: list[str], first: int, wanted: Mapping[str, Any]) -> Block | None:
    """Several times faster, for lines that spell every key and type as we do. Else None."""
    import pyarrow as pa
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    from grounding_meter_env.tables.arrow import arrow_block

    text = "".join(lines).encode()
    schema = pa.schema(wanted)
    try:
        if any(key != normalise(key) for key in JSON.decode(lines[0]) | JSON.decode(lines[-1])):
            return None
        parsed = read_json(
            io.BytesIO(text),
            ReadOptions(use_threads=False, block_size=len(text)),
            ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
    except (ValueError, TypeError, RecursionError, OverflowError, pa.ArrowException):
        return None
    block = arrow_block(first, dict(zip(wanted, parsed.columns, strict=True)))
    return block if len(block[0]) == len(lines) else None
