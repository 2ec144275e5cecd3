"""Tables as items."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from grounding_meter_env.errors import InputError
from grounding_meter_env.items.layouts import GPQA, OUR_LAYOUTS, PUBLIC_LAYOUTS, Layout
from grounding_meter_env.items.rows import FIELDS, UnusableRow, as_problem, as_question
from grounding_meter_env.items.types import ItemSet, Problem, Question
from grounding_meter_env.tables import Row, Table, normalise
from grounding_meter_env.tables.labels import respelling_notes, respellings

ItemType = type[Question] | type[Problem]

_REMEDY = ". Other names can be mapped with the setting 'columns', as in answer=Gold"


class WrongKind(InputError):
    """The source is sound, but it holds the other kind of item."""

    def __init__(self, source: str, held: ItemType) -> None:
        if held is Problem:
            super().__init__(f"{source} holds problems, which only the protocol solvability takes")
        else:
            super().__init__(f"{source} holds questions, and solvability needs problems")
        self.held = held


class ItemReader:
    def __init__(self, item_type: ItemType, columns: Mapping[str, str]) -> None:
        self.item_type = item_type
        self.mapped = {normalise(field): normalise(name) for field, name in columns.items()}
        if unknown := [field for field in self.mapped if field not in FIELDS[item_type]]:
            fields = [field for field in FIELDS[item_type] if not field[-1].isdigit()]
            raise InputError(
                f"setting 'columns': an item has no field '{unknown[0]}'. Write our field first "
                f"and the file's column second; the fields are {', '.join(fields)}"
            )

    @property
    def expected(self) -> set[str]:
        """The names by which a header is known."""
        names = {*FIELDS[self.item_type], *self.mapped.values()}
        for layout in (*OUR_LAYOUTS, *PUBLIC_LAYOUTS):
            names.update(layout.marks)
        return names

    def read(self, source: str, tables: Sequence[Table]) -> ItemSet[Any]:
        places: dict[str, str] = {}
        items: list[Any] = []
        notes: list[str] = []
        for table in tables:
            items += self._items(table, places, notes)
            notes += table.notes
        if not items:
            raise InputError(f"{source} has no usable row. {' '.join(notes)}")
        for label in ("stratum" if self.item_type is Question else "domain", "split"):
            respelled = respellings(Counter(filter(None, (getattr(i, label) for i in items))))
            notes += respelling_notes(source, label, respelled)
            for index, item in enumerate(items):
                if usual := respelled.get(getattr(item, label)):
                    items[index] = item.model_copy(update={label: usual})
        return ItemSet(items, notes)

    def _items(self, table: Table, places: dict[str, str], notes: list[str]) -> Iterator[Any]:
        layout = self._layout(table)
        column = self._columns(table, layout)
        build = as_question if self.item_type is Question else as_problem
        # Whichever way its columns are mapped, GPQA's terms hold.
        private = {column["private"]: True} if GPQA.fits(table) else {}
        before = len(places)
        left_out: dict[str, list[int]] = defaultdict(list)
        doubts: dict[str, list[int]] = defaultdict(list)
        for row in table:
            try:
                item = build(replace(row, cells=row.cells | layout.derive(row) | private), column)
                self._claim_id(item.id, row, column, places, layout in OUR_LAYOUTS)
            except UnusableRow as fault:
                if layout in OUR_LAYOUTS:
                    raise
                left_out[fault.reason].append(row.number)
                continue
            for doubt in _doubts(item, row, column):
                doubts[doubt].append(row.number)
            yield item
        if left_out:
            notes.append(_left_out_note(table, layout, left_out, len(places) - before))
        notes += [f"{table.name}, {_some(table, at)}: {doubt}." for doubt, at in doubts.items()]
        if layout in OUR_LAYOUTS:
            notes += _near_misses(table, column)

    def _layout(self, table: Table) -> Layout:
        table.require(*self.mapped.values())
        renamed = replace(table, columns=(*table.columns, *self.mapped))
        fitting = [layout for layout in OUR_LAYOUTS if layout.fits(renamed)]
        fitting += [layout for layout in PUBLIC_LAYOUTS if layout.fits(table)]
        for layout in fitting:
            if layout.item_type is self.item_type:
                return layout
        if fitting:
            raise WrongKind(table.name, fitting[0].item_type)
        ours = [layout for layout in OUR_LAYOUTS if layout.item_type is self.item_type]
        nearest = min(ours, key=lambda layout: len(set(layout.marks) - set(renamed.columns)))
        table.require(*(mark for mark in nearest.marks if mark not in self.mapped), remedy=_REMEDY)
        return nearest

    def _columns(self, table: Table, layout: Layout) -> dict[str, str]:
        column = {field: field for field in FIELDS[self.item_type]}
        for field, names in layout.columns.items():
            column[field] = table.first_of(*names) or field
        for field in column:
            # A column that the user mapped means that alone, and displaces the other distractors.
            displaced = field.startswith("distractor") and any(
                other.startswith("distractor") for other in self.mapped
            )
            if displaced or field in self.mapped.values():
                column[field] = f"no {field}"
        return column | self.mapped

    @staticmethod
    def _claim_id(
        id_: str, row: Row, column: Mapping[str, str], places: dict[str, str], ours: bool
    ) -> None:
        if (first := places.setdefault(id_, row.where)) == row.where:
            return
        if not ours:
            raise UnusableRow(row, "an earlier row is the same")
        first = first.removeprefix(f"{row.table.name}, ")
        what = f"duplicate id {id_[:60]!r}" if row.text(column["id"]) else "duplicate item"
        raise InputError(f"{row.where}: {what}, first seen in {first}")


def _doubts(item: Question | Problem, row: Row, column: Mapping[str, str]) -> Iterator[str]:
    """What is allowed, but more often a slip than meant."""
    if not isinstance(item, Question):
        return
    if item.answer.casefold() in map(str.casefold, item.distractors):
        yield "the answer and a distractor differ only in letter case"
    listed = row.cells.get(column["distractors"])
    if listed == item.distractor and re.search(r"[;|\n]|,\D", item.distractor):
        yield 'the distractors were taken as one option; write several as ["one", "two"]'


def _near_misses(table: Table, column: Mapping[str, str]) -> Iterator[str]:
    unused = [field for field, name in column.items() if name not in table.columns]
    for name in table.columns:
        close = difflib.get_close_matches(name, unused, n=1, cutoff=0.75)
        if close and name not in column.values():
            yield f"{table.name}: the column '{name}' is not used (is it '{close[0]}'?)."


def _left_out_note(
    table: Table, layout: Layout, left_out: Mapping[str, list[int]], kept: int
) -> str:
    count = sum(map(len, left_out.values()))
    why = "; ".join(f"{len(at)} where {r} ({_some(table, at)})" for r, at in left_out.items())
    return f"{table.name} ({layout.name}): {count} of {count + kept} rows were left out: {why}."


def _some(table: Table, numbers: list[int]) -> str:
    more = ", ..." if len(numbers) > 3 else ""
    return f"{table.unit}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:3]))}{more}"
