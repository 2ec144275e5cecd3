"""Parquet files, and the Arrow tables of `datasets`."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.limits import FILE_BYTES, ROWS, check_size
from grounding_meter_env.tables.table import (
    BLOCK_ROWS,
    Block,
    Numbered,
    Table,
    column_names,
    no_rows,
)


def parquet_table(path: Path, name: str, expected: Collection[str]) -> Table:
    with _faults(name), pq.ParquetFile(path) as file:
        about, header = file.metadata, file.schema_arrow.names
    unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    check_size(name, unpacked, FILE_BYTES, "an unpacked Parquet file")
    if about.num_rows > ROWS:
        raise InputError(f"{name} has {about.num_rows:,} rows, and the limit is {ROWS:,}")

    def batches() -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path) as file:
            yield from file.iter_batches(BLOCK_ROWS)

    return arrow_table(name, header, batches, expected)


def arrow_table(
    name: str, header: list[str], batches: Callable[[], Iterable[Any]], expected: Collection[str]
) -> Table:
    if not (names := column_names(name, header, expected)):
        raise no_rows(name)

    def blocks(wanted: Collection[str]) -> Iterator[Block]:
        first = 1
        with _faults(name):
            for batch in batches():
                yield arrow_block(first, dict(zip(names, batch.columns, strict=True)))
                first += batch.num_rows

    def read() -> Numbered:
        for numbers, block in blocks(names):
            with _faults(name):
                rows = list(zip(*map(python_cells, block.values()), strict=True))
            for number, cells in zip(numbers, rows, strict=True):
                yield number, dict(zip(block, cells, strict=True))

    return Table(name, tuple(names), read, blocks)


def arrow_block(first: int, columns: Mapping[str, Any]) -> Block:
    """Without its empty rows."""
    arrays = {name: _simplified(column) for name, column in columns.items()}
    filled = reduce(pc.or_, map(_filled, arrays.values()))
    numbers = pc.add(pc.indices_nonzero(filled), first).to_numpy().tolist()
    return numbers, {name: array.filter(filled) for name, array in arrays.items()}


def python_cells(column: pa.Array) -> list[Any]:
    return column.to_pylist(maps_as_pydicts="lossy")


def _simplified(column: Any) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    # As text, a float32 keeps its spelling: 1.1 would widen to 1.100000023841858.
    as_text = (pa.float16(), pa.float32(), pa.large_string(), pa.string_view())
    return column.cast(pa.string()) if column.type in as_text else column


def _filled(column: pa.Array) -> pa.Array:
    if column.type == pa.string():
        return pc.not_equal(column, "").fill_null(False)
    return pc.invert(column.is_null(nan_is_null=True))


@contextmanager
def _faults(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is damaged or cut short: {error}") from None
