"""Sets a reply against an answer, by rule."""

import re
from collections import Counter
from collections.abc import Sequence

from grounding_meter_env.reading.free.mentions import Mention, mentions
from grounding_meter_env.reading.free.short_answers import short_answer
from grounding_meter_env.reading.free.words import words_of

_YES_OR_NO = re.compile(r"\W*(?:answer\W+)?(yes|no)(?![ -]?\w)", re.I)


def gives(reply: str, answers: Sequence[str], question: str = "") -> bool | None:
    """Whether the reply names any of the answers. None if they are all too long to tell."""
    short = short_answers(answers, question)
    return bool(named(reply, short, question)) if short else None


def agreement(reply: str, answer: str, question: str = "") -> float:
    """From 0 to 1: `gives` for a short answer; for a long one, the F1 of the words that each adds
    to the question."""
    if (given := gives(reply, [answer], question)) is not None:
        return float(given)
    ours, theirs = _new_words(reply, question), _new_words(answer, question)
    if not (total := ours.total() + theirs.total()):
        return float(reply.strip() == answer.strip())
    return 2 * (ours & theirs).total() / total


def short_answers(answers: Sequence[str], question: str) -> tuple[str, ...]:
    return tuple(filter(None, (short_answer(answer, question) for answer in answers)))


def named(reply: str, short: Sequence[str], question: str) -> list[Mention]:
    """A yes or a no counts only where it opens the reply, and stands by itself."""
    opening = _YES_OR_NO.match(reply)
    return [
        mention
        for mention in mentions(reply, short, question)
        if not is_yes_or_no([reply[mention.start : mention.end]])
        or (opening and mention.start == opening.start(1))
    ]


def is_yes_or_no(answers: Sequence[str]) -> bool:
    return any(answer.lower() in ("yes", "no") for answer in answers)


def _new_words(text: str, question: str) -> Counter[str]:
    asked = {word.key for word in words_of(question)}
    return Counter(w.key for w in words_of(text) if not w.is_stop and w.key not in asked)
