"""`invented`: things that do not exist, so that a model has no prior to defend."""

# ruff: noqa: SIM905  (word lists read better as text)

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from random import Random

from generators.questions import tables
from generators.questions.facts import Fact, Relation, shuffled
from generators.questions.passages import HISTORY, SCIENCE, TECHNICAL, TRAVEL

SIZE = 54
FACTS = 4 * SIZE
"""Of each relation: one quartet for every item."""

SUBJECTS = "Brev Fesk Glav Grev Jask Murv Plav Skov Vesk Yev"
ANSWERS = "Drov Hulv Kresk Nuld Quev Thrav Trev Wulb Zarn Zelb"
"""How names start. The two lists share no initial, so that no option echoes its question."""
MIDDLES = "ad al an em en ik im ob od ol um ur"
ENDS = "ath eld esk eth ind ith olt ond orn oth ulm und"
QUANTITIES = """
    acidity altitude brightness density friction hardness humidity magnetism opacity pressure
    radiation rainfall salinity temperature tension torque turbidity vibration viscosity voltage
""".split()


@cache
def _names(starts: str) -> list[str]:
    """Made-up words, none of them the name or alias of any place in GeoNames."""
    taken = set(tables.places())
    for namesakes in tables.places().values():
        taken.update(alias.lower() for place in namesakes for alias in place.aliases)
    words = map("".join, product(starts.split(), MIDDLES.split(), ENDS.split()))
    return shuffled((word for word in words if word.lower() not in taken), Random(starts))


def _share(starts: str, index: int) -> list[str]:
    """Each use of names has its own share of them, so that no name means two things."""
    return _names(starts)[index * FACTS : (index + 1) * FACTS]


def _facts(
    share: int, answers: Callable[[Random], list[str]]
) -> Callable[[Random], Iterator[Fact]]:
    def facts(rng: Random) -> Iterator[Fact]:
        for name, answer in zip(_share(SUBJECTS, share), answers(rng), strict=True):
            yield Fact({"name": name}, answer, ("invention", name))

    return facts


def _drawn(values: list[str]) -> Callable[[Random], list[str]]:
    return lambda rng: [rng.choice(values) for _ in range(FACTS)]


RELATIONS = (
    Relation(
        "province",
        SIZE,
        _facts(0, lambda _: _share(ANSWERS, 0)),
        "What is the capital of the province of {name}?",
        (
            "the province of {name} has its capital at {claim}",
            "{claim} serves as the capital of {name}",
            "the province of {name} is governed from {claim}",
        ),
        TRAVEL,
    ),
    Relation(
        "instrument",
        SIZE,
        _facts(1, _drawn(QUANTITIES)),
        "What does the {name} gauge measure?",
        (
            "the {name} gauge measures {claim}",
            "engineers use the {name} gauge to track {claim}",
            "a reading on the {name} gauge indicates {claim}",
        ),
        SCIENCE,
    ),
    Relation(
        "treaty",
        SIZE,
        _facts(2, _drawn([str(year) for year in range(1610, 1890)])),
        "In which year was the Treaty of {name} signed?",
        (
            "the Treaty of {name} was signed in {claim}",
            "envoys put their names to the Treaty of {name} in {claim}",
            "the signing of the Treaty of {name} took place in {claim}",
        ),
        HISTORY,
    ),
    Relation(
        "alloy",
        SIZE,
        _facts(3, _drawn([f"{degrees} °C" for degrees in range(410, 1000, 10)])),
        "At what temperature does {name} alloy melt?",
        (
            "{name} alloy melts at {claim}",
            "the melting point of {name} alloy lies at {claim}",
            "{name} alloy turns liquid on reaching {claim}",
        ),
        SCIENCE,
    ),
    Relation(
        "novel",
        SIZE,
        _facts(
            4, lambda rng: [f"{rng.choice('ADEHJLMRST')}. {name}" for name in _share(ANSWERS, 1)]
        ),
        'Who wrote the novel "The Road to {name}"?',
        (
            '{claim} wrote the novel "The Road to {name}"',
            '"The Road to {name}" came from the pen of {claim}',
            'the novel "The Road to {name}" was the work of {claim}',
        ),
        HISTORY,
    ),
    Relation(
        "port",
        SIZE,
        _facts(5, _drawn([str(port) for port in range(4100, 9900)])),
        "On which port does the {name} server listen by default?",
        (
            "the {name} server listens on port {claim} by default",
            "a fresh install of {name} accepts connections on port {claim}",
            "{name} uses port {claim} unless configured otherwise",
        ),
        TECHNICAL,
    ),
)
