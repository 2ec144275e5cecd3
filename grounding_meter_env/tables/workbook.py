"""Excel workbooks (xlsx)."""

import datetime as dt
import io
import warnings
import zipfile
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from grounding_meter_env.tables.grid import Grid, find_header, grid_table
from grounding_meter_env.tables.limits import WHOLE_FILE_BYTES, check_size, refusing
from grounding_meter_env.tables.number_formats import shown_date, shown_number
from grounding_meter_env.tables.table import Table
from grounding_meter_env.tables.values import Formatted

_DAMAGED = "cannot be read as an xlsx workbook; save it as xlsx or CSV"
_UNCALCULATED = "is a formula with no saved result; open the file in a spreadsheet and save it"


def workbook_table(path: Path, name: str, expected: Collection[str]) -> Table:
    """The visible sheet whose header fits best."""
    with refusing(name, _DAMAGED), warnings.catch_warnings(action="ignore"):
        file = io.BytesIO(path.read_bytes())  # given a path, openpyxl would go by its extension
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        check_size(name, unpacked, WHOLE_FILE_BYTES, "an unpacked workbook")
        formulas = openpyxl.load_workbook(file, read_only=True)
        results = openpyxl.load_workbook(file, read_only=True, data_only=True)
        visible = [sheet for sheet in formulas.worksheets if sheet.sheet_state == "visible"]
        grids = {sheet.title: partial(_grid, name, sheet, results) for sheet in visible}
        headers = {title: find_header(grid(), expected) for title, grid in grids.items()}
        best = max(headers, key=lambda title: headers[title].fit)
    others = [title for title in headers if title != best and headers[title].fit[0] > 2]
    notes = [f"{name}: only the sheet {best!r} was read, not {others[0]!r}."] if others else []
    return grid_table(name, grids[best], headers[best], expected, notes)


def _grid(name: str, sheet: Any, results: Any) -> Grid:
    """openpyxl gives a sheet's formulas or their results. The second is parsed only if needed."""
    sheet.reset_dimensions()  # some writers state them wrongly
    results[sheet.title].reset_dimensions()
    calculated = enumerate(results[sheet.title].iter_rows(), 1)
    with refusing(name, _DAMAGED):
        for number, written in enumerate(sheet.iter_rows(), 1):
            row = written
            if any(cell.data_type == "f" for cell in written):
                row = next(cells for at, cells in calculated if at == number)
            yield number, list(map(_cell, row, written))


def _cell(cell: Any, written: Any) -> object:
    value, shown = cell.value, None
    if cell.data_type == "e":
        return Formatted(value, None, "is a spreadsheet error")
    if value is None:
        lost = written.data_type == "f" and cell.data_type == "n"
        return Formatted(None, None, _UNCALCULATED) if lost else None
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, bool):
        shown = str(value).upper()
    elif isinstance(value, int | float):
        shown = shown_number(value, cell.number_format)
    elif isinstance(value, dt.date | dt.time):
        shown = shown_date(value, cell.number_format)
    trouble = f"has the format {cell.number_format!r}; format the cell as text and type it again"
    return Formatted(value, shown, trouble)
