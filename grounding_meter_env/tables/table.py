"""A table and its rows, whatever kind of file they came from."""

import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, repeat
from pathlib import Path
from typing import Any, TypeVar

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables import values

T = TypeVar("T")
Cells = dict[str, Any]
Numbered = Iterator[tuple[int, Cells]]
Block = tuple[Sequence[int], Mapping[str, Any]]
"""The numbers of some rows, and their cells column by column, in lists or Arrow arrays."""

BLOCK_ROWS = 4096

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 60
_BRIEF.maxlevel = 2


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    """Normalised: see `normalise`."""
    read: Callable[[], Numbered]
    """Goes through the rows afresh at each call, leaving out the empty ones."""
    blocks: Callable[[Mapping[str, Any]], Iterator[Block]]
    """The same by columns, for speed. It is told which are wanted, and as what Arrow types."""
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    """What the user should know about how it was read. Reading the rows may add to it."""

    def __iter__(self) -> Iterator["Row"]:
        number = None
        for number, cells in self.read():
            yield Row(self, number, cells)
        if number is None:
            raise no_rows(self.name)

    def only(self, wanted: Callable[["Row"], bool]) -> "Table":
        def read() -> Numbered:
            return ((row.number, row.cells) for row in self if wanted(row))

        return replace(self, read=read, blocks=lambda columns: blocks_of(read(), columns))

    @property
    def stem(self) -> str:
        return Path(self.name).stem

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.where(number)}: {problem}")

    def first_of(self, *columns: str) -> str | None:
        return next((column for column in columns if column in self.columns), None)

    def require(self, *columns: str, remedy: str = "") -> None:
        if missing := [column for column in columns if column not in self.columns]:
            found = ", ".join(column[:40] for column in self.columns[:30]) or "not named"
            raise InputError(
                f"{self.name} has no column {', '.join(map(repr, missing))}; "
                f"its columns are {found}{remedy}"
            )


@dataclass(frozen=True)
class Row:
    table: Table
    number: int
    """As the user sees it: a spreadsheet's row, or the line of a JSON Lines file."""
    cells: Cells

    @property
    def where(self) -> str:
        return self.table.where(self.number)

    def error(self, column: str, problem: str) -> InputError:
        cell = self.cells.get(column)
        if isinstance(cell, values.Formatted):
            cell = cell.value
        held = "it is empty" if cell is None or cell == "" else f"it holds {_BRIEF.repr(cell)}"
        return self.table.error(self.number, f"'{column}' {problem} ({held})")

    def parsed(self, column: str, parse: Callable[[object], T]) -> T:
        try:
            return parse(self.cells.get(column))
        except ValueError as problem:
            raise self.error(column, str(problem)) from None

    def text(self, column: str) -> str:
        return self.parsed(column, values.as_text)

    def required(self, column: str) -> str:
        if not (text := self.text(column)):
            raise self.table.error(self.number, f"'{column}' is empty")
        return text

    def texts(self, column: str) -> tuple[str, ...]:
        return self.parsed(column, values.as_texts)

    def decimal(self, column: str) -> float | None:
        return self.parsed(column, values.as_decimal)

    def whole(self, column: str) -> int | None:
        return self.parsed(column, values.as_whole)

    def boolean(self, column: str) -> bool | None:
        return self.parsed(column, values.as_boolean)

    def choice(self, column: str, names: Collection[str]) -> str | None:
        return self.parsed(column, lambda cell: values.as_choice(cell, names))


def in_batches(rows: Iterator[T]) -> Iterator[list[T]]:
    while batch := list(islice(rows, BLOCK_ROWS)):
        yield batch


def blocks_of(rows: Numbered, wanted: Collection[str]) -> Iterator[Block]:
    for batch in in_batches(rows):
        numbers, cells = zip(*batch, strict=True)
        present = set(wanted).intersection(set().union(*cells))
        yield numbers, {name: list(map(dict.get, cells, repeat(name))) for name in present}


def no_rows(name: str) -> InputError:
    return InputError(f"{name} has no rows of data")


def column_names(where: str, header: Iterable[str], expected: Collection[str]) -> list[str]:
    """Normalised names. Of two columns with a name that matters, neither is picked silently."""
    names = [values.normalise(name) for name in header]
    for name in expected:
        if names.count(name) > 1:
            raise InputError(f"{where}: more than one column is named '{name}'")
    return names
