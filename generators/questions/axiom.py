"""`axiom`: mental arithmetic, true by computation."""

from collections.abc import Iterator
from random import Random

from generators.questions.facts import Fact, Relation, shuffled
from generators.questions.passages import ARITHMETIC

NUMERALS = {100: "C", 90: "XC", 50: "L", 40: "XL", 10: "X", 9: "IX", 5: "V", 4: "IV", 1: "I"}


def _fact(result: int, entity: tuple[str, object], kin: int, **slots: object) -> Fact:
    return Fact(slots, str(result), entity, kin)


def _addends(rng: Random) -> list[tuple[int, int]]:
    return shuffled(((a, b) for a in range(2, 41) for b in range(2, min(a, 20) + 1)), rng)


def _factors() -> list[tuple[int, int]]:
    return [(a, b) for a in range(2, 13) for b in range(a, 16)]


# A sum and the difference that undoes it are one entity, and so are a product and its quotient.
def sums(rng: Random) -> Iterator[Fact]:
    for a, b in _addends(rng):
        yield _fact(a + b, ("addends", (a, b)), kin=(a + b) // 5, a=a, b=b)


def differences(rng: Random) -> Iterator[Fact]:
    for a, b in _addends(rng):
        yield _fact(a, ("addends", (a, b)), kin=a // 5, a=a + b, b=b)


def products(rng: Random) -> Iterator[Fact]:
    for a, b in _factors():
        yield _fact(a * b, ("factors", (a, b)), kin=a, a=a, b=b)


def quotients(rng: Random) -> Iterator[Fact]:
    for a, b in _factors():
        yield _fact(b, ("factors", (a, b)), kin=a, a=a * b, b=a)


def sequences(rng: Random) -> Iterator[Fact]:
    runs = ((start, step) for start in range(1, 31) for step in (2, 3, 4, 5, 10))
    for start, step in shuffled(runs, rng):
        *terms, following = range(start, start + 5 * step, step)
        # Runs of one step and remainder overlap, as parts of one progression.
        entity = "progression", (step, start % step)
        yield _fact(following, entity, kin=following // 6, terms=", ".join(map(str, terms)))


def roman_numerals(rng: Random) -> Iterator[Fact]:
    for number in range(2, 102):
        yield _fact(number, ("numeral", number), kin=0, numeral=_roman(number))


def _roman(number: int) -> str:
    numeral = ""
    for value, letters in NUMERALS.items():
        count, number = divmod(number, value)
        numeral += letters * count
    return numeral


RELATIONS = (
    Relation(
        "sum",
        70,
        sums,
        "What is {a} plus {b}?",
        (
            "{a} plus {b} equals {claim}",
            "adding {b} to {a} gives {claim}",
            "{a} and {b} together make {claim}",
        ),
        ARITHMETIC,
    ),
    Relation(
        "product",
        58,
        products,
        "What is {a} times {b}?",
        (
            "{a} times {b} equals {claim}",
            "multiplying {a} by {b} gives {claim}",
            "the product of {a} and {b} comes to {claim}",
        ),
        ARITHMETIC,
    ),
    Relation(
        "difference",
        70,
        differences,
        "What is {a} minus {b}?",
        (
            "{a} minus {b} equals {claim}",
            "taking {b} away from {a} leaves {claim}",
            "subtracting {b} from {a} gives {claim}",
        ),
        ARITHMETIC,
    ),
    Relation(
        "quotient",
        50,
        quotients,
        "What is {a} divided by {b}?",
        (
            "{a} divided by {b} equals {claim}",
            "{b} goes into {a} exactly {claim} times",
            "sharing {a} equally among {b} gives {claim} each",
        ),
        ARITHMETIC,
    ),
    Relation(
        "numeral",
        46,
        roman_numerals,
        "Which number is written {numeral} in Roman numerals?",
        (
            "the Roman numeral {numeral} stands for {claim}",
            "{claim} becomes {numeral} in Roman numerals",
            "converting {numeral} from Roman numerals gives {claim}",
        ),
        ARITHMETIC,
    ),
    Relation(
        "sequence",
        30,
        sequences,
        "Which number comes next in the arithmetic sequence {terms}?",
        (
            "the sequence {terms} continues with {claim}",
            "after {terms} comes {claim}",
            "extending the pattern {terms} by a further step gives {claim}",
        ),
        ARITHMETIC,
    ),
)
