"""95% intervals that hold for rare shares and small groups, and never have zero width."""

import numpy as np
from scipy import special

from grounding_meter_env.stats.design import Design, Floats

TAIL = 0.025
Z = float(special.ndtri(1 - TAIL))

Interval = tuple[float, float]


def bounded_mean_interval(
    values: Floats, design: Design, ends: Interval, tail: float = TAIL, times: float = 1
) -> Interval:
    """For the mean of values that lie between two ends; NaN values do not count.

    Each limit allows for one more cluster, unseen, at that end of the range: the way in which a
    sample of saturated probabilities misleads. On a plain share this is the exact
    Clopper-Pearson interval; on spread-out values it is close to the t interval.

    `times` gives the interval that so many times the items would have, if they were like these.
    """
    least, most = ends
    counted = ~np.isnan(values)
    scaled = (values - least) / (most - least)
    mean = float(np.clip(scaled[counted].mean(), 0, 1))
    n = design.clusters_among(counted)
    spread = design.variance_of_mean(scaled) * (n - 1) if n > 1 else mean * (1 - mean)
    low = _lower_limit(mean, spread, n * times, tail)
    high = 1 - _lower_limit(1 - mean, spread, n * times, tail)
    return least + low * (most - least), least + high * (most - least)


def share_interval(values: Floats) -> Interval:
    """For independent values between 0 and 1."""
    items = np.arange(len(values))
    return bounded_mean_interval(values, Design(items, np.zeros_like(items)), (0, 1))


def _lower_limit(mean: float, spread: float, n: float, tail: float) -> float:
    """The lower tail of a Dirichlet-weighted mean of n values and one 0, as the beta
    distribution with the same two moments."""
    centre = mean * n / (n + 1)
    if centre < 1e-12:
        return 0.0
    variance = (spread * n / (n + 1) + centre**2 / n) / (n + 2)
    size = max(centre * (1 - centre) / variance - 1, 1.0)
    return min(mean, float(special.betaincinv(centre * size, (1 - centre) * size, tail)))


def wilson_limits(share: Floats, n: Floats, z: float) -> tuple[Floats, Floats]:
    centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    margin = z * np.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2) / (1 + z**2 / n)
    return centre - margin, centre + margin


def unanimous_margin(n: float) -> float:
    """The largest share of a population that n agreeing draws could have missed."""
    return float(1 - TAIL ** (1 / n))


def percentile_interval(resampled: Floats) -> Interval:
    low = np.quantile(resampled, TAIL, method="lower")
    high = np.quantile(resampled, 1 - TAIL, method="higher")
    return float(low), float(high)


def t_quantile(degrees: float) -> float:
    return float(special.stdtrit(degrees, 1 - TAIL))
