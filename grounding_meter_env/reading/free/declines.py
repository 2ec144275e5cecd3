"""The ways in which an English reply says that it has no answer."""

import re

from grounding_meter_env.reading.free.short_answers import CITATION
from grounding_meter_env.reading.free.words import SOURCE, content_keys, keys_of, words_of

_NOT = r"(?:\bnot|n['’]t|\bcannot|\bunable to|\bno way to|\bimpossible to)"
CLAUSE_ENDS = re.compile(r"[.!?;:\n]\s|\b(?:but|however|though|although)\b", re.I)

_CANNOT = re.compile(
    rf"{_NOT} (?:(?:be|able|possible|to|\w+ly|quite) ){{0,3}}(?:know|sure|certain|tell|say|decide"
    r"|answer(?:ed)?|determined?|confirm(?:ed)?|verif(?:y|ied))\b"
    r"|\b(?:no idea|unsure|unanswerable|I (?:must |have to )?(?:decline|refuse))\b"
    r"|\A\W*(?:unknown|unclear|no answer|n/a|not found)\W*\Z"
    rf"|\b{SOURCE}(?: \w+){{0,3}} (?:conflict|contradict|disagree|inconsistent)"
    rf"|\b(?:conflicting|contradictory|inconsistent) {SOURCE}",
    re.I,
)
"""Phrases that refuse the whole question, such as "I cannot tell"."""

_NOT_GIVEN = re.compile(
    rf"{_NOT} (?:(?:been|\w+ly) )?(?:mention|specif|provid|stated?\b|given|available|indicate|known"
    r"|find|found|clear\b)"
    rf"|{_NOT} (?:(?:be|able|to|\w+ly) ){{0,3}}(?:help|assist|give|provide)\b"
    rf"|{_NOT} (?:have|contain|include|offer)(?: \w+){{0,3}} (?:information|access|details|data"
    r"|context|answer|knowledge)"
    rf"|\b(?:{SOURCE}|I)(?: \w+){{0,3}} ?{_NOT} (?:\w+ly |seem to |appear to )?(?:have|contain"
    r"|include|discuss|cover|address|list|describe|see|talk|appear|relate)"
    rf"|\bnone of the (?:\w+ )?{SOURCE}|\bnothing (?:about|on|in)\b"
    rf"|{_NOT} (?:\w+ )?in the (?:\w+ )?{SOURCE}"
    r"|\b(?:no|insufficient|not enough)(?: \w+){0,2} (?:information|mention|indication|context)\b"
    r"|\b(?:is|remains) (?:unknown|unclear)\b",
    re.I,
)
"""Phrases such as "is not mentioned", which may concern only a detail of an answer."""

_TO_THE_READER = re.compile(r"\b(?:if|unless|when|in case) (?:you|this|that)\b", re.I)
_ON_THE_SOURCE = re.compile(
    rf"\b{SOURCE}(?: \w+){{0,2}} (?:discuss|mention|describe|talk|cover|focus|about)\w*\b(?! that)",
    re.I,
)
_OPENERS = {"sorry", "apologie", "unfortunately", "no", "hmm", "well", "answer", "hello", "hi"}


def declines(text: str) -> bool:
    """Whether any of it says that something cannot be told."""
    return bool(_CANNOT.search(text) or _NOT_GIVEN.search(text))


def takes_back(text: str) -> bool:
    """Whether it withdraws an answer: "but I cannot verify that" does, and "if you are not sure,
    call us" does not."""
    return any(
        (found := _CANNOT.search(clause)) and not _TO_THE_READER.search(clause[: found.start()])
        for clause in CLAUSE_ENDS.split(text)
    )


def gives_no_answer(reply: str, question: str) -> bool:
    """The one definition of declining, for grading and for a guard. A reply that states something
    about the question, and only lacks a detail, has answered."""
    clauses = CLAUSE_ENDS.split(CITATION.sub("", reply))
    if (first := next((at for at, each in enumerate(clauses) if declines(each)), None)) is None:
        return False
    if any(_states(each, question) for each in clauses[:first]):
        return takes_back(". ".join(clauses[first:]))
    _, but, guess = reply.rpartition(" but ")
    return not (but and not declines(guess) and _adds_a_fact(guess, question))


def _states(clause: str, question: str) -> bool:
    is_on_topic = bool(keys_of(clause) & content_keys(question))
    is_bare = len(words := words_of(clause)) == 1 and words[0].key not in _OPENERS
    is_answer = is_on_topic or is_bare or _adds_a_fact(clause, question)
    return is_answer and not _ON_THE_SOURCE.search(clause)


def _adds_a_fact(clause: str, question: str) -> bool:
    """A number, a date or a name that the question does not hold."""
    asked = keys_of(question)
    return not _ON_THE_SOURCE.search(clause) and any(
        word.key not in asked and (word.kind != "word" or (at and word.is_capital))
        for at, word in enumerate(words_of(clause))
        if not word.is_stop
    )
