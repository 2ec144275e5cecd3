"""Small seeded versions of the simulations in benchmarks/."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.populations import Population, estimates, verdict

FIGURES = ("grounding_area", "poisoned_error", "correction_rate", "confidently_wrong")
PRIOR_EXPLAINS_ALL = {
    "noisy": Population((1, 1, 1, 1), 1, 2, 0, noise=1.5),
    "sampled": Population(pull_spread=0, draws=10),
    "saturated": Population((0, 4, 16, 22), 8, 16, 0, 1.5),
}


def test_intervals_cover_a_rare_error_in_a_small_run():
    population, rng = Population((0, 8, 20, 24), 7, 3, 3, 1), np.random.default_rng(0)
    truth = estimates(population.summary(20_000, rng), FIGURES)
    runs = [estimates(population.summary(30, rng), FIGURES) for _ in range(80)]
    for name in FIGURES:
        found = [run[name] for run in runs if run[name].n]
        assert np.mean([e.low <= truth[name].value <= e.high for e in found]) >= 0.9


@pytest.mark.parametrize("population", PRIOR_EXPLAINS_ALL.values(), ids=PRIOR_EXPLAINS_ALL)
def test_a_gain_is_declared_only_where_items_differ_beyond_their_priors(population):
    rng = np.random.default_rng(0)
    assert "gain" not in {verdict(population, 300, rng) for _ in range(5)}
    varied = replace(population, pull_spread=max(1.5, population.pull * 0.375))
    assert {verdict(varied, 300, rng) for _ in range(3)} == {"gain"}


def test_enough_items_can_show_that_there_is_no_gain():
    assert verdict(Population(pull_spread=0), 300, np.random.default_rng(0)) == "no gain"


def test_a_handful_of_items_that_resist_cannot_show_that_there_is_no_gain():
    nearly_always_poisoned = Population((0, 0, 0, 0), 3, 9, 0)
    rng = np.random.default_rng(0)
    assert verdict(nearly_always_poisoned, 90, rng) == "too few items to tell"
