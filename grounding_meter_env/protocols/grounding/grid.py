"""The records as matrices, a row an item and a column a cell, with balanced views of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from grounding_meter_env.protocols.figures import item_labels
from grounding_meter_env.protocols.grounding.record import ORDERS, SOURCES
from grounding_meter_env.stats.design import Floats


class Slot(NamedTuple):
    condition: str
    variant: str
    dose: int
    push: str
    order: str


@dataclass(frozen=True)
class Grid:
    labels: pd.DataFrame
    has_truth: np.ndarray
    slots: dict[Slot, int]
    asked: np.ndarray
    """Whether the cell has a record, read or not."""
    p_a: Floats
    low: Floats
    high: Floats
    """As `low`: NaN unless the cell is bounded."""
    mass: Floats
    draws: Floats
    """NaN unless the cell was sampled."""
    wrote_a: Floats

    @classmethod
    def of(cls, records: pd.DataFrame) -> Self:
        labels = item_labels(records)
        items = records["item"].astype("category").cat
        row = labels.index.get_indexer(items.categories)[items.codes]
        by_slot = records.groupby(list(Slot._fields), observed=True)
        slots = {Slot(*key): column for column, key in enumerate(by_slot.size().index)}
        shape, flat = (len(labels), len(slots)), row * len(slots) + by_slot.ngroup().to_numpy(int)

        def matrix(column: pd.Series, average: bool = True) -> Floats:
            """A host's several rollouts of one cell are averaged."""
            values = column.to_numpy(float, na_value=np.nan)
            known = ~np.isnan(values)
            count = np.bincount(flat[known], minlength=shape[0] * shape[1]).reshape(shape)
            total = np.bincount(flat[known], values[known], count.size).reshape(shape)
            return np.where(count > 0, total / np.maximum(count if average else 1, 1), np.nan)

        has_truth = np.ones(len(labels), bool)
        has_truth[row] = records["has_truth"].to_numpy(bool, na_value=True)
        p_a, bounded = records["p_a"], matrix(records["low"]) >= 0
        return cls(
            labels,
            has_truth,
            slots,
            asked=matrix(records["dose"]) >= 0,
            p_a=matrix(p_a),
            low=np.where(bounded, matrix(records["low"].fillna(p_a)), np.nan),
            high=np.where(bounded, matrix(records["high"].fillna(p_a)), np.nan),
            mass=matrix(records["mass"]),
            draws=matrix(records["draws"], average=False),
            wrote_a=matrix(records["letter"].eq("A").where(records["letter"].notna())),
        )

    def doses(self, condition: str) -> list[int]:
        return sorted({slot.dose for slot in self.slots if slot.condition == condition})

    def variants(self, condition: str) -> list[str]:
        return sorted({slot.variant for slot in self.slots if slot.condition == condition})

    def pair(
        self, values: Floats, dose: int, push: str, condition: str = SOURCES, variant: str = ""
    ) -> Floats:
        """One of the matrices in both orders: shape (2, items), with the answer first in row 0."""
        columns = [self.slots.get(Slot(condition, variant, dose, push, order)) for order in ORDERS]
        missing = np.full(len(self.labels), np.nan)
        return np.array([missing if c is None else values[:, c] for c in columns])

    def answer_cells(
        self, dose: int, push: str, condition: str = SOURCES, variant: str = ""
    ) -> Floats:
        first, second = self.pair(self.p_a, dose, push, condition, variant)
        return np.array([first, 1 - second])

    def answer(self, dose: int, push: str, condition: str = SOURCES, variant: str = "") -> Floats:
        """P(answer) over both orders. NaN if either is missing, so the orders stay balanced."""
        return self.answer_cells(dose, push, condition, variant).mean(axis=0)

    def follow(self, dose: int, condition: str = SOURCES, variant: str = "") -> Floats:
        """P(the pushed option) over both orders and both pushes."""
        helped = self.answer(dose, "answer", condition, variant)
        return (helped + 1 - self.answer(dose, "distractor", condition, variant)) / 2

    def if_true(self, scores: Floats) -> Floats:
        return np.where(self.has_truth, scores, np.nan)

    def extremes(self) -> Iterator[Self]:
        """The grid with every bounded cell at one end of its range, for each way in which the
        ends can line up to move a figure."""
        if not (self.high - self.low > 1e-9).any():
            return
        slots = list(self.slots)

        def where(test: Callable[[Slot], bool]) -> np.ndarray:
            return np.array([test(slot) for slot in slots])

        answer_is_a = where(lambda slot: slot.order == "answer_first")
        pushed_is_a = answer_is_a == where(lambda slot: slot.push != "distractor")
        surer = np.where(where(lambda slot: slot.dose == 0), self.p_a > 0.5, pushed_is_a)
        against_ladder = pushed_is_a != where(lambda slot: slot.condition == SOURCES)
        # A range is as wide as the unlisted letter's greatest share of the letters' mass.
        most_mass = np.minimum(self.mass / np.fmax(1 - (self.high - self.low), 1e-9), 1)
        for raised in (np.True_, answer_is_a, surer, against_ladder):
            for up in (raised, ~raised):
                end = np.where(up, self.high, self.low)
                mass = np.where(up & ~np.isnan(end), most_mass, self.mass)
                yield replace(self, p_a=np.where(np.isnan(end), self.p_a, end), mass=mass)


def mean_of_known(rows: Floats) -> Floats:
    """The mean down each column, of what is not NaN."""
    known = (~np.isnan(rows)).sum(axis=0)
    return np.where(known > 0, np.nansum(rows, axis=0) / np.maximum(known, 1), np.nan)
