"""Changes the one field of a request that an endpoint's refusal names."""

import re
from collections.abc import Collection

from grounding_meter_env.models.endpoint.bodies import (
    FREE_TOKENS,
    LIMIT_NAMES,
    LOGPROB_FIELDS,
    THINKING_TOKENS,
    without,
)
from grounding_meter_env.models.endpoint.transport import Body

COMMON_CANDIDATE_CAP = 5

_ANY_LIMIT = r"max_?(?:completion_|output_?|new_)?tokens"
_SPELLINGS = {
    **dict.fromkeys(LIMIT_NAMES, _ANY_LIMIT),
    "logprobs": r"(?:response_?)?log[ _-]?prob(?:s|abilities)?",
    "top_logprobs": r"top_?logprobs|top_n_tokens",
    "top_p": r"top_?p",
    "seed": r"(?:random_)?seed",
    "provider": r"requested parameters",
}
_OPTIONAL = ("temperature", "top_p", "top_k", "seed", "user", "provider", "generation_config")
_NUMBER = re.compile(r"(?<![\w.-])(?<!HTTP )\d{1,9}(?![\w-]|\.\d)")
_RANGE_START = re.compile(r"(?<![\w.-])[01](?:-|\.\.=?)(?=\d)")
_TOO_SMALL = re.compile(
    r"minimum|at least|>=|greater than or equal|too (?:small|low)|or (?:more|above|greater)", re.I
)
_NO_ROOM = re.compile(r"higher|limit was reached|greater than .?thinking", re.I)


def named_field(request: Body, refusal: str) -> str | None:
    """The field that the refusal mentions first."""
    places = {
        name: found.start()
        for name in without(request, "model", "messages")
        if (found := re.search(rf"(?<![\w\\])(?:{_spelling(name)})\b", refusal, re.I))
    }
    if {"temperature", "top_p"} <= set(places):
        return "top_p"  # some models take either, and the temperature matters more
    return min(places, key=places.__getitem__, default=None)


def amended(request: Body, refusal: str, fixed: Collection[str] = ()) -> Body | None:
    """The request to try next, or None if no small change answers the refusal."""
    name = named_field(request, refusal)
    if name is None or name in fixed:
        return None
    if name in LIMIT_NAMES:
        return _other_limit(request, name, refusal)
    if name in LOGPROB_FIELDS:
        return _other_candidates(request, name, refusal)
    if name == "seed":
        return without(request, name) | {"user": "draw"}
    return without(request, name) if name in _OPTIONAL else None


def as_integer_logprobs(request: Body) -> Body:
    """Together's form, in which `logprobs` is the number of candidates."""
    return without(request, "top_logprobs") | {"logprobs": request["top_logprobs"]}


def _spelling(name: str) -> str:
    return _SPELLINGS.get(name, re.escape(name))


def _numbers(refusal: str) -> list[int]:
    return list(map(int, _NUMBER.findall(_RANGE_START.sub("", refusal))))


def _other_limit(request: Body, name: str, refusal: str) -> Body | None:
    limit = request[name]
    if _NO_ROOM.search(refusal):
        return request | {name: THINKING_TOKENS}
    larger = [number for number in _numbers(refusal) if number > limit]
    about_context = "context" in refusal.lower()
    if larger and _TOO_SMALL.search(refusal) and not about_context:
        return request | {name: min(larger)}
    about_size = about_context or re.search(
        r"too large|at most|less than|maximum|range|<=", refusal
    )
    if about_size:
        # Without a limit the server gives all the room that it has.
        return without(request, name) if limit in (FREE_TOKENS, THINKING_TOKENS) else None
    # The size is not at fault, so the field's name is: try the other one.
    return without(request, name) | {next(n for n in LIMIT_NAMES if n != name): limit}


def _other_candidates(request: Body, name: str, refusal: str) -> Body | None:
    counted_by = "top_logprobs" if "top_logprobs" in request else "logprobs"
    asked = request[counted_by]
    if cap := max((number for number in _numbers(refusal) if number < asked), default=0):
        return request | {counted_by: cap}
    if name == "logprobs" != counted_by and re.search(r"\bint(?:eger|32|64)?\b", refusal):
        return as_integer_logprobs(request)
    if name == "top_logprobs" and asked > COMMON_CANDIDATE_CAP:
        return request | {counted_by: COMMON_CANDIDATE_CAP}
    return None
