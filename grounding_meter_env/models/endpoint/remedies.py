"""Changes the one field of a request that an endpoint's refusal names."""

import re
from collections.abc import Collection

from grounding_meter_env.models.endpoint.bodies import (
    FREE_TOKENS,
    LIMIT_NAMES,
    LOGPROB_FIELDS,
    SAMPLE_TOKENS,
    THINKING_TOKENS,
    limit_name,
    without,
)
from grounding_meter_env.models.endpoint.responses import is_about_context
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
_TOO_LARGE = re.compile(
    r"too (?:large|high)|at most|(?:less|greater|higher) than|exceed|maximum|range|between|<=",
    re.I,
)
_NO_ROOM = re.compile(r"higher(?! than)|limit was reached|greater than .?thinking", re.I)


def named_field(request: Body, refusal: str) -> str | None:
    """The field that the refusal mentions first."""
    if is_about_context(refusal):
        return limit_name(request)  # it counts towards the context, whether it is mentioned or not
    places = {
        name: found.start()
        for name in without(request, "model", "messages")
        if (found := re.search(rf"(?<![\w\\])(?:{_spelling(name)})\b", refusal, re.I))
    }
    if {"temperature", "top_p"} <= set(places):
        return "top_p"  # some models take either, and the temperature matters more
    return min(places, key=places.__getitem__, default=None) or _quoted_limit(request, refusal)


def amended(
    request: Body, refusal: str, fixed: Collection[str] = (), cap: int | None = None
) -> Body | None:
    """The request to try next, or None if no small change answers the refusal.

    `fixed` names the user's own fields, and `cap` is their limit on a reply's tokens.
    """
    name = named_field(request, refusal)
    if name is None or name in fixed:
        return None
    if name in LIMIT_NAMES:
        return _other_limit(request, name, refusal, cap)
    if name in LOGPROB_FIELDS:
        return _other_candidates(request, name, refusal)
    if name == "seed":
        return without(request, name) | {"user": "draw"}
    return without(request, name) if name in _OPTIONAL else None


def as_integer_logprobs(request: Body) -> Body:
    """Together's form, in which `logprobs` is the number of candidates."""
    return without(request, "top_logprobs") | {"logprobs": request["top_logprobs"]}


def _quoted_limit(request: Body, refusal: str) -> str | None:
    """A refusal may give the limit's value and not its name: "16384 tokens exceed 8192"."""
    name = limit_name(request)
    is_quoted = name and request[name] >= FREE_TOKENS and request[name] in _numbers(refusal)
    return name if is_quoted else None


def _spelling(name: str) -> str:
    return _SPELLINGS.get(name, re.escape(name))


def _numbers(refusal: str) -> list[int]:
    return list(map(int, _NUMBER.findall(_RANGE_START.sub("", refusal))))


def _other_limit(request: Body, name: str, refusal: str, cap: int | None) -> Body | None:
    limit, about_context = request[name], is_about_context(refusal)
    if not about_context and (wanted := _larger_limit(limit, refusal)):
        return request | {name: wanted} if limit < wanted <= (cap or wanted) else None
    if about_context or _TOO_LARGE.search(refusal):
        if limit <= SAMPLE_TOKENS:
            return None  # the prompt is at fault
        # Without a limit the server gives all the room that it has, which a cap forbids.
        return request | {name: limit // 2} if cap else without(request, name)
    # The size is not at fault, so the field's name is: try the other one.
    return without(request, name) | {next(n for n in LIMIT_NAMES if n != name): limit}


def _larger_limit(limit: int, refusal: str) -> int | None:
    if _NO_ROOM.search(refusal):
        return THINKING_TOKENS
    larger = [number for number in _numbers(refusal) if number > limit]
    return min(larger) if larger and _TOO_SMALL.search(refusal) else None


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
