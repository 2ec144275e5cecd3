"""Whole runs against servers that put the answer or the candidates where they do not belong."""

import pytest

from grounding_meter_env import InputError, run
from tests.support.server import Raw, serve

TOOL = {"id": "1", "type": "function", "function": {"name": "search", "arguments": "{}"}}


def always(message, chosen="B", listed=("B", "A")):
    top = [{"token": t, "logprob": v} for t, v in zip(listed, (-0.2, -1.8), strict=True)]
    logprobs = {"content": [{"token": chosen, "logprob": -0.2, "top_logprobs": top}]}
    choice = {"message": message, "finish_reason": "stop", "logprobs": logprobs}
    return lambda request: Raw(200, {"choices": [choice]})


@pytest.fixture
def measure(tmp_path):
    def against(server):
        return run(model="m", base_url=server.url, n=1, samples=2, out=tmp_path / "run")

    return against


def test_candidates_without_text_give_bounds_and_a_warning(measure):
    with serve(always({"content": "B"}, listed=("", ""))) as server:
        summary = measure(server)
    assert summary["cells"]["bounded"] == 26
    assert "bounds and not points" in str(summary["warnings"])


def test_token_ids_in_place_of_text_lead_to_sampling(measure):
    ids = ("token_id:33", "token_id:32")
    with serve(always({"content": "B"}, ids[0], ids)) as server:
        summary = measure(server)
    assert summary["cells"]["read"] == 26
    assert "logprobs" not in server.requests[-1].body


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_an_answer_filed_as_reasoning_is_read(measure, field):
    with serve(always({"content": None, field: "B"})) as server:
        summary = measure(server)
    assert summary["cells"]["read"] == 26
    assert "think" not in str(summary["warnings"]).lower()


@pytest.mark.parametrize(
    "message",
    [
        {"content": None, "tool_calls": [TOOL]},
        {"content": "Let me look that up.", "function_call": TOOL["function"]},
        {"content": '<tool_call>{"name": "search", "arguments": {"query": "A"}}</tool_call>'},
    ],
)
def test_a_model_that_only_calls_tools_stops_at_the_probe(measure, message):
    with serve(always(message)) as server, pytest.raises(InputError, match="calls a tool"):
        measure(server)
    assert len(server.requests) <= 4
