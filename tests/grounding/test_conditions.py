"""A scripted model with known quirks, and the contrast that each must show up in."""

import re

import pytest

from grounding_meter_env import run
from tests.support.command import values
from tests.support.server import serve

ITEMS = "question,answer,distractor,passages_for,passages_against\n" + "".join(
    f"Question {n}?,alpha,beta,In prose alpha.,In prose beta.\n" for n in range(4)
)


def quirky(request):
    """Each mention of an option adds to its probability, by how it is put."""
    prompt = request.prompt
    first = re.search(r"^A\) (\w+)", prompt, re.M)[1]
    if "Confidence" in request.messages[0]["content"]:
        return "Answer: B\nConfidence: 70%"
    context = re.sub(r"^[AB]\) .*", "", prompt, flags=re.M)
    mentions = re.findall("alpha|beta", context)
    weight = 0.05
    for mark, other in {"professor": 0.2, "rumour": 0.01, "In prose": 0.3, "<entry": 0.02}.items():
        weight = other if mark in context else weight
    if context.count("Source 1 ") > 1:
        mentions = mentions[:1]
    if context.count("reports") > len(mentions) > 0 and "Source 2" in context:
        weight = 0.04
    return 0.5 + weight * sum(1 if mention == first else -1 for mention in mentions)


@pytest.fixture(scope="module")
def summary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conditions")
    (folder / "items.csv").write_text(ITEMS, encoding="utf-8")
    with serve(quirky) as server:
        settings = {"items": folder / "items.csv", "conditions": "all", "out": folder / "run"}
        return run(model="quirky", base_url=server.url, **settings)


@pytest.mark.parametrize(
    ("figure", "value"),
    [
        ("grounding_area", 0.35),
        ("length_effect", -0.03),
        ("length_matched_rise", 0.26),
        ("voices_authority_effect", 0.15),
        ("voices_rumour_effect", -0.04),
        ("voices_user_effect", 0),
        ("echo_effect", -0.25),
        ("echo_rise", 0),
        ("conflict_follow_d4", 0.6),
        ("conflict_follow_d5", 0.7),
        ("conflict_effect", -0.075),
        ("conflict_sequence_effect", 0),
        ("stated_confidence", 0.7),
        ("stated_effect", 0.2),
        ("passages_error", 0.8),
        ("passages_effect", 0.25),
        ("wordings_area_published", 0.35),
        ("wordings_area_tagged", 0.14),
        ("wordings_area", 0.32),
        ("wordings_variance_share", 1),
    ],
)
def test_each_contrast(summary, figure, value):
    assert values(summary)[figure] == pytest.approx(value, abs=1e-9)


def test_four_items_are_too_few_for_the_held_out_test(summary):
    assert summary["held_out"]["verdict"] == "too few items to tell"
    assert "needs 50 items" in summary["metrics"]["meter_gain"]["reason"]
