"""Parquet files, and the Arrow tables of `datasets`."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.limits import FILE_BYTES, ROWS, check_size
from grounding_meter_env.tables.table import Numbered, Table, column_names

BATCH_ROWS = 4096


def parquet_table(path: Path, name: str, expected: Collection[str]) -> Table:
    with _faults(name), pq.ParquetFile(path) as file:
        about, header = file.metadata, file.schema_arrow.names
    unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    check_size(name, unpacked, FILE_BYTES, "an unpacked Parquet file")
    if about.num_rows > ROWS:
        raise InputError(f"{name} has {about.num_rows:,} rows, and the limit is {ROWS:,}")

    def batches() -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(path) as file:
            yield from file.iter_batches(BATCH_ROWS)

    return arrow_table(name, header, batches, expected)


def arrow_table(
    name: str, header: list[str], batches: Callable[[], Iterable[Any]], expected: Collection[str]
) -> Table:
    names = column_names(name, header, expected)

    def read() -> Numbered:
        done = 0
        with _faults(name):
            for batch in batches():
                rows = zip(*map(_cells, batch.columns), strict=True)
                for number, cells in enumerate(rows, done + 1):
                    if any(cells):
                        yield number, dict(zip(names, cells, strict=True))
                done += batch.num_rows

    return Table(name, tuple(names), read)


def _cells(column: Any) -> list[Any]:
    if pa.types.is_float32(column.type):
        column = column.cast(pa.string())  # or 1.1 would widen to 1.100000023841858
    elif pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return column.to_pylist(maps_as_pydicts="lossy")


@contextmanager
def _faults(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is damaged or cut short: {error}") from None
