"""What the held-out test predicts from: the prior, the ladder's swing and the question's topic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import logit

from grounding_meter_env.protocols.grounding.grid import Grid, mean_of_known
from grounding_meter_env.protocols.grounding.record import SOURCES
from grounding_meter_env.stats.design import Floats

_FINEST = 1e-15


@dataclass(frozen=True)
class Prior:
    """Pairs of cells with no evidence in them: dose 0 first, then each irrelevant passage."""

    cells: Floats
    draws: Floats
    """Both of shape (pairs, 2, items)."""
    off_scale: np.ndarray
    """Items whose every such cell is censored, so that nothing says how strong the prior is."""

    @classmethod
    def of(cls, grid: Grid) -> Self:
        asked = [(SOURCES, ""), *(("irrelevant", v) for v in grid.variants("irrelevant"))]
        cells = np.array([grid.answer_cells(0, "none", *where) for where in asked])
        draws, bounded = (
            np.array([grid.pair(values, 0, "none", *where) for where in asked])
            for values in (grid.draws, grid.bounded.astype(float))
        )
        censored = np.isnan(cells) | (bounded == 1) | (np.abs(cells - 0.5) == 0.5)
        one_sided = np.abs(mean_of_known(np.concatenate(cells)) - 0.5) > 0.49
        return cls(cells, draws, censored.all(axis=(0, 1)) & one_sided)

    @property
    def log_odds(self) -> Floats:
        return _log_odds(self.cells, self.draws)

    def features(self, pairs: slice) -> list[Floats]:
        cells, draws = self.cells[pairs], self.draws[pairs]
        if len(cells) == 0:
            return [np.full(self.cells.shape[2], np.nan)]
        first, second = (_log_odds(cells[:, [k]], draws[:, [k]]) for k in (0, 1))
        under_passages = _log_odds(cells[1:], draws[1:]) if len(cells) > 1 else first + np.nan
        return [_log_odds(cells, draws), np.abs(first - second), under_passages]


def _log_odds(cells: Floats, draws: Floats) -> Floats:
    """The mean log-odds of the answer over pairs of orders, shape (pairs, 2, items). Sampled
    cells are pooled within an order first, since a few draws alone cannot show long odds."""
    cells = np.where(np.isnan(cells).any(axis=1, keepdims=True), np.nan, cells)
    exact = mean_of_known(logit(np.clip(cells, _FINEST, 1 - _FINEST)))
    count = np.nansum(np.where(np.isnan(cells), np.nan, draws), axis=0)
    pooled = logit((np.nansum(cells * draws, axis=0) + 0.5) / (count + 1))
    return np.where(count > 0, pooled, exact).mean(axis=0)


def swing_of(grid: Grid, doses: Sequence[int]) -> Floats:
    whole = ~np.isnan([grid.follow(dose) for dose in doses])[:, None]
    helped, poisoned = (
        _log_odds(
            np.where(whole, [grid.answer_cells(dose, push) for dose in doses], np.nan),
            np.array([grid.pair(grid.draws, dose, push) for dose in doses]),
        )
        for push in ("answer", "distractor")
    )
    return helped - poisoned


@dataclass(frozen=True)
class Topics:
    """The kind of each question: its relation where all have one, else its stratum."""

    name: str
    labels: pd.Series

    @classmethod
    def of(cls, scores: pd.DataFrame) -> Self:
        name = (
            "relation" if "relation" in scores and scores["relation"].notna().all() else "stratum"
        )
        return cls(name, scores[name])

    def mean_of_others(self, values: Floats) -> Floats:
        """For each item, over the others of its kind."""
        own = pd.Series(values, self.labels.index)
        kind = own.groupby(self.labels)
        others = kind.transform("count") - own.notna()
        return ((kind.transform("sum") - own.fillna(0)) / others.where(others > 0)).to_numpy()
