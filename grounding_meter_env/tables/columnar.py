"""Arrow, in and out: Parquet and `datasets` as tables, and a large table as typed columns."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice, product, repeat
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from grounding_meter_env.tables.grid import Grid, Header, grid_table
from grounding_meter_env.tables.limits import FILE_BYTES, check_rows, check_size, refusing
from grounding_meter_env.tables.table import Cells, Row, Table, no_rows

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
    rows, batches = table.read(), list[pa.RecordBatch]()
    while block := list(islice(rows, BLOCK_ROWS)):
        check_rows(table.name, len(batches) * BLOCK_ROWS + len(block))
        numbers, cells = zip(*block, strict=True)
        held = set().union(*cells)
        try:
            parsed = {key: _parsed(cells, held, column) for key, column in columns.items()}
        except (ValueError, TypeError):  # go through the rows, to name the one at fault
            for row, column in product(block, columns.values()):
                Row(table, *row).parsed(column.name, column.parse)
            raise
        batches.append(pa.record_batch({"number": pa.array(numbers, pa.int64()), **parsed}))
    if not batches:
        raise no_rows(table.name)
    return pa.Table.from_batches(batches)


def _parsed(rows: tuple[Cells, ...], held: set[str], column: Column) -> pa.Array:
    if column.name in held:
        cells = list(map(dict.get, rows, repeat(column.name)))
        meaning = {cell: column.parse(cell) for cell in set(cells)}  # each distinct cell once
        return pa.array(list(map(meaning.get, cells)), column.type)
    return pa.repeat(pa.scalar(column.parse(None), column.type), len(rows))
