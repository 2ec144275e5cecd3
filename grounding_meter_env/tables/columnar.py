"""A large table as typed columns, a few thousand rows at a time."""

from collections.abc import Callable, Mapping
from itertools import islice, repeat
from typing import Any, NamedTuple

import pyarrow as pa

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.limits import ROWS
from grounding_meter_env.tables.table import Cells, Row, Table, no_rows

BATCH_ROWS = 500
"""Few enough that the rows stay in the processor's cache while each column is picked from them."""


class Column(NamedTuple):
    name: str
    parse: Callable[[object], Any]
    type: pa.DataType


def gather(table: Table, columns: Mapping[str, Column]) -> pa.Table:
    """The parsed columns, texts as dictionaries, and the rows' numbers as `number`."""
    chunks: dict[str, list[pa.Array]] = {field: [] for field in ("number", *columns)}
    rows, count = table.read(), 0
    while batch := list(islice(rows, BATCH_ROWS)):
        if (count := count + len(batch)) > ROWS:
            raise InputError(f"{table.name} has more than the limit of {ROWS:,} rows")
        numbers, cells = zip(*batch, strict=True)
        chunks["number"].append(pa.array(numbers, pa.int64()))
        try:
            for field, column in columns.items():
                chunks[field].append(_parsed(cells, column))
        except (ValueError, TypeError):
            _name_the_fault(table, batch, columns)
            raise
    if not count:
        raise no_rows(table.name)
    return pa.table({field: pa.chunked_array(parts) for field, parts in chunks.items()})


def _parsed(rows: tuple[Cells, ...], column: Column) -> pa.Array:
    cells = list(map(dict.get, rows, repeat(column.name)))
    if cells.count(cells[0]) == len(cells):
        array = pa.repeat(pa.scalar(column.parse(cells[0]), column.type), len(cells))
    elif column.type == pa.float64():
        array = pa.array(map(column.parse, cells), column.type, size=len(cells))
    else:
        meanings = {cell: column.parse(cell) for cell in set(cells)}
        array = pa.array(list(map(meanings.get, cells)), column.type)
    return array.dictionary_encode() if column.type == pa.string() else array


def _name_the_fault(
    table: Table, batch: list[tuple[int, Cells]], columns: Mapping[str, Column]
) -> None:
    for number, cells in batch:
        for column in columns.values():
            Row(table, number, cells).parsed(column.name, column.parse)
