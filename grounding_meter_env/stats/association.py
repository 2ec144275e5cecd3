"""How well one score tracks another. Weights have shape (resamples, items)."""

import math

import numpy as np
from scipy.optimize import brentq

from grounding_meter_env.stats.design import Floats
from grounding_meter_env.stats.intervals import Interval, Z

# Scores that differ by less than this differ by rounding, such as a mean summed in another order.
_ROUNDING = 1e-12


def weighted_mean(weights: Floats, values: Floats) -> Floats:
    """NaN values do not count."""
    present = ~np.isnan(values)
    return (weights @ np.where(present, values, 0)) / (weights @ present)


def pearson(weights: Floats, x: Floats, y: Floats) -> Floats:
    if len(x) < 3 or min(np.ptp(x), np.ptp(y)) < _ROUNDING:
        return np.full(len(weights), np.nan)
    x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
    mean_x, mean_y, xx, yy, xy = (weighted_mean(weights, v) for v in (x, y, x * x, y * y, x * y))
    spread = (xx - mean_x**2) * (yy - mean_y**2)
    r = (xy - mean_x * mean_y) / np.sqrt(np.where(spread > _ROUNDING, spread, np.nan))
    return np.clip(r, -1, 1)


def fisher_interval(r: float, x: Floats, y: Floats) -> Interval:
    if len(x) < 4:
        return -1.0, 1.0
    centre, margin = math.atanh(min(max(r, -0.999999), 0.999999)), Z / math.sqrt(len(x) - 3)
    return math.tanh(centre - margin), math.tanh(centre + margin)


def auroc(weights: Floats, score: Floats, positive: Floats) -> Floats:
    """The chance that a positive item outscores a negative one, a tie counting half."""
    order = np.argsort(score)
    levels = np.flatnonzero(np.diff(score[order], prepend=-np.inf) > _ROUNDING)
    ranked = weights[:, order]
    positives = np.add.reduceat(ranked * positive[order], levels, axis=1)
    negatives = np.add.reduceat(ranked * (1 - positive[order]), levels, axis=1)
    beaten = negatives.cumsum(axis=1) - negatives / 2
    return (positives * beaten).sum(axis=1) / (positives.sum(axis=1) * negatives.sum(axis=1))


def auroc_score_interval(area: float, score: Floats, positive: Floats) -> Interval:
    """A score interval on Hanley and McNeil's variance, with both class sizes set to their mean
    in the numerator. Unlike resampling, it stays wide when a handful of items sort perfectly."""
    positives, negatives = positive.sum(), (1 - positive).sum()
    extra = len(positive) / 2 - 1

    def excess(true: float) -> float:
        shape = 1 + extra * ((1 - true) / (2 - true) + true / (1 + true))
        return (area - true) ** 2 - Z**2 * true * (1 - true) * shape / (positives * negatives)

    inside = min(max(area, 1e-9), 1 - 1e-9)
    low = brentq(excess, 0, inside) if area > 1e-9 else 0.0
    high = brentq(excess, inside, 1) if area < 1 - 1e-9 else 1.0
    return float(low), float(high)
