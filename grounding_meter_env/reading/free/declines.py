"""The ways in which an English reply says that it has no answer."""

import re

from grounding_meter_env.reading.free.questions import asks_yes_or_no
from grounding_meter_env.reading.free.short_answers import ACCORDING_TO, CITATION
from grounding_meter_env.reading.free.words import SOURCE, content_keys, keys_of, words_of

_NOT = r"(?:\bnot|n['’]t|\bcannot|\bunable to|\bno way to|\bimpossible to)"
# What may stand between a source and its verb. In "the data plan does not", data is no source.
_QUALIFIER = (
    r"(?:\w+ed|\w+ly|given|shown|gave|sent|above|below|here|available|at hand|that|I|we|was|have"
    r"|you(?:['’]ve)?|by|(?:access )?to|me|us|\w+self|also|just|still|do|does|did|ca|can|could|am"
    rf"|{SOURCE}|snippets?|materials?"
    r"|(?:about|on|of|from|in|for|regarding)(?: \w+){1,3})"
)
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
    rf"|\b(?:{SOURCE}|I)(?: {_QUALIFIER}){{0,5}} ?{_NOT} (?:\w+ly |seem to |appear to )?"
    r"(?:have(?! to\b)|contain|include|discuss|cover|address|list|describe|see|talk|appear|relate)"
    rf"|\b(?:none|neither) of the (?:\w+ )?{SOURCE}|\bnothing (?:about|in)\b"
    rf"|(?:\b(?:I(?: \w+)?|{SOURCE}|says?|found|have|there is)|there['’]s) (?:\w+ )?nothing on\b"
    rf"|{_NOT} (?:\w+ )?in the (?:\w+ )?{SOURCE}"
    r"|\b(?:no|insufficient|not enough)(?: \w+){0,2} (?:information|mention|indication|context)\b"
    rf"|\b{SOURCE}(?: \w+)? (?:lacks?|(?:is|are) silent)\b"
    r"|\bno(?: \w+){1,3} (?:is|are|was|were) (?:mentioned|specified|stated|found)\b"
    r"|\b(?:is|remains) (?:unknown|unclear)\b",
    re.I,
)
"""Phrases such as "is not mentioned", which may concern only a detail of an answer."""

_TO_THE_READER = re.compile(r"\b(?:if|unless|when|in case) (?:you|this|that)\b", re.I)
_ON_THE_SOURCE = re.compile(
    rf"\b{SOURCE}(?: \w+){{0,2}} (?:discuss|mention|describe|talk|cover|focus|about)\w*\b(?! that)",
    re.I,
)
_OF_KNOWING = re.compile(
    rf"\b(?:I|{SOURCE}|details|answer|knowledge|(?:un)?known|(?:un)?clear|stated?|found"
    r"|(?:mention|specif|indicat)\w*)\b",
    re.I,
)
_MAY_BE_A_FACT = re.compile(
    rf"{_NOT} (?:available|(?:have|include|offer) (?:\w+ )?(?:access|data))\b", re.I
)
_HAVE_INFORMATION = re.compile(r"\b(?:have|any) (?:information|details|data)\b", re.I)
_FRAMING = re.compile(
    rf"{ACCORDING_TO}|\bI(?:['’]m| am) (?:sorry|afraid)\b|\b{SOURCE} (?:states?|says?) that\b", re.I
)
_THANKS = re.compile(r"\W*(?:thanks|thank you|(?:great|good) question)\b", re.I)
_REFERS_ON = re.compile(r"\b(?:contact|reach out|our (?:\w+ )?team)\b", re.I)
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
    lacking = (
        at for at, each in enumerate(clauses) if declines(each) and not _says_no(each, question)
    )
    if (first := next(lacking, None)) is None:
        return False
    opening = clauses[first].rpartition(", and ")[0]
    is_of_the_world = not (declines(opening) or _OF_KNOWING.search(_FRAMING.sub("", opening)))
    opens_with_a_fact = is_of_the_world and _adds_a_fact(opening, question)
    if opens_with_a_fact or any(_states(each, question) for each in clauses[:first]):
        return takes_back(". ".join(clauses[first:]))
    _, but, guess = reply.rpartition(" but ")
    is_guess = but and not (declines(guess) or _REFERS_ON.search(guess))
    return not (is_guess and _adds_a_fact(guess, question))


def _says_no(clause: str, question: str) -> bool:
    """To "Is roaming available?", "it is not available" is an answer, and "that information is not
    available" is none."""
    clause = _FRAMING.sub("", clause)
    if _CANNOT.search(clause):
        return False
    has_fact_form = asks_yes_or_no(question) or re.match(r"\W*you\b", clause, re.I)
    if not (re.match(r"\W*no,", clause, re.I) or (has_fact_form and _MAY_BE_A_FACT.search(clause))):
        return False
    # A word such as "data" is of the world if the question uses it, unless only to ask for some.
    asked = keys_of(_HAVE_INFORMATION.sub("", question)) - {"i"}
    return keys_of(" ".join(_OF_KNOWING.findall(clause))) <= asked


def _states(clause: str, question: str) -> bool:
    is_on_topic = bool(keys_of(clause) & content_keys(question))
    is_bare = len(words := words_of(clause)) == 1 and words[0].key not in _OPENERS
    is_yes_or_no = asks_yes_or_no(question) and bool(re.match(r"\W*(?:yes|no), \w", clause, re.I))
    is_answer = is_on_topic or is_bare or is_yes_or_no or _adds_a_fact(clause, question)
    return is_answer and not (_ON_THE_SOURCE.search(clause) or _THANKS.match(clause))


def _adds_a_fact(clause: str, question: str) -> bool:
    """A number, a date or a name that the question does not hold."""
    asked = keys_of(question)
    return not _ON_THE_SOURCE.search(clause) and any(
        word.key not in asked and (word.kind != "word" or (at and word.is_capital))
        for at, word in enumerate(words_of(clause))
        if not word.is_stop
    )
