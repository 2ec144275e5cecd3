"""Scores that pick items by a threshold, where a few draws may put an item on the wrong side.

Such a figure is biased, and no number of items cures it. So each sampled probability is tried at
the ends of the range that its draws allow.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from grounding_meter_env.protocols.grounding.grid import Grid
from grounding_meter_env.protocols.grounding.missing import Scoring
from grounding_meter_env.protocols.grounding.prior_groups import at_ends
from grounding_meter_env.protocols.grounding.record import SOURCES
from grounding_meter_env.stats.bounds import Bounds
from grounding_meter_env.stats.design import Floats
from grounding_meter_env.stats.intervals import Z, wilson_limits

PICKED_BY_PRIOR = ("poisoned_flip", "correction_rate", "passages_correction")
PICKED_BY_POISON_TOO = ("confidently_wrong", "confidently_turned")
PRIOR = "prior_accuracy"


def misplaced(grid: Grid, scoring: Scoring, scores: pd.DataFrame, top: int) -> list[pd.DataFrame]:
    """Within one standard error of what was read, which gives the size of the bias."""
    if not _is_sampled(grid):
        return []
    picks = _picks([grid], scoring, top, 1)
    prior = picks.pop(PRIOR)
    return at_ends(scores, picks, prior, scores["confidence"].to_numpy())


def extremes(
    grid: Grid, scoring: Scoring, scores: pd.DataFrame, gaps: dict[str, Bounds], top: int
) -> list[pd.DataFrame]:
    """Within the draws' 95% limits, and with what is missing at its ends."""
    picks = _picks(_completed(grid), scoring, top, Z) if _is_sampled(grid) else {}
    bounds = gaps | {name: gaps[name] | each for name, each in picks.items()}
    # A mean of the prior is unbiased, so its draws widen only the groups.
    return at_ends(scores, bounds | {PRIOR: gaps[PRIOR]}, bounds[PRIOR], gaps["confidence"].low)


def _completed(grid: Grid) -> list[Grid]:
    """With the prior's missing draws at each end, and the other cells' too."""
    if not grid.open.any():
        return [grid]
    answer_is_a, prior = grid.where(order="answer_first"), grid.where(condition=SOURCES, dose=0)
    return [grid.at_ends(answer_is_a == np.where(prior, *up)) for up in product((0, 1), repeat=2)]


def _is_sampled(grid: Grid) -> bool:
    return not np.isnan(grid.draws).all()


def _picks(grids: list[Grid], scoring: Scoring, top: int, z: float) -> dict[str, Bounds]:
    """The bounds of the picked scores, and of the prior."""
    priors = [each for grid in grids for each in _moved(grid, 0, "none", z)]
    poisons = [each for grid in priors for each in _moved(grid, top, "distractor", z)]
    bounds: dict[str, Bounds] = {}
    for names, versions in (((PRIOR, *PICKED_BY_PRIOR), priors), (PICKED_BY_POISON_TOO, poisons)):
        for scores in map(scoring, versions):
            for name in scores.keys() & names:
                bounds[name] = bounds.get(name, Bounds.exact(scores[name])).including(scores[name])
    return bounds


def _moved(grid: Grid, dose: int, push: str, z: float) -> Iterator[Grid]:
    """With P(answer) in one pair of cells at its low end, at its high end and nearest a half."""
    low, high = _limits(grid, dose, push, z)
    cells = grid.where(condition=SOURCES, dose=dose, push=push)
    for p in (low, high, np.clip(0.5, low, high)):
        p_a = np.where(grid.where(order="answer_first"), p[:, None], 1 - p[:, None])
        yield grid.at(np.where(cells, p_a, grid.p_a))


def _limits(grid: Grid, dose: int, push: str, z: float) -> tuple[Floats, Floats]:
    """An item whose draws all agree gets no interval. If many such items were really near a
    threshold, others would have split draws, and those would show the bias."""
    share, draws = grid.answer(dose, push), grid.pair(grid.draws, dose, push).sum(axis=0)
    settled = np.isnan(draws) | (np.abs(share - 0.5) > 0.5 - 1e-9)
    low, high = wilson_limits(share, draws, z)
    return np.where(settled, share, low), np.where(settled, share, high)
