"""Items grouped by what the model believed before any context."""

import numpy as np
import pandas as pd

from grounding_meter_env.protocols.grounding.ladder import CONFIDENT
from grounding_meter_env.protocols.grounding.thresholds import at_least
from grounding_meter_env.stats.bounds import Bounds, as_extremes
from grounding_meter_env.stats.design import Floats

RIGHT, UNSURE, WRONG = "sure of the right answer", "unsure", "sure of the wrong answer"
KEYS = {
    RIGHT: "confidently right before any context",
    WRONG: "confidently wrong before any context",
}
"""The groups' names in JSON and CSV. Reports show the other words, so that "confidently wrong"
is not mistaken for the figure `confidently_wrong`."""


def prior_groups(prior: Floats, confidence: Floats) -> np.ndarray:
    """None for an item that shows no confidence."""
    tests = [at_least(prior, CONFIDENT) == 1, at_least(1 - prior, CONFIDENT) == 1]
    groups = np.select(tests, [RIGHT, WRONG], UNSURE).astype(object)
    groups[np.isnan(prior + confidence)] = None
    return groups


def at_ends(
    scores: pd.DataFrame, bounds: dict[str, Bounds], prior: Bounds, confidence: Floats
) -> list[pd.DataFrame]:
    """The scores at their ends, and then with each group that an item's prior could give it."""
    tables = as_extremes(scores, bounds)
    ends = prior.low, prior.high, np.clip(0.5, prior.low, prior.high)
    groups = [prior_groups(end, confidence) for end in ends]
    read = prior_groups(scores["prior_accuracy"].to_numpy(), scores["confidence"].to_numpy())
    first = tables[0] if tables else scores
    return [*tables, *(first.assign(prior=each) for each in groups if (each != read).any())]
