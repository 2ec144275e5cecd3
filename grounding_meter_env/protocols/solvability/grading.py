"""Grades a numeric answer exactly: one value, equal to the reference once units are converted."""

import re
import unicodedata
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

from grounding_meter_env.protocols.solvability.units import MONEY, Unit, unit_at

_MULTIPLES = {"k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_NUMBER = re.compile(
    r"(?<![\w.^])(?P<minus>-)?(?:(?:us)?(?P<currency>[$€£]|usd|eur|gbp) ?)?(?P<late_minus>-)?"
    r"(?:(?P<grouped>[1-9]\d{0,2}(?:[, ]\d{3}){1,9}(?!\d)(?:\.\d{1,30})?)"
    r"|(?P<plain>\d{1,30}/[1-9]\d{0,29}|\d{1,30},\d\d?(?![\d,])"
    r"|(?:\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})(?:e[-+]?\d\d?)?))(?!\d)"
    r"(?:(?P<multiple>k| thousand| million| billion)\b)?"
)
_REFERENCE_UNIT = re.compile(r"(?: ?(?:[%$€£/°]|[^\W\d]+[23]?\b)){0,3}\.?")
_QUALIFIER = re.compile(r"(?:\b(?:not|than|over|under|above|below|up to)|n't|[<>]) ?$")
_ARITHMETIC = re.compile(r"\d[^\d,;]{0,20}(?:[×*+÷]| [-x/] )[ ($€£]*\d")
_ASIDE = re.compile(r"\([^()]*\)")
_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_NOT_NOUNS = re.compile(r"(?:a|after|and|at|each|for|from|in|is|of|on|over|per|to|total|units?)\b")


@dataclass(frozen=True)
class Amount:
    value: Fraction
    unit: Unit | None
    before: str
    after: str
    """The text on each side, as far as the next number."""

    @property
    def nouns(self) -> set[str]:
        """The words that name what is counted; none for a bare number."""
        phrase = re.match(r"[ -]?([^\W\d][\w /]*)", self.after)
        if not phrase or _NOT_NOUNS.match(phrase[1]):
            return set()
        return _stems(" ".join(phrase[1].split()[:3]))


def is_numeric(reference: str | None) -> bool:
    """Whether it is a number and at most a unit. Anything else is prose, which needs a judge."""
    text = _normal(reference or "")
    match = _NUMBER.match(text)
    return bool(match and _REFERENCE_UNIT.fullmatch(text, match.end()))


def matches(answer: str, reference: str, question: str = "") -> bool:
    """Every amount that could be the answer must be right, so a list or a bound earns nothing.

    Working, and amounts of another kind ("480 mg over 4 days"), are passed over.
    """
    [wanted] = _amounts(_normal(reference))
    offered = [
        (value, bool(_QUALIFIER.search(amount.before)))
        for amount in _amounts(_without_working(_normal(answer)))
        if (value := _converted(amount, wanted, question)) is not None
    ]
    return set(offered) == {(wanted.value, False)}


def _without_working(text: str) -> str:
    text = _ASIDE.sub(lambda aside: "" if _ARITHMETIC.search(aside[0]) else aside[0], text)
    return " = ".join(side for side in text.split("=") if not _ARITHMETIC.search(side))


def _converted(amount: Amount, wanted: Amount, question: str) -> Fraction | None:
    """Its value in the reference's unit; None if it is an amount of something else."""
    ours, theirs = amount.unit, wanted.unit
    if ours and theirs:
        # "$700 a month" may be written "$700/month", and is the same sum.
        same_rate = ours.per == theirs.per or (ours.kind in MONEY and not theirs.per)
        if ours.kind != theirs.kind or not same_rate:
            return None
        if ours.per != theirs.per:
            return amount.value
        return amount.value * ours.size / theirs.size
    if not theirs and not wanted.nouns:
        return amount.value
    if ours:
        return None
    fitting = wanted.nouns | (set() if theirs else _stems(question.lower()))
    return amount.value if not amount.nouns or amount.nouns & fitting else None


def _amounts(text: str) -> list[Amount]:
    if not re.search(r"\d", text):
        for value, word in enumerate(_SMALL_NUMBERS.split()):
            text = re.sub(rf"(?<!-)\b{word}\b(?! hundred|-)", str(value), text)
    between = _NUMBER.sub("\n", text).split("\n")
    amounts: list[Amount] = []
    for match, (before, after) in zip(_NUMBER.finditer(text), pairwise(between), strict=True):
        amount = Amount(_value(match), unit_at(after, match["currency"]), before, after)
        if amounts and (whole := _joined(amounts[-1], amount)):
            amounts[-1] = whole
        else:
            amounts.append(amount)
    return amounts


def _joined(first: Amount, second: Amount) -> Amount | None:
    """One amount from two, as in "10 hours and 45 minutes"."""
    large, small = first.unit, second.unit
    if not (large and small and re.fullmatch(r" ?\w+(?:,| and)? ", first.after)):
        return None
    if large.kind != small.kind or second.value * small.size >= large.size:
        return None
    value = first.value * large.size / small.size + second.value
    return replace(second, value=value, before=first.before)


def _value(match: re.Match[str]) -> Fraction:
    digits = re.sub("[, ]", "", match["grouped"] or "") or match["plain"].replace(",", ".")
    sign = -1 if match["minus"] or match["late_minus"] else 1
    return sign * Fraction(digits) * _MULTIPLES.get((match["multiple"] or "").strip(), 1)


def _normal(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-").replace("’", "'")
    text = re.sub(r"\\[,;! ]", " ", text).replace("\\times", "×").replace("≈", "=")
    return " ".join(text.split())


def _stems(text: str) -> set[str]:
    words = re.findall(r"[^\W\d]+", text)
    return {word.removesuffix("s") for word in words if not _NOT_NOUNS.match(word)}
