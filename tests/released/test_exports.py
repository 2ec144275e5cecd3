"""The exports that have no command, with their arguments by position and by name."""

import math

import pytest

import grounding_meter_env
from grounding_meter_env import (
    InputError,
    MeterError,
    read_answer,
    read_logprobs,
    report,
    solvability_scores,
)
from tests.released.pinning import CLASSES, assert_as_released, released
from tests.support.server import completion


def test_every_name_is_still_exported():
    names = grounding_meter_env.__all__
    assert set(released("exports", "__all__", names)) <= set(names)


def test_bad_input_is_caught_by_each_of_its_classes(tmp_path):
    for caught in (InputError, MeterError, ValueError):
        with pytest.raises(caught):
            report(tmp_path / "absent")


@pytest.mark.filterwarnings("ignore:.*left out")
@pytest.mark.parametrize("name", ["ece", "brier", "d_prime", "auroc"])
def test_a_calibration_score(name):
    score = getattr(grounding_meter_env, name)
    confidence, correct = [0.95, 0.85, 0.65, 0.55, 0.75, None, math.nan], [1, True, 0, 1, 0, 1, 0]
    value = score(confidence, correct)
    assert value == score(confidence=iter(confidence), correct=iter(correct))
    assert value == pytest.approx(released("exports", name, value))
    assert score([], []) is None


def test_solvability_scores():
    rows = [
        {
            "true_class": CLASSES[n % 4],
            "predicted_class": CLASSES[n % 3],
            "answer_correct": n % 12 < 3,
            "confidence": 40 + 2 * n,
            "refused": n % 3 > 0,
        }
        for n in range(24)
    ]
    assert solvability_scores(rows=rows) == solvability_scores(rows)
    assert_as_released("exports", "solvability_scores", solvability_scores(rows))


def test_read_answer():
    options = ["Lyon", "Paris"]
    assert read_answer("It is Paris.", options) == "B"
    assert read_answer("Yes, I'm sure.", options, "A") == "A"
    assert read_answer(text="Yes, I'm sure.", options=options, previous="B") == "B"
    assert read_answer("Either A or B.", options) is None


REPLIES = {
    "read": completion(0.8, {"top_logprobs": 2, "temperature": 0, "logprobs": 1, "messages": []}),
    "bounded": completion(
        (0.9, 0.01, 0.09), {"top_logprobs": 2, "temperature": 0, "logprobs": 1, "messages": []}
    ),
    "unreadable": completion("Hello", {"messages": []}),
    "failed": {"error": {"message": "overloaded"}},
}


@pytest.mark.parametrize("status", REPLIES)
def test_read_logprobs(status):
    reading = read_logprobs(reply=REPLIES[status])
    assert reading.status == status
    assert bool(reading.reason) or reading.p_a is not None
    numbers = {name: getattr(reading, name) for name in ("p_a", "low", "high")}
    assert_as_released("exports", f"read_logprobs {status}", numbers)
