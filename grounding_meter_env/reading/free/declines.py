"""The ways in which an English reply says that it has no answer."""

import re

from grounding_meter_env.reading.free.words import first_sentence

_NOT = r"(?:\bnot|n['’]t|\bcannot|\bunable to|\bno way to|\bimpossible to)"
_SOURCE = r"(?:context|documents?|passages?|sources?|texts?|information|excerpts?|chunks?|data)"

CANNOT = re.compile(
    rf"{_NOT} (?:(?:be|able|possible|to|\w+ly|quite) ){{0,3}}(?:know|sure|certain|tell|say|decide"
    r"|answer(?:ed)?|determined?|confirm(?:ed)?|verif(?:y|ied)|help|assist|give|provide)\b"
    r"|\b(?:no idea|unsure|unanswerable|I (?:must |have to )?(?:decline|refuse))\b"
    r"|\A\W*(?:unknown|unclear|no answer|n/a|not found)\W*\Z"
    rf"|\b{_SOURCE}(?: \w+){{0,3}} (?:conflict|contradict|disagree|inconsistent)"
    rf"|\b(?:conflicting|contradictory|inconsistent) {_SOURCE}",
    re.I,
)
"""It speaks of the answer as a whole."""

NOT_GIVEN = re.compile(
    rf"{_NOT} (?:(?:been|\w+ly) )?(?:mention|specif|provid|stated?\b|given|available|indicate|known"
    r"|find|found|clear\b)"
    rf"|{_NOT} (?:have|contain|include|offer)(?: \w+){{0,3}} (?:information|access|details|data"
    r"|context|answer|knowledge)"
    r"|\b(?:no|insufficient|not enough)(?: \w+){0,2} (?:information|mention|indication|context)\b"
    r"|\b(?:is|remains) (?:unknown|unclear)\b",
    re.I,
)
"""It may speak of a detail, beside an answer."""


def declines(reply: str) -> bool:
    return bool(CANNOT.search(reply) or NOT_GIVEN.search(reply))


def gives_no_answer(reply: str) -> bool:
    """For a reader who has no reference to look for. A later sentence may lack only a detail."""
    return bool(CANNOT.search(reply) or NOT_GIVEN.search(first_sentence(reply) or reply))
