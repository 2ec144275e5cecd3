"""Sets a reply against an answer, by rule."""

from collections import Counter
from collections.abc import Sequence

from grounding_meter_env.protocols.rag.mentions import Mention, mentions
from grounding_meter_env.protocols.rag.short_answers import short_answer
from grounding_meter_env.protocols.rag.words import words_of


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
    """A yes or a no counts only as the reply's first word."""
    return [
        mention
        for mention in mentions(reply, short, question)
        if [word.key for word in mention.words] not in (["yes"], ["no"])
        or mention.start == words_of(reply)[0].start
    ]


def _new_words(text: str, question: str) -> Counter[str]:
    asked = {word.key for word in words_of(question)}
    return Counter(w.key for w in words_of(text) if not w.is_stop and w.key not in asked)
