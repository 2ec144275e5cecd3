"""Rows of cells, as CSV and spreadsheets hold them, with a header somewhere near the top."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from grounding_meter_env.tables.table import (
    Block,
    Numbered,
    Table,
    column_names,
    in_batches,
    no_rows,
)
from grounding_meter_env.tables.values import normalise

HEAD_ROWS = 50
Grid = Iterator[tuple[int, Sequence[Any]]]


class Header(NamedTuple):
    known: int
    """How many of the expected names it holds."""
    filled: int
    number: int
    cells: Sequence[Any]

    @property
    def fit(self) -> tuple[int, int]:
        """One known name says little: a title or a row of data may hold the word "answer"."""
        return (self.known, 0) if self.known > 1 else (0, self.filled)


def find_header(head: Iterable[tuple[int, Sequence[Any]]], expected: Collection[str]) -> Header:
    """The first row with the most expected names or, failing that, the first of the widest."""
    found = [Header(0, 0, 0, [])]
    for number, cells in head:
        names = [normalise(cell[:200]) for cell in cells if isinstance(cell, str) and cell.strip()]
        found.append(Header(len(set(names).intersection(expected)), len(names), number, cells))
    return max(found, key=lambda header: header.fit)


def grid_table(
    name: str, grid: Callable[[], Grid], header: Header, expected: Collection[str], notes: list[str]
) -> Table:
    if not header.filled:
        raise no_rows(name)
    titles = [cell if isinstance(cell, str) else "" for cell in header.cells]
    names = column_names(f"{name}, row {header.number}", titles, expected)

    def data() -> Grid:
        for number, cells in grid():
            # The header comes again where files were joined end to end.
            if number > header.number and cells != header.cells and not _blank(cells):
                yield number, tuple(cells) + ("",) * (len(names) - len(cells))

    def read() -> Numbered:
        return ((number, dict(zip(names, cells, strict=False))) for number, cells in data())

    def blocks(wanted: Collection[str]) -> Iterator[Block]:
        for batch in in_batches(data()):
            numbers, rows = (list(map(itemgetter(part), batch)) for part in (0, 1))
            places = {name: at for at, name in enumerate(names) if name in wanted}
            yield numbers, {name: list(map(itemgetter(at), rows)) for name, at in places.items()}

    return Table(name, tuple(filter(None, names)), read, blocks, notes=notes)


def _blank(cells: Sequence[Any]) -> bool:
    for cell in cells:  # `all` over a generator would cost a second on a million rows
        if cell is not None and not (isinstance(cell, str) and not cell.strip()):
            return False
    return True
