"""A table of records, whose columns say which protocol they are of."""

from grounding_meter_env.protocols import FOLDERS, all_protocols, declared_by_each
from grounding_meter_env.protocols.record_columns import one_of, required
from grounding_meter_env.protocols.record_table import exported_format
from grounding_meter_env.protocols.results import Results
from grounding_meter_env.tables import Row, Table, read_table


def open_table(path: str) -> list[Results]:
    own = declared_by_each("TABLE")
    formats = {each.name: own[each.name] or exported_format([each]) for each in all_protocols()}
    table = read_table(path, {column for known in formats.values() for column in known.columns})
    readers = [known.read for known in formats.values() if table.first_of(*known.marks)]
    if len(set(readers)) > 1 and "protocol" in table.columns:  # an export of several protocols
        return [
            run
            for name in dict.fromkeys(map(_protocol, table))
            for run in formats[name].read(_rows_of(table, name))
        ]
    # With no such column, the first protocol's reader says what is missing.
    return (readers[0] if readers else next(iter(formats.values())).read)(table)


def _rows_of(table: Table, name: str) -> Table:
    return table.only(lambda row: _protocol(row) == name)


def _protocol(row: Row) -> str:
    return row.parsed("protocol", required(one_of(FOLDERS)))
