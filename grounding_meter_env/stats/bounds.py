"""What scores and figures could be, whatever their missing readings were: Manski's bounds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from grounding_meter_env.stats.design import Floats
from grounding_meter_env.stats.estimators import Estimator, Given, Mean, Statistic

Columns = dict[str, Floats]


@dataclass(frozen=True)
class Bounds:
    """The least and the most that one score could be, for each item. NaN if it cannot apply."""

    low: Floats
    high: Floats
    optional: np.ndarray
    """Whether a missing reading decides if the score applies, as in a conditional rate."""

    @classmethod
    def exact(cls, values: Floats) -> Self:
        return cls(values, values, np.zeros(len(values), bool))

    @classmethod
    def over(cls, versions: Iterable[Floats]) -> Self:
        first, *others = versions
        bounds = cls.exact(first)
        for values in others:
            bounds = bounds.including(values)
        return bounds

    def including(self, values: Floats) -> Self:
        optional = self.optional | (np.isnan(values) != np.isnan(self.low))
        return type(self)(np.fmin(self.low, values), np.fmax(self.high, values), optional)

    def __or__(self, other: "Bounds") -> Self:
        both = self.including(other.low).including(other.high)
        return type(self)(both.low, both.high, both.optional | other.optional)

    def replacing(self, rows: np.ndarray, part: "Bounds") -> Self:
        low, high, optional = self.low.copy(), self.high.copy(), self.optional.copy()
        low[rows], high[rows], optional[rows] = part.low, part.high, part.optional
        return type(self)(low, high, optional)

    @property
    def open(self) -> np.ndarray:
        return self.optional | (self.high - self.low > 1e-12)

    @property
    def least(self) -> Floats:
        """The scores with the lowest mean: an optional item counts if it pulls the mean down."""
        counted = ~self.optional & ~np.isnan(self.low)
        queue = np.flatnonzero(self.optional)
        queue = queue[np.argsort(self.low[queue], kind="stable")]
        sums = np.cumsum([self.low[counted].sum(), *self.low[queue]])
        counts = counted.sum() + np.arange(len(sums))
        means = np.where(counts > 0, sums / np.maximum(counts, 1), np.inf)
        counted[queue[: np.flatnonzero(means <= means.min() + 1e-12)[-1]]] = True
        return np.where(counted, self.low, np.nan)

    @property
    def most(self) -> Floats:
        return -Bounds(-self.high, -self.low, self.optional).least


def as_extremes(scores: pd.DataFrame, bounds: dict[str, Bounds]) -> list[pd.DataFrame]:
    """The scores at their low ends and at their high ends; then, if some items are optional, the
    same without those. Nothing if the scores are exact."""
    if not any(each.open.any() for each in bounds.values()):
        return []
    tables = [
        scores.assign(**{name: each.low for name, each in bounds.items()}),
        scores.assign(**{name: each.high for name, each in bounds.items()}),
    ]
    optional = {name: each.optional for name, each in bounds.items() if each.optional.any()}
    fewest = [
        table.assign(**{name: table[name].mask(rows) for name, rows in optional.items()})
        for table in tables
    ]
    return tables + fewest if optional else tables


def columns_of(estimator: Estimator) -> tuple[str, ...]:
    if isinstance(estimator, Given):
        return ()
    return (estimator.columns,) if isinstance(estimator.columns, str) else estimator.columns


def furthest(estimator: Estimator, extremes: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """The scores that take a figure lowest and highest, as each item takes either of its ends.
    Nothing if the figure's own scores are exact."""
    bounds = {
        name: Bounds.over(table[name].to_numpy(float, na_value=np.nan) for table in extremes)
        for name in (columns_of(estimator) if extremes else ())
    }
    if isinstance(estimator, Given) or not any(each.open.any() for each in bounds.values()):
        return []
    least = {name: each.least for name, each in bounds.items()}
    most = {name: each.most for name, each in bounds.items()}
    if not isinstance(estimator, Mean):
        least, most = _search(estimator, bounds, least, -1), _search(estimator, bounds, most, 1)
    return [extremes[0].assign(**columns) for columns in (least, most)]


def _search(statistic: Statistic, bounds: dict[str, Bounds], best: Columns, sign: int) -> Columns:
    """A statistic need not rise with its scores, so each move is tried and kept if it helps."""

    def height(columns: Columns) -> float:
        value = sign * statistic.point(pd.DataFrame(columns))
        return -np.inf if np.isnan(value) else value

    record = height(best)
    for move in _moves(bounds):
        if (reached := height(best | move)) > record:
            best, record = best | move, reached
    return best


def _moves(bounds: dict[str, Bounds]) -> Iterator[Columns]:
    if len(bounds) > 1:
        yield from _paired_moves(*list(bounds.items())[-2:])
    for name, each in bounds.items():
        if each.open.any():
            yield from ({name: each.least}, {name: each.most})


def _paired_moves(first: tuple[str, Bounds], second: tuple[str, Bounds]) -> Iterator[Columns]:
    """For an association of two scores: the ends that agree most, those that agree least, and a
    typical first score, which is what brings a calibration error down."""
    (x_name, x), (y_name, y) = first, second
    if np.isnan(x.low).all() or np.isnan(y.low).all():
        return
    xs, ys = np.array([x.low, x.low, x.high, x.high]), np.array([y.low, y.high, y.low, y.high])
    middles, items = (x.low + x.high) / 2, np.arange(len(x.low))
    for centre in (np.nanmean(middles), np.nanmedian(middles)):
        agreement = (xs - centre) * (ys - np.nanmean(ys))
        for corner in (agreement.argmax(axis=0), agreement.argmin(axis=0)):
            yield {x_name: xs[corner, items], y_name: ys[corner, items]}
        for end in (y.low, y.high):
            yield {x_name: np.minimum(np.maximum(x.low, centre), x.high), y_name: end}
