"""CSV and its kin."""

import csv
import io
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.grid import HEAD_ROWS, Grid, Header, find_header, grid_table
from grounding_meter_env.tables.limits import FIELD_CHARACTERS
from grounding_meter_env.tables.table import Table
from grounding_meter_env.tables.text_file import TextFile

DELIMITERS = ",;\t|"


def find_delimiter(file: TextFile, expected: Collection[str]) -> tuple[str, Header]:
    """The delimiter that gives the best header. Counting marks would trip on decimal commas."""
    # The limit belongs to the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), FIELD_CHARACTERS))
    head = file.head().replace("\ufeff", "")
    headers = {mark: find_header(_head(head, mark), expected) for mark in DELIMITERS}
    return max(headers.items(), key=lambda found: found[1].fit)


def delimited_table(
    file: TextFile, delimiter: str, header: Header, expected: Collection[str], notes: list[str]
) -> Table:
    quoting: Any = csv.QUOTE_NONE if delimiter == "\t" and _quotes_are_text(file) else 0
    width = len(header.cells)

    def grid() -> Grid:
        lines = file.lines()
        deque(islice(_rows(lines, delimiter), header.number), 0)  # titles may be quoted anyhow
        number = header.number
        try:
            rows = _rows(lines, delimiter, strict=True, quoting=quoting)
            for number, cells in enumerate(rows, header.number + 1):
                if len(cells) == width or is_data(number, cells):
                    yield number, cells
        except csv.Error as error:
            raise InputError(f"{file.name}, row {number + 1}: {_explain(error)}") from None

    def is_data(number: int, cells: list[str]) -> bool:
        """For a row that is not as wide as the header."""
        if "".join(cells).strip() in ("", "```", "\x1a"):  # a code fence; DOS's end of file
            return False
        if "".join(cells[width:]).strip():
            raise InputError(
                f"{file.name}, row {number} has {len(cells)} fields and the header has {width}; "
                f"put a field that holds {delimiter!r} in double quotes"
            )
        if "".join(header.cells[len(cells) :]).strip() and not short:
            short.append(number)
            notes.append(
                f"{file.name}: some rows have fewer fields than the header (first: row {number}); "
                "their last columns were taken as empty."
            )
        return True

    short: list[int] = []
    return grid_table(file.name, grid, header, expected, notes)


def _rows(lines: Iterator[str], delimiter: str, **options: Any) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **options)


def _head(text: str, delimiter: str) -> Grid:
    with suppress(csv.Error):
        yield from enumerate(islice(_rows(io.StringIO(text, ""), delimiter), HEAD_ROWS), 1)


def _quotes_are_text(file: TextFile) -> bool:
    """Spreadsheets quote a TSV's fields; scripts often do not, and write `"Emma" is by whom?`."""
    try:
        deque(_rows(file.lines(), "\t", strict=True), 0)
    except csv.Error as error:
        tabs = {line.count("\t") for line in file.lines()} - {0}
        return "expected after" in str(error) and len(tabs) == 1
    return False


def _explain(error: csv.Error) -> str:
    if "field limit" in str(error):
        return (
            f"a field is longer than the limit of {FIELD_CHARACTERS:,} characters, "
            "or a quote is never closed"
        )
    if "end of data" in str(error):
        return "a quote is never closed"
    return 'a double quote is out of place; inside a quoted field, write it twice ("")'
