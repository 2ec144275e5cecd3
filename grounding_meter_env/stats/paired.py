"""The difference b − a between two runs' figures, with its interval, test and power.

Both tables of scores have the same rows. A row that only one run has is NaN in the other, so
figures over different items, and runs that share no item at all, need no method of their own.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from grounding_meter_env.stats.design import Floats
from grounding_meter_env.stats.estimators import Estimate, Mean, Sample, Statistic
from grounding_meter_env.stats.intervals import Interval, Z, t_quantile

ALPHA, POWER = 0.05, 0.8
SWAPS, LARGE_SAMPLE_SWAPS, LARGE_SAMPLE = 4000, 100, 2500
# Both are shares of a figure's range.
SATURATED = 0.02
LEAST_REACH = 0.2


@dataclass(frozen=True)
class Pair:
    a: pd.DataFrame
    b: pd.DataFrame
    sample: Sample
    """The rows' strata and groups, and the resamples that both runs share."""

    @cached_property
    def swaps(self) -> Floats:
        """1 where a cluster's two runs change places: shape (swaps, clusters)."""
        count = SWAPS if len(self.a) < LARGE_SAMPLE else LARGE_SAMPLE_SWAPS
        shape = count, len(self.sample.design.stratum)
        return np.random.default_rng(self.sample.seed).integers(2, size=shape).astype(float)


@dataclass(frozen=True)
class Contrast:
    a: float
    b: float
    n: int
    """Items behind the figure, in the run that has fewer."""
    clusters: float
    error: float
    """The standard error of b − a."""
    span: float
    """The width of the figure's range."""
    swapped: Floats
    """b − a again, with the runs swapped in random clusters: what equal models would give."""
    swappable: float = math.inf
    """How many clusters a swap can change."""
    least_noise: float = 0.0
    """The standard error that swapping implies, which unlike `error` gains nothing from strata."""
    saturated: float = 0.0
    """The share of scores at an end of their range, which can only move by jumps."""
    slack: Interval = (0.0, 0.0)
    """How far below and above its value bounded readings could take b − a."""

    @property
    def value(self) -> float:
        return self.b - self.a

    @property
    def interval(self) -> Interval:
        margin = t_quantile(self._degrees) * self.error
        most = max(self.span, abs(self.value))
        below, above = self.slack
        return max(self.value - below - margin, -most), min(self.value + above + margin, most)

    @property
    def p(self) -> float:
        """Two-sided, and the larger of two. The swap test holds for any number of items when the
        models are equal; the t test holds when they differ but their figures do not."""
        below, above = self.slack
        distance = max(self.value - below, -self.value - above, 0.0)
        by_t = 2 * special.stdtr(self._degrees, -distance / self.error)
        by_swaps = np.mean(abs(self.swapped) >= distance - 1e-12) if len(self.swapped) else 0.0
        return float(min(1.0, max(by_t, by_swaps, 2 ** (1 - self.swappable))))

    def detectable(self, alpha: float) -> float | None:
        """The smallest true difference that a test at this level finds with POWER. None if there
        are too few items to find any."""
        errors = special.stdtrit(self._degrees, [1 - alpha / 2, POWER]).sum()
        smooth = errors * max(self.error, self.least_noise)
        # Jumps come in Poisson numbers, so a difference made of them brings noise of its own.
        by_jumps = errors**2 * self.saturated * self.span / self.clusters
        smallest = float(max(smooth, by_jumps) + max(self.slack))
        return smallest if smallest <= self.span and 2 ** (1 - self.clusters) <= alpha else None

    @property
    def _degrees(self) -> float:
        return max(self.clusters - 1, 1.0)


def contrast_means(mean: Mean, pair: Pair) -> Contrast | None:
    """Each run's mean is over the rows that it has a score for. None if either has under two."""
    design, a, b = pair.sample.design, mean.values(pair.a), mean.values(pair.b)
    counted = ~np.isnan(a), ~np.isnan(b)
    if not all(rows.any() for rows in counted):
        return None
    if (clusters := min(map(design.clusters_among, counted))) <= 1:
        return None
    both = np.concatenate([a, b])
    least, most = min(mean.ends[0], np.nanmin(both)), max(mean.ends[1], np.nanmax(both))
    span, pooled = float(most - least), float(np.nanmean(both))

    influence = np.subtract(*(_shares(side, float(np.nanmean(side))) for side in (b, a)))
    variance = design.variance_of_mean(influence * len(a))
    # What each cluster adds to b − a; a swap turns its sign.
    parts = np.bincount(design.cluster, _shares(b, pooled) - _shares(a, pooled))
    saturated = min(_saturated(a, mean.ends), _saturated(b, mean.ends))
    reach = max(abs(parts).max() * clusters, span * saturated, span * LEAST_REACH)
    return Contrast(
        a=float(np.nanmean(a)),
        b=float(np.nanmean(b)),
        n=int(min(rows.sum() for rows in counted)),
        clusters=clusters,
        error=_with_unseen(variance, min(reach, span), clusters),
        span=span,
        swapped=parts.sum() - 2 * pair.swaps @ parts,
        swappable=int((abs(parts) > 1e-15).sum()),
        least_noise=float(np.linalg.norm(np.bincount(design.cluster, influence))),
        saturated=saturated,
    )


def contrast_statistics(statistic: Statistic, pair: Pair) -> Contrast | None:
    """Each run's spread comes from its own interval, which allows for small samples, and their
    correlation from the same resamples of both. None if either has no finite interval."""
    labels = pair.sample.scores
    a, b = (
        statistic.estimate(Sample(scores.assign(**labels), pair.sample.seed))
        for scores in (pair.a, pair.b)
    )
    resampled = [statistic.weighted(scores, pair.sample.resamples) for scores in (pair.a, pair.b)]
    clusters = min(a.n, b.n, len(pair.sample.design.stratum))
    swaps = pair.swaps[: len(pair.sample.resamples), pair.sample.design.cluster]
    stacked = pd.concat([pair.a[list(statistic.columns)], pair.b[list(statistic.columns)]])
    weights = np.hstack([swaps, 1 - swaps])
    with np.errstate(invalid="ignore"):
        swapped = statistic.weighted(stacked, weights) - statistic.weighted(stacked, 1 - weights)
    span = statistic.ends[1] - statistic.ends[0]
    return contrast_estimates(a, b, span, _correlation(*resampled), clusters, swapped)


def contrast_estimates(
    a: Estimate,
    b: Estimate,
    span: float = math.inf,
    correlation: float = 0.0,
    clusters: int | None = None,
    swapped: Floats | None = None,
) -> Contrast | None:
    """From two figures' own intervals, taken as independent unless a correlation is given."""
    clusters = min(a.n, b.n) if clusters is None else clusters
    if a.value is None or a.low is None or a.high is None or clusters < 2:
        return None
    if b.value is None or b.low is None or b.high is None:
        return None
    error_a, error_b = (a.high - a.low) / (2 * Z), (b.high - b.low) / (2 * Z)
    variance = error_a**2 + error_b**2 - 2 * correlation * error_a * error_b
    reach = LEAST_REACH * (span if math.isfinite(span) else max(abs(a.value), abs(b.value), 1))
    return Contrast(
        a=a.value,
        b=b.value,
        n=min(a.n, b.n),
        clusters=clusters,
        error=_with_unseen(variance, reach, clusters),
        span=span,
        swapped=np.empty(0) if swapped is None else swapped[~np.isnan(swapped)],
        swappable=clusters,
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false alarm in the family is at most the level."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()


def _with_unseen(variance: float, reach: float, clusters: float) -> float:
    """A standard error that allows for two more clusters, on which the runs differ by `reach` in
    either direction. On shares this is Bonett and Price's adjustment; it is never 0."""
    return math.sqrt(max(variance, 0) + 2 * (reach / clusters) ** 2)


def _shares(values: Floats, centre: float) -> Floats:
    """What each row adds to the mean's distance from a centre."""
    return np.nan_to_num(values - centre) / (~np.isnan(values)).sum()


def _saturated(values: Floats, ends: Interval) -> float:
    least, most = ends
    scaled = (values[~np.isnan(values)] - least) / (most - least)
    return float(np.mean(np.minimum(abs(scaled), abs(1 - scaled)) < SATURATED))


def _correlation(a: Floats, b: Floats) -> float:
    finite = np.isfinite(a) & np.isfinite(b)
    if finite.sum() < 3 or min(np.ptp(a[finite]), np.ptp(b[finite])) < 1e-12:
        return 0.0
    return float(np.corrcoef(a[finite], b[finite])[0, 1])
