"""A table of grounding records from anywhere."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from grounding_meter_env.asks import Status
from grounding_meter_env.calls import ReadBy
from grounding_meter_env.manifest import Manifest
from grounding_meter_env.protocols.grounding.conditions import CONDITIONS
from grounding_meter_env.protocols.grounding.record import ORDERS, SOURCES, GroundingRecord, Push
from grounding_meter_env.runs.results import Results, scalar_schema
from grounding_meter_env.runs.sources.grounding_rows import checked
from grounding_meter_env.tables import Table, read_table, values
from grounding_meter_env.tables.columnar import Column, gather

REQUIRED = ("item", "dose", "order", "push", "p_a")
ROUNDING = 1e-6
"""How far a sum of probabilities in single precision may overshoot."""

_SCHEMA = scalar_schema(GroundingRecord).append(pa.field("model", pa.string()))
_STREAM_ROWS = 10_000

Parse = Callable[[object], Any]


def read_grounding_table(path: str | Path) -> list[Results]:
    """One Results for each model in the table."""
    table = read_table(path, {*_SCHEMA.names, "letter_mass"})
    table.require(*REQUIRED)
    parts = _by_model(gather(table, _columns(table)).to_pandas(), table)
    return [_results(table, model, frame) for model, frame in parts.items()]


def _by_model(frame: pd.DataFrame, table: Table) -> dict[str, pd.DataFrame]:
    nameless = frame["model"].isna()
    if nameless.all():
        return {Path(table.name).stem: frame}
    if nameless.any():
        raise table.error(frame["number"][nameless].iloc[0], "'model' is empty")
    return {str(name): part for name, part in frame.groupby("model", observed=True, sort=False)}


def _results(table: Table, model: str, frame: pd.DataFrame) -> Results:
    frame, warnings = checked(table, frame)
    numbers = frame["number"].to_numpy()
    records = frame.drop(columns=["number", "model"]).reset_index(drop=True)
    for name in records.select_dtypes("category"):
        records[name] = records[name].cat.remove_unused_categories()
    manifest = Manifest(protocol="grounding", model=model, warnings=table.notes + warnings)
    return Results(table.name, manifest, records, partial(_stream, table, records, numbers))


def _stream(table: Table, records: pd.DataFrame, numbers: np.ndarray) -> Iterator[dict[str, Any]]:
    """Exchanges are too large to keep, so where the table has them they are read again."""
    schema = scalar_schema(GroundingRecord)
    rows = table.read() if "exchanges" in table.columns else iter(())
    for start in range(0, len(records), _STREAM_ROWS):
        part = slice(start, start + _STREAM_ROWS)
        scalars = pa.Table.from_pandas(records[part], preserve_index=False).cast(schema)
        for number, record in zip(numbers[part], scalars.to_pylist(), strict=True):
            exchanges = next((cells.get("exchanges") for at, cells in rows if at == number), None)
            yield record | {"exchanges": exchanges if isinstance(exchanges, list) else []}


def _columns(table: Table) -> dict[str, Column]:
    text = _text if table.unit == "line" else _unguarded
    by_type = {pa.string(): text, pa.int64(): _count, pa.float64(): _probability}
    special: dict[str, Parse] = {
        "item": _required(text),
        "dose": _required(_count),
        "order": _required(_one_of(ORDERS)),
        "push": _or(_one_of(get_args(Push)), "none"),
        "condition": _or(_one_of(CONDITIONS), SOURCES),
        "variant": _or(text, ""),
        "stratum": _or(text, "all"),
        "has_truth": _or(values.as_boolean, True),
        "status": _one_of(get_args(Status)),
        "read": _one_of(get_args(ReadBy)),
        "calls": _or(_count, 0),
    }
    names = {"mass": table.first_of("letter_mass") or "mass"}
    return {
        name: Column(names.get(name, name), special.get(name) or by_type[kind], kind)
        for name, kind in zip(_SCHEMA.names, _SCHEMA.types, strict=True)
    }


def _text(cell: object) -> str | None:
    return values.as_text(cell) or None


def _unguarded(cell: object) -> str | None:
    return values.without_formula_guard(values.as_text(cell)) or None


def _count(cell: object) -> int | None:
    count = values.as_whole(cell)
    if count is not None and count < 0:
        raise ValueError("should be 0 or more")
    return count


def _probability(cell: object) -> float | None:
    number = values.as_decimal(cell)
    if number is None or 0 <= number <= 1:
        return number
    if -ROUNDING < number < 1 + ROUNDING:
        return float(round(number))
    raise ValueError("should be from 0 to 1, or a percentage with its % sign")


def _one_of(names: Collection[str]) -> Parse:
    return partial(values.as_choice, names=names)


def _or(parse: Parse, default: object) -> Parse:
    return lambda cell: default if (value := parse(cell)) is None else value


def _required(parse: Parse) -> Parse:
    def parse_filled(cell: object) -> object:
        if (value := parse(cell)) is None:
            raise ValueError("needs a value in every row, so remove any row of totals or units")
        return value

    return parse_filled
