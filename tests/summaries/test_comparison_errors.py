"""Quick simulations on scores. benchmarks/comparison_errors.py starts from records."""

import numpy as np
import pandas as pd
import pytest

from grounding_meter_env.stats.estimators import Mean, Sample
from grounding_meter_env.stats.paired import ALPHA, Pair, contrast_means, holm
from tests.support.rival_models import Rivals

FAMILY = 5
SCORES = {
    "spread out": lambda rng, n: rng.beta(2, 2, n),
    "saturated": lambda rng, n: rng.beta(0.05, 0.2, n),
    "a rare share": lambda rng, n: (rng.random(n) < 0.05) * 1.0,
    "an even share": lambda rng, n: (rng.random(n) < 0.5) * 1.0,
    "on items of its own": lambda rng, n: np.where(rng.random(n) < 0.3, rng.beta(1, 4, n), np.nan),
}


def contraster(items):
    """Draws its swaps once, which is most of the cost."""
    labels = pd.DataFrame({"stratum": np.arange(items) % 2, "group": None})
    pair = Pair(labels.assign(x=0.0), labels.assign(x=0.0), Sample(labels))

    def contrast(a, b):
        pair.a["x"], pair.b["x"] = a, b
        return contrast_means(Mean("x"), pair)

    return contrast


@pytest.mark.parametrize("items", [8, 60])
def test_equal_models_raise_a_false_alarm_in_at_most_one_family_in_twenty(items):
    rng, contrast = np.random.default_rng(0), contraster(items)

    def false_alarm():
        found = [contrast(draw(rng, items), draw(rng, items)) for draw in SCORES.values()]
        return min(holm([each.p for each in found if each])) <= ALPHA

    assert np.mean([false_alarm() for _ in range(300)]) <= 0.05


def test_five_points_are_found_at_the_stated_power():
    rng, items = np.random.default_rng(0), 120
    contrast = contraster(items)
    found = [
        contrast(a, a + 0.05 + rng.uniform(-0.255, 0.255, items))
        for a in rng.uniform(0.3, 0.65, (400, items))
    ]
    assert np.mean([each.detectable(ALPHA / FAMILY) for each in found]) == pytest.approx(0.05, 0.05)
    assert 0.77 <= np.mean([each.p <= ALPHA / FAMILY for each in found]) <= 0.93


def test_whole_comparisons_of_equal_models_are_quiet_and_a_planted_difference_is_not():
    rng, rivals = np.random.default_rng(0), Rivals()
    assert sum(rivals.false_alarm(40, rng) for _ in range(20)) <= 1
    assert rivals.planted_difference(500, rng, 0.05).verdict == "worse"
