"""What a probe's reply shows about the model and the server behind it."""

import re
from itertools import zip_longest
from typing import Any

from grounding_meter_env.calls import Reply
from grounding_meter_env.reading.replies import answer_start, is_blank, thinks_apart, written

SENTINEL = -9000  # servers write "impossible" as −9999 or as the lowest float
ROUNDING = 1e-3


def declined(reply: Reply) -> bool:
    return written(reply["choices"][0]).reason in ("refusal", "content filter")


def out_of_room(reply: Reply) -> bool:
    choice = reply["choices"][0]
    wrote = written(choice).status == "read" or (is_blank(choice) and _tokens(reply))
    return choice.get("finish_reason") == "length" and not wrote


def thought(reply: Reply) -> bool:
    choice = reply["choices"][0]
    text = str(_dig(choice, "message", "content"))
    start = answer_start(text)
    return bool(
        start is None
        or len(text[:start].split()) > 2  # more than an empty pair of tags
        or thinks_apart(choice)
        or out_of_room(reply)
        or _dig(reply, "usage", "completion_tokens_details", "reasoning_tokens")
    )


def has_real_logprobs(reply: Reply) -> bool:
    """False also for values taken after sampling (0 and sentinels), and for logits."""
    values = [v for token in _tokens(reply) for v in token if isinstance(v, int | float)]
    return any(SENTINEL < value < 0 for value in values) and max(values) < ROUNDING


def lists_alternatives(reply: Reply) -> bool:
    # Each token's own value comes first, and is usually listed again.
    return any(len(token) > 2 or len(set(map(str, token))) > 1 for token in _tokens(reply))


def has_parallel_arrays(reply: Reply) -> bool:
    return bool(_dig(reply["choices"][0], "logprobs", "token_logprobs"))


def is_transformers_serve(reply: Reply) -> bool:
    """Its ids are bare UUIDs, and it leaves out what others send as null."""
    has_uuid = re.fullmatch(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", str(reply.get("id")))
    named_with_revision = str(reply.get("model")).endswith("@main")
    return named_with_revision or bool(has_uuid and "logprobs" not in reply["choices"][0])


def _tokens(reply: Reply) -> list[list[Any]]:
    """For each token, its own logprob and then those of the candidates."""
    logprobs = _dig(reply["choices"][0], "logprobs")
    if content := _listed(_dig(logprobs, "content")):
        return [[_dig(each, "logprob"), *_values(_dig(each, "top_logprobs"))] for each in content]
    own, tops = (_listed(_dig(logprobs, name)) for name in ("token_logprobs", "top_logprobs"))
    return [[value, *_values(top)] for value, top in zip_longest(own, tops)]


def _values(candidates: Any) -> list[Any]:
    if isinstance(candidates, dict):
        return list(candidates.values())
    return [_dig(candidate, "logprob") for candidate in _listed(candidates)]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _dig(data: Any, *path: str) -> Any:
    for name in path:
        data = data.get(name) if isinstance(data, dict) else None
    return data
