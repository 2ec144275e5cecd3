"""A table and its rows, whatever kind of file they came from."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables import values

T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]
    """Normalised: see `normalise`."""
    read: Callable[[], Iterator[tuple[int, Mapping[str, object]]]]
    unit: str = "row"

    def __iter__(self) -> Iterator["Row"]:
        return (Row(self, number, cells) for number, cells in self.read())

    def first_of(self, *columns: str) -> str | None:
        return next((column for column in columns if column in self.columns), None)

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self.columns]:
            raise InputError(
                f"{self.name} has no column {', '.join(map(repr, missing))}; "
                f"its columns are {', '.join(self.columns)}"
            )


@dataclass(frozen=True)
class Row:
    table: Table
    number: int
    """As the user sees it: a spreadsheet's row, or the line of a JSON Lines file."""
    cells: Mapping[str, object]

    @property
    def where(self) -> str:
        return f"{self.table.name}, {self.table.unit} {self.number}"

    def error(self, column: str, problem: str) -> InputError:
        return InputError(f"{self.where}: '{column}' {problem}, not {self.cells.get(column)!r:.60}")

    def parsed(self, column: str, parse: Callable[[object], T]) -> T:
        try:
            return parse(self.cells.get(column))
        except ValueError as problem:
            raise self.error(column, str(problem)) from None

    def text(self, column: str) -> str:
        return self.parsed(column, values.as_text)

    def required(self, column: str) -> str:
        if not (text := self.text(column)):
            raise InputError(f"{self.where}: '{column}' is empty")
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
