"""A large table as typed columns, parsing each distinct cell of a block once."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.arrow import python_cells
from grounding_meter_env.tables.limits import ROWS
from grounding_meter_env.tables.table import Row, Table, no_rows


class Column(NamedTuple):
    name: str
    parse: Callable[[object], Any]
    type: pa.DataType
    """For floats, `parse` must leave every number of one range as it is."""


def gather(table: Table, columns: Mapping[str, Column]) -> pa.Table:
    """The parsed columns, texts as dictionaries, and the rows' numbers as `number`."""
    chunks: dict[str, list[pa.Array]] = {field: [] for field in ("number", *columns)}
    count = 0
    for numbers, block in table.blocks({column.name: column.type for column in columns.values()}):
        if (count := count + len(numbers)) > ROWS:
            raise InputError(f"{table.name} has more than the limit of {ROWS:,} rows")
        chunks["number"].append(pa.array(numbers, pa.int64()))
        try:
            for field, column in columns.items():
                cells = block[column.name] if column.name in block else pa.nulls(len(numbers))
                chunks[field].append(_parsed(cells, column))
        except ValueError:
            _name_the_fault(table, numbers, block, columns)
            raise
    if not count:
        raise no_rows(table.name)
    return pa.table({field: pa.chunked_array(parts) for field, parts in chunks.items()})


def _parsed(cells: Any, column: Column) -> pa.Array:
    if not isinstance(cells, pa.Array):
        with suppress(pa.ArrowException, UnicodeError):
            cells = pa.array(cells, pa.string())
    if column.type == pa.float64() and (numbers := _plain_numbers(cells, column)) is not None:
        return numbers
    if not isinstance(cells, pa.Array) or pa.types.is_nested(cells.type):
        return _array(_listed(cells), column)
    distinct = pc.unique(cells)
    return _array(python_cells(distinct), column).take(pc.index_in(cells, distinct))


def _plain_numbers(cells: Any, column: Column) -> pa.Array | None:
    """A million different probabilities need no Python, if the least and the greatest will do."""
    if not isinstance(cells, pa.Array) or cells.type not in (pa.string(), pa.float64()):
        return None
    if cells.type == pa.string():
        cells = pc.if_else(pc.equal(cells, ""), None, cells)
    with suppress(ValueError):
        numbers = cells.cast(pa.float64())
        ends = pc.min_max(numbers).as_py().values()
        if not pc.any(pc.is_nan(numbers)).as_py() and all(column.parse(e) == e for e in ends):
            return numbers
    return None


def _array(cells: Sequence[Any], column: Column) -> pa.Array:
    array = pa.array(list(map(column.parse, cells)), column.type)
    return array.dictionary_encode() if column.type == pa.string() else array


def _listed(cells: Any) -> Sequence[Any]:
    return python_cells(cells) if isinstance(cells, pa.Array) else cells


def _name_the_fault(
    table: Table, numbers: Sequence[int], block: Mapping[str, Any], columns: Mapping[str, Column]
) -> None:
    listed = {name: _listed(cells) for name, cells in block.items()}
    for index, number in enumerate(numbers):
        row = Row(table, number, {name: cells[index] for name, cells in listed.items()})
        for column in columns.values():
            row.parsed(column.name, column.parse)
