"""Arrow, in and out: Parquet and `datasets` as tables, and a large table as typed columns."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from grounding_meter_env.tables.grid import Grid, Header, grid_table
from grounding_meter_env.tables.limits import FILE_BYTES, ROWS, check_rows, check_size, refusing
from grounding_meter_env.tables.table import Row, Table, no_rows

BLOCK_ROWS = 1024


def parquet_table(path: Path, name: str, expected: Collection[str]) -> Table:
    with refusing(name, "is damaged or cut short"):
        about, names = pq.read_metadata(path), pq.read_schema(path).names
    unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    check_size(name, unpacked, FILE_BYTES, "an unpacked Parquet file")
    check_rows(name, about.num_rows)
    return arrow_table(name, names, lambda size: pq.ParquetFile(path).iter_batches(size), expected)


def arrow_table(
    name: str, names: list[str], batches: Callable[[int], Iterable[Any]], expected: Collection[str]
) -> Table:
    def grid() -> Grid:
        with refusing(name, "is damaged or cut short"):
            blocks = (zip(*map(_cells, part.columns), strict=True) for part in batches(BLOCK_ROWS))
            yield from enumerate((row for block in blocks for row in block), 1)

    return grid_table(name, grid, Header((0, 0), 0, names), expected, [])


def _cells(column: pa.Array) -> list[Any]:
    if column.type in (pa.float16(), pa.float32()):
        column = column.cast(pa.string())  # or 1.1 would widen to 1.100000023841858
    # Asking for maps as dicts is ten times slower, so only where there can be any.
    return column.to_pylist(maps_as_pydicts="lossy" if pa.types.is_nested(column.type) else None)


class Column(NamedTuple):
    name: str
    parse: Callable[[object], Any]
    type: pa.DataType


def gather(table: Table, columns: Mapping[str, Column]) -> pa.Table:
    """The parsed columns, and the rows' numbers as `number`."""
    numbers, seen, parsed = [], set[str](), {column: list[Any]() for column in columns.values()}
    for number, cells in islice(table.read(), ROWS + 1):
        if not seen.issuperset(cells):  # most columns are in no row, and cost nothing
            seen.update(cells)
            steps = [(c.name, lru_cache(c.parse), parsed[c]) for c in parsed if c.name in seen]
        numbers.append(number)
        for name, parse, so_far in steps:
            try:
                so_far.append(parse(cells.get(name)))
            except (ValueError, TypeError):  # again without the cache, for an error with the row
                so_far.append(Row(table, number, cells).parsed(name, parse.__wrapped__))
    check_rows(table.name, len(numbers))
    if not numbers:
        raise no_rows(table.name)

    def whole(column: Column) -> pa.ChunkedArray:
        before = len(numbers) - len(parsed[column])  # the rows before the column first appears
        empty = Row(table, numbers[0], {}).parsed(column.name, column.parse) if before else None
        start = pa.repeat(pa.scalar(empty, column.type), before)
        return pa.chunked_array([start, parsed[column]], column.type)

    return pa.table({"number": numbers} | {key: whole(column) for key, column in columns.items()})
