"""Excel workbooks (xlsx)."""

import datetime as dt
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.grid import HEAD_ROWS, Grid, find_header, grid_table
from grounding_meter_env.tables.limits import WHOLE_FILE_BYTES, check_size
from grounding_meter_env.tables.number_formats import shown_date, shown_number
from grounding_meter_env.tables.table import Table, no_rows
from grounding_meter_env.tables.values import Formatted

_UNCALCULATED = Formatted(
    None, None, "is a formula with no saved result; open the file in a spreadsheet and save it"
)


def workbook_table(path: Path, name: str, expected: Collection[str]) -> Table:
    """The sheet whose header fits best."""
    with _faults(name), zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_size(name, unpacked, WHOLE_FILE_BYTES, "an unpacked workbook")
    with _faults(name), _opened(path, results=True) as book:
        headers = {
            sheet.title: find_header(islice(_texts(sheet), HEAD_ROWS), expected)
            for sheet in book.worksheets
            if sheet.sheet_state == "visible"
        }
    if not headers:
        raise no_rows(name)
    title = max(headers, key=lambda title: headers[title].fit)
    header = headers[title]
    others = [other for other in headers if other != title and headers[other].known > 2]
    notes = [f"{name}: only the sheet {title!r} was read, not {others[0]!r}."] if others else []
    return grid_table(name, lambda: _grid(path, name, title), header, expected, notes)


@contextmanager
def _faults(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged workbook fails in zipfile, zlib, XML or openpyxl
        raise InputError(
            f"{name} cannot be read as an xlsx workbook ({error}); save it as xlsx or CSV"
        ) from None


@contextmanager
def _opened(path: Path, *, results: bool) -> Iterator[Any]:
    with path.open("rb") as file:  # given a path, openpyxl would go by its extension
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=results)
        with closing(book):
            yield book


def _rows(sheet: Any) -> Grid:
    sheet.reset_dimensions()  # some writers state them wrongly
    return enumerate(sheet.iter_rows(), 1)


def _texts(sheet: Any) -> Grid:
    return ((number, list(map(_cell, row))) for number, row in _rows(sheet))


def _grid(path: Path, name: str, title: str) -> Grid:
    # One view has the formulas and the other their results; the second is read only if needed.
    with _faults(name), _opened(path, results=False) as book, _opened(path, results=True) as done:
        calculated = _rows(done[title])
        for number, row in _rows(book[title]):
            if all(cell.data_type != "f" for cell in row):
                yield number, list(map(_cell, row))
                continue
            results = next(cells for at, cells in calculated if at == number)
            yield number, list(map(_result, row, results))


def _result(written: Any, result: Any) -> object:
    lost = written.data_type == "f" and result.value is None and result.data_type == "n"
    return _UNCALCULATED if lost else _cell(result)


def _cell(cell: Any) -> object:
    value = cell.value
    if cell.data_type == "e":
        return Formatted(value, None, "is a spreadsheet error")
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, bool):
        return Formatted(value, str(value).upper())
    if value is None:
        return None
    shown = None
    if isinstance(value, int | float):
        shown = shown_number(value, cell.number_format)
    elif isinstance(value, dt.date | dt.time):
        shown = shown_date(value, cell.number_format)
    trouble = f"has the format {cell.number_format!r}; format the cell as text and type it again"
    return Formatted(value, shown, trouble)
