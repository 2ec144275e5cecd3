import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from grounding_meter_env.stats.association import auroc, auroc_score_interval
from grounding_meter_env.stats.estimators import Mean, Sample, Statistic
from grounding_meter_env.stats.paired import Pair, contrast_means, contrast_statistics, holm

AUROC = Statistic(auroc, ("score", "right"), at_least=auroc_score_interval)


def pair(a, b, groups=None):
    a, b = pd.DataFrame(a), pd.DataFrame(b)
    return Pair(a, b, Sample(pd.DataFrame({"stratum": "all", "group": groups}, a.index)))


def means(a, b, groups=None):
    return contrast_means(Mean("x"), pair({"x": a}, {"x": b}, groups))


def test_holm_on_hand_worked_numbers():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert holm([]) == []


def test_many_spread_out_items_give_the_paired_t_interval():
    rng = np.random.default_rng(0)
    a = rng.uniform(0.3, 0.7, 400)
    b = a + rng.normal(0.02, 0.08, 400)
    expected = stats.ttest_rel(b, a).confidence_interval()
    assert means(a, b).interval == pytest.approx(tuple(expected), abs=3e-4)


@pytest.mark.parametrize(("up", "down"), [(1, 0), (4, 0), (6, 0), (9, 1), (12, 5)])
def test_a_rare_share_is_tested_no_more_boldly_than_by_mcnemars_exact_test(up, down):
    a, b = np.zeros(120), np.zeros(120)
    b[:up], a[up : up + down] = 1, 1
    assert means(a, b).p >= 0.85 * stats.binomtest(up, up + down).pvalue


def test_a_constant_difference_is_found_on_a_dozen_items_but_not_on_four():
    dozen, four = (means([0.4] * n, [0.7] * n) for n in (12, 4))
    assert dozen.p < 0.001
    assert 0 < dozen.interval[0] < 0.3 < dozen.interval[1]
    assert four.p >= 2 / 2**4
    assert four.detectable(0.05) is None


def test_a_steady_difference_in_the_sixth_decimal_is_no_finding():
    assert means([1e-7] * 100, [3e-6] * 100).p > 0.9


def test_items_of_one_group_count_as_one():
    assert means([0.4] * 60, [0.7] * 60, groups=list("abc") * 20).p >= 2 / 2**3


def test_each_mean_is_over_its_own_items():
    found = means([0.2, 0.4, 0.6, np.nan, np.nan], [np.nan, 0.5, 0.5, 0.9, 0.9])
    assert (found.a, found.b, found.n) == pytest.approx((0.4, 0.7, 3))


def test_one_item_gives_no_contrast():
    assert means([0.2, np.nan], [0.5, 0.6]) is None


def test_identical_saturated_runs_could_only_detect_enough_jumps_for_the_test():
    same = [0.0] * 100 + [1.0] * 20
    jumps = means(same, same).detectable(0.05) * 120
    assert stats.poisson.sf(5, jumps) == pytest.approx(0.8, abs=0.02)  # 6 are the fewest with p<.05


def test_statistics_share_their_resamples():
    rng = np.random.default_rng(0)
    right = rng.integers(2, size=300).astype(float)
    noise = rng.normal(size=300)
    a, b = ({"score": noise + shift * right, "right": right} for shift in (0.8, 1.0))
    found = contrast_statistics(AUROC, pair(a, b))
    assert 0.02 < found.value < 0.06
    assert found.p < 0.001


def test_a_statistic_on_a_handful_of_items_raises_no_alarm():
    right = [0, 0, 1, 1]
    a, b = {"score": [1, 2, 3, 4], "right": right}, {"score": [4, 3, 2, 1], "right": right}
    found = contrast_statistics(AUROC, pair(a, b))
    assert found.value == -1
    assert found.p > 0.1


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=2, max_size=30))
def test_any_contrast_has_width_and_mirrors_its_reverse(rows):
    a, b = map(list, zip(*rows, strict=True))
    forth, back = means(a, b), means(b, a)
    low, high = forth.interval
    assert low <= forth.value <= high
    assert high - low > 1e-3
    assert back.interval == pytest.approx((-high, -low))
    assert 0 < forth.p == pytest.approx(back.p)


MARKS = st.sampled_from([0.0, 1.0, np.nan])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(MARKS, MARKS, MARKS, MARKS), min_size=2, max_size=10))
def test_two_shares_differ_by_at_most_one_though_items_lack_some_columns(rows):
    marks = np.array([(1, 1, 0, 0), (1, 0, 0, 0), *rows])
    a, b = ({"true": run[:, 0], "false": run[:, 1]} for run in np.hsplit(marks, 2))
    found = contrast_means(Mean.weighted({"true": 0.8, "false": 0.2}), pair(a, b))
    low, high = found.interval
    assert -1 - 1e-12 <= low <= found.value <= high <= 1 + 1e-12
    assert (found.detectable(0.05) or 0) <= 1
