"""Items grouped by what the model believed before any context."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from grounding_meter_env.protocols.grounding.ladder import CONFIDENT, at_least

RIGHT, UNSURE, WRONG = (
    "confidently right before any context",
    "unsure",
    "confidently wrong before any context",
)


def prior_groups(scores: pd.DataFrame) -> pd.Series:
    """From `prior_accuracy`; `confidence` only says which items show one."""
    prior = scores["prior_accuracy"].where(scores["confidence"].notna()).to_numpy()
    tests = [at_least(prior, CONFIDENT) == 1, at_least(1 - prior, CONFIDENT) == 1]
    groups = pd.Series(np.select(tests, [RIGHT, WRONG], UNSURE), scores.index, object)
    return groups.where(~np.isnan(prior), None)


def with_prior_groups(extremes: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """The scores at their ends, each with the groups that it gives. A prior that could lie at
    either end could lie between them too, which takes one more table."""
    tables = [table.assign(prior=prior_groups(table)) for table in extremes]
    if tables and (either := (tables[0]["prior"] == WRONG) & (tables[1]["prior"] == RIGHT)).any():
        tables.append(tables[0].assign(prior=tables[0]["prior"].mask(either, UNSURE)))
    return tables
