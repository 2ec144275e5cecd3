"""From records to P(right) for each item, and what its missing readings could have scored."""

import pandas as pd

from grounding_meter_env.protocols.completions import ItemScores
from grounding_meter_env.protocols.figures import item_labels
from grounding_meter_env.protocols.grounding.grid import lost_share
from grounding_meter_env.protocols.weigh_evidence.record import FIGURES, figures_of
from grounding_meter_env.stats.bounds import Bounds, as_extremes


def score(records: pd.DataFrame) -> ItemScores:
    """A column for each figure, which is NaN on the items that do not count in it."""
    labels = item_labels(records)
    by_item = records.groupby(records["item"].astype(object))
    own = by_item[["relation", "falsehood"]].first().reindex(labels.index).astype(object)
    labels = labels.assign(**own.where(own.notna(), None))
    right = _p_right(records).groupby(records["item"].astype(object)).mean().reindex(labels.index)

    counted = list(map(figures_of, labels["stratum"], labels["falsehood"]))
    counts_in = pd.DataFrame({n: [n in each for each in counted] for n in FIGURES}, labels.index)
    value, low, high, missing = (
        counts_in.where(counts_in).astype(float).mul(right[column], axis="index")
        for column in right
    )
    scores = labels.assign(**value, wrong=value["accuracy"].lt(0.5).astype(float))
    scores["wrong"] = scores["wrong"].where(value["accuracy"].notna())
    bounds = {name: Bounds.over([low[name].to_numpy(), high[name].to_numpy()]) for name in FIGURES}
    return ItemScores(scores, as_extremes(scores, bounds), missing)


def _p_right(records: pd.DataFrame) -> pd.DataFrame:
    """For each record: as it was read, at its least and at its most, and the share not read."""
    p_a, lost = records["p_a"].astype(float), lost_share(records)
    least, most = (records[end].astype(float).fillna(p_a).fillna(0) for end in ("low", "high"))
    is_a = records["truth"].astype(object).eq("A")
    return pd.DataFrame(
        {
            "value": p_a.where(is_a, 1 - p_a),
            "low": least.where(is_a, 1 - most) * (1 - lost),
            "high": most.where(is_a, 1 - least) * (1 - lost) + lost,
            "missing": lost,
        }
    )
