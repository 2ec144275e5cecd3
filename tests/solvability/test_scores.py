import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, roc_auc_score

from grounding_meter_env import InputError, auroc, brier, d_prime, ece, report, solvability_scores
from grounding_meter_env.protocols.solvability.figures import FIGURES
from grounding_meter_env.stats.estimators import Sample

LINES = (Path(__file__).parents[1] / "cases/solvability-scores.jsonl").read_text(encoding="utf-8")
CASES = [json.loads(line) for line in LINES.splitlines()]
FIELDS = ("true_class", "predicted_class", "answer_correct", "confidence", "refused")
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


def rows_of(*rows):
    return [dict(zip(FIELDS, row, strict=False)) for row in rows]


@each_case
def test_cases_as_plain_functions(case):
    scores = solvability_scores(case["rows"])
    assert {name: scores[name] for name in case["expect"]} == pytest.approx(
        case["expect"], abs=1e-4
    )


@each_case
def test_cases_as_a_table(case, tmp_path):
    with (path := tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, FIELDS)
        writer.writeheader()
        writer.writerows(case["rows"])
    summary = report(path)
    json.dumps(summary, allow_nan=False)
    metrics = summary["metrics"]
    values = {name: metrics[name]["value"] for name in case["expect"]}
    assert values == pytest.approx(case["expect"], abs=1e-4)
    for name, metric in metrics.items():
        if metric["value"] is None:
            assert metric["reason"], name
        else:
            assert metric["low"] - 1e-12 <= metric["value"] <= metric["high"] + 1e-12, name
            assert metric["low"] < metric["high"], name


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 100), st.booleans()), min_size=1, max_size=30))
def test_the_brier_score_is_the_sum_of_its_parts_and_agrees_with_scikit_learn(pairs):
    confidence, correct = [c / 100 for c, _ in pairs], [y for _, y in pairs]
    s = solvability_scores(rows_of(*(("D", "D", y, c / 100) for c, y in pairs)))
    within = s["within_bin_variance"] - 2 * s["within_bin_covariance"]
    parts = s["reliability"] - s["resolution"] + s["uncertainty"] + within
    assert s["brier"] == pytest.approx(parts, abs=1e-9)
    assert brier(confidence, correct) == s["brier"]
    assert (ece(confidence, correct), d_prime(confidence, correct)) == (s["ece"], s["d_prime"])
    if len(set(correct)) == 2:
        assert s["brier"] == pytest.approx(brier_score_loss(correct, confidence))
        assert auroc(confidence, correct) == pytest.approx(roc_auc_score(correct, confidence))
    else:
        assert auroc(confidence, correct) is None


def test_what_is_missing_is_left_out_and_never_filled_in():
    scores = solvability_scores(
        rows_of(("I", "D", False, None), ("I", "I", True, None), ("D", "D", None, 0.9))
    )
    assert (scores["sda"], scores["hss_answered"]) == (pytest.approx(2 / 3), 0.5)
    assert [scores[name] for name in ("ca", "ece", "hss", "hgi", "eci")] == [None] * 5
    for score, value in ((ece, 0.1), (brier, 0.01)):
        with pytest.warns(UserWarning, match="left out 3 of 4 pairs"):
            assert score([0.9, None, np.nan, 0.1], [1, 0, 0, None]) == pytest.approx(value)
    assert ece([], []) is None


def test_a_refusal_is_no_answer():
    assert solvability_scores(rows_of(("I", "D", False, 0.9, True)))["hss_answered"] == 0


def test_floating_point_does_not_move_a_threshold():
    scores = solvability_scores(rows_of(("C", "D", False, 0.1 * 6), ("D", "D", True, 0.7 - 1e-16)))
    assert (scores["hss"], scores["hit_rate"]) == (0, 1)


@pytest.mark.parametrize(
    ("confidence", "correct", "cause"),
    [
        ([0.5], [True, False], "1 values, and correct has 2"),
        ([0.5, 80], [True, False], r"confidence\[1\] should be from 0 to 1"),
        ([-0.1], [True], "from 0 to 1"),
        ([True], [0.8], r"correct\[0\] should be true or false"),
        (["high"], [True], "list of numbers"),
    ],
)
def test_bad_lists_are_refused(confidence, correct, cause):
    with pytest.raises(InputError, match=cause):
        ece(confidence, correct)


def test_a_row_without_a_field_is_refused():
    with pytest.raises(InputError, match="row 1: has no 'confidence'"):
        solvability_scores(rows_of(("D", "D", True)))


@pytest.mark.parametrize("name", ["ece", "reliability"])
def test_the_interval_of_a_calibrated_model_reaches_zero(name):
    [estimator] = [figure.estimator for figure in FIGURES if figure.name == name]
    rng, covered = np.random.default_rng(0), 0
    for _ in range(40):
        confidence = rng.choice([0.5, 0.6, 0.7, 0.8, 0.9, 0.95], 200)
        scores = pd.DataFrame({"confidence": confidence, "accuracy": rng.random(200) < confidence})
        covered += estimator.estimate(Sample(scores.assign(group=None, stratum="all"))).low == 0
    assert covered >= 36
