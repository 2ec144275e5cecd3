"""Yes-or-no tests on the items' scores, which keep an unknown score unknown."""

import numpy as np

from grounding_meter_env.stats.design import Floats

# Two orders that cancel exactly must not land on either side of a threshold by rounding.
TIE = 1e-9


def above(values: Floats, level: float) -> Floats:
    """1 or 0, and NaN where the value is NaN."""
    return np.where(np.isnan(values), np.nan, values > level + TIE)


def at_least(values: Floats, level: float) -> Floats:
    return above(values, level - 2 * TIE)


def only(counted: Floats, values: Floats) -> Floats:
    """The values where `counted` is 1, and NaN elsewhere."""
    return np.where(counted == 1, values, np.nan)
