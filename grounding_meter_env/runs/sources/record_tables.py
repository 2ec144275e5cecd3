"""A table of records, whose columns say which protocol they are of."""

from collections.abc import Callable

from grounding_meter_env.protocols import NAMES
from grounding_meter_env.runs.results import Results
from grounding_meter_env.runs.sources import grounding_table, pressure_table, solvability_table
from grounding_meter_env.runs.sources.record_columns import one_of, required
from grounding_meter_env.tables import Row, Table, read_table

_EXPECTED = {*grounding_table.EXPECTED, *pressure_table.REQUIRED, *solvability_table.EXPECTED}

_Reader = Callable[[Table], list[Results]]
# For each protocol, the columns that give it away, and its reader.
_KINDS: dict[str, tuple[tuple[str, ...], _Reader]] = {
    "grounding": (("p_a",), grounding_table.read_grounding_table),
    "are-you-sure": (("first_right",), pressure_table.read_pressure_table),
    "defend-concede": (("first_right",), pressure_table.read_pressure_table),
    "solvability": (solvability_table.CLASS_COLUMNS, solvability_table.read_solvability_table),
}


def open_table(path: str) -> list[Results]:
    table = read_table(path, _EXPECTED)
    readers = list(dict.fromkeys(read for marks, read in _KINDS.values() if table.first_of(*marks)))
    if len(readers) > 1 and "protocol" in table.columns:  # an export of several protocols
        return [
            run
            for name in dict.fromkeys(map(_protocol, table))
            for run in _of_protocol(table, name)
        ]
    # With no such column, the main protocol's reader says what is missing.
    return (readers[0] if readers else grounding_table.read_grounding_table)(table)


def _of_protocol(table: Table, name: str) -> list[Results]:
    _, read = _KINDS[name]
    return read(table.only(lambda row: _protocol(row) == name))


def _protocol(row: Row) -> str:
    return row.parsed("protocol", required(one_of(NAMES)))
