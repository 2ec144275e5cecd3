"""Any table file as rows."""

import csv
import json
from collections.abc import Collection
from pathlib import Path

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.table import Row, Table
from grounding_meter_env.tables.values import normalise

__all__ = ["Row", "Table", "normalise", "read_table"]


def read_table(path: str | Path, expected: Collection[str] = ()) -> Table:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        if str(path).endswith(".jsonl"):
            first, found = 1, [json.loads(line, parse_float=str) for line in file]
        else:
            first, found = 2, list(csv.DictReader(file))
    rows = [{normalise(key): cell for key, cell in row.items()} for row in found]
    columns = tuple({column: None for row in rows for column in row})
    return Table(str(path), columns, lambda: enumerate(rows, first))
