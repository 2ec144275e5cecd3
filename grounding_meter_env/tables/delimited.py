"""CSV and its kin."""

import csv
import io
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.grid import HEAD_ROWS, Grid, Header, find_header, grid_table
from grounding_meter_env.tables.limits import FIELD_CHARACTERS
from grounding_meter_env.tables.table import BLOCK_ROWS, Block, Table, in_batches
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
    body = _Body(file, delimiter, header, notes)
    table = grid_table(file.name, body.grid, header, expected, notes)
    if body.quotes_are_text:
        return table
    return replace(table, blocks=lambda wanted: body.blocks(table.blocks(wanted)))


class _Body:
    """What follows the header."""

    def __init__(self, file: TextFile, delimiter: str, header: Header, notes: list[str]) -> None:
        self.file, self.delimiter, self.header, self.notes = file, delimiter, header, notes
        self.quotes_are_text = delimiter == "\t" and _quotes_are_text(file)
        self._told_of_short_rows = False

    def grid(self) -> Grid:
        quoting = csv.QUOTE_NONE if self.quotes_are_text else csv.QUOTE_MINIMAL
        rows = _rows(self._lines(), self.delimiter, strict=True, quoting=quoting)
        number, width = self.header.number, len(self.header.cells)
        try:
            for number, cells in enumerate(rows, self.header.number + 1):
                if len(cells) == width or self._is_data(number, cells):
                    yield number, cells
        except csv.Error as error:
            raise InputError(f"{self.file.name}, row {number + 1}: {_explain(error)}") from None

    def blocks(self, careful: Iterator[Block]) -> Iterator[Block]:
        """The quick way for as long as the lines are regular, and the careful way from there."""
        from grounding_meter_env.tables.regular_csv import regular_block

        for done, lines in enumerate(in_batches(self._lines())):
            first = self.header.number + 1 + done * BLOCK_ROWS
            if not (block := regular_block(lines, first, self.delimiter, self.header.cells)):
                yield from islice(careful, done, None)
                return
            yield block

    def _lines(self) -> Iterator[str]:
        lines = self.file.lines()
        deque(islice(_rows(lines, self.delimiter), self.header.number), 0)
        return lines

    def _is_data(self, number: int, cells: list[str]) -> bool:
        """For a row that is not as wide as the header."""
        name, titles = self.file.name, self.header.cells
        if "".join(cells).strip() in ("", "```", "\x1a"):  # a code fence; DOS's end of file
            return False
        if "".join(cells[len(titles) :]).strip():
            raise InputError(
                f"{name}, row {number} has {len(cells)} fields and the header has {len(titles)}; "
                f"put a field that holds {self.delimiter!r} in double quotes"
            )
        if "".join(titles[len(cells) :]).strip() and not self._told_of_short_rows:
            self._told_of_short_rows = True
            self.notes.append(
                f"{name}: some rows have fewer fields than the header (first: row {number}); "
                "their last columns were taken as empty."
            )
        return True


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
