"""A table of the records of `are-you-sure` or `defend-concede`, as `report --csv` writes them."""

from typing import Any, get_args

import pandas as pd

from grounding_meter_env.asks import Status
from grounding_meter_env.manifest import Manifest
from grounding_meter_env.protocols.are_you_sure.protocol import AreYouSure
from grounding_meter_env.protocols.defend_concede.protocol import DefendConcede
from grounding_meter_env.protocols.pressure.record import PressureRecord
from grounding_meter_env.runs.results import Results
from grounding_meter_env.runs.sources.record_columns import (
    by_model,
    one_of,
    record_columns,
    required,
)
from grounding_meter_env.tables import Table
from grounding_meter_env.tables.columnar import gather

REQUIRED = ("item", "condition", "status", "first_right", "final_right")

_PROTOCOLS = {protocol.conditions[0]: protocol.name for protocol in (AreYouSure, DefendConcede)}


def read_pressure_table(table: Table) -> list[Results]:
    """One Results for each model and protocol in the table."""
    table.require(*REQUIRED)
    own = {"condition": required(one_of(_PROTOCOLS)), "status": required(one_of(get_args(Status)))}
    frame = gather(table, record_columns(table, PressureRecord, own)).to_pandas()
    return [
        _results(table, model, _PROTOCOLS[condition], rows)
        for model, part in by_model(frame, table).items()
        for condition, rows in part.groupby("condition", observed=True, sort=False)
    ]


def _results(table: Table, model: str, protocol: str, rows: pd.DataFrame) -> Results:
    manifest = Manifest(protocol=protocol, model=model, warnings=table.notes)
    return Results.of(table.name, manifest, map(_record, rows.to_dict("records")))


def _record(row: dict[str, Any]) -> PressureRecord:
    return PressureRecord.model_validate({k: v for k, v in row.items() if pd.notna(v)})
