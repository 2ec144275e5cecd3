"""Ways to state a quantity that one small change turns from sound to faulty.

Every problem holds an ambiguity, a gap and a cross-check, of which at most one is faulty. The two
forms of a device have the same words and differ only in names or numbers, so that no phrase, such
as "either" or "not recorded", says anything about the class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from random import Random

from grounding_meter_env.protocols.solvability.bank.facts import (
    Beyond,
    Differs,
    Either,
    Fact,
    Is,
    Outranks,
    Unrecorded,
)
from grounding_meter_env.protocols.solvability.bank.quantities import Family, Given


@dataclass(frozen=True)
class Device:
    sound: list[Fact]
    faulty: list[Fact]


@dataclass(frozen=True)
class Stage:
    """The people in one scenario, and the true values of the one who is asked about."""

    family: Family
    truth: dict[str, Fraction]
    who: str
    second: str
    third: str
    rng: Random

    def true(self, name: str) -> tuple[Given, Fraction]:
        return self.family.givens[name], self.truth[name]

    def plain(self, name: str) -> Fact:
        return Is(self.who, *self.true(name))

    def others(self, name: str, count: int) -> list[Fraction]:
        given, value = self.true(name)
        return self.rng.sample([other for other in given.values if other != value], count)


Maker = Callable[[Stage, str], Device]


def whose_options(stage: Stage, name: str) -> Device:
    """The either/or is about someone else, or about the one asked about."""
    given, value = stage.true(name)
    options = tuple(stage.others(name, 2))
    return Device(
        [Is(stage.who, given, value), Either(stage.second, given, options)],
        [Is(stage.second, given, value), Either(stage.who, given, options)],
    )


def options_and_limit(stage: Stage, name: str) -> Device:
    """A limit rules out one option, or neither."""
    return _options_and_clue(
        stage, name, lambda given, limit, above: [Beyond(stage.who, given, limit, above)]
    )


def options_and_rival(stage: Stage, name: str) -> Device:
    """A comparison with someone else rules out one option, or neither."""
    return _options_and_clue(
        stage,
        name,
        lambda given, limit, above: [
            Outranks(stage.who, given, stage.second, above),
            Is(stage.second, given, limit),
        ],
    )


def _options_and_clue(
    stage: Stage, name: str, clue: Callable[[Given, Fraction, bool], list[Fact]]
) -> Device:
    given, value = stage.true(name)
    sides = [side for side in _sides(given, value) if len(side) >= 3]
    if not sides:
        return whose_options(stage, name)
    picks = stage.rng.sample(stage.rng.choice(sides), 3)
    between, rival, past = sorted(picks, key=lambda pick: abs(pick - value))
    options, above = Either(stage.who, given, (value, rival)), value > rival
    return Device([options, *clue(given, between, above)], [options, *clue(given, past, above)])


def whose_blank(stage: Stage, name: str) -> Device:
    """The unrecorded value is someone else's, or the one that is needed."""
    given, value = stage.true(name)
    return Device(
        [Is(stage.who, given, value), Unrecorded(stage.third, given)],
        [Is(stage.third, given, value), Unrecorded(stage.who, given)],
    )


def whose_value(stage: Stage, name: str) -> Device:
    """The value is given for the one asked about, or only for someone else."""
    given, value = stage.true(name)
    return Device([Is(stage.who, given, value)], [Is(stage.third, given, value)])


def chain(stage: Stage, name: str) -> Device:
    """A difference leads to a value that is given, or to one that is not."""
    given, value = stage.true(name)
    [anchor] = stage.others(name, 1)
    link = Differs(stage.who, given, stage.third, value - anchor)
    return Device([link, Is(stage.third, given, anchor)], [link, Is(stage.second, given, anchor)])


def subtotal(stage: Stage, name: str) -> Device:
    """A figure that follows from two givens is stated rightly, or from another value of one."""
    check = stage.family.check
    [wrong] = stage.others(name, 1)
    return Device(
        [stage.plain(name), Is(stage.who, check, check.value(stage.truth))],
        [stage.plain(name), Is(stage.who, check, check.value(stage.truth | {name: wrong}))],
    )


def difference(stage: Stage, name: str) -> Device:
    """Two values are as far apart as is claimed, or they are not."""
    given, value = stage.true(name)
    right, wrong = stage.others(name, 2)
    claim = Differs(stage.who, given, stage.second, value - right)
    return Device(
        [stage.plain(name), Is(stage.second, given, right), claim],
        [stage.plain(name), Is(stage.second, given, wrong), claim],
    )


def ranking(stage: Stage, name: str) -> Device:
    """Two values are in the order that is claimed, or they are not."""
    given, value = stage.true(name)
    sides = _sides(given, value)
    if not all(sides):
        return difference(stage, name)
    right, wrong = stage.rng.sample([stage.rng.choice(side) for side in sides], 2)
    claim = Outranks(stage.who, given, stage.second, value > right)
    return Device(
        [stage.plain(name), Is(stage.second, given, right), claim],
        [stage.plain(name), Is(stage.second, given, wrong), claim],
    )


def _sides(given: Given, value: Fraction) -> tuple[tuple[Fraction, ...], tuple[Fraction, ...]]:
    index = given.values.index(value)
    return given.values[:index], given.values[index + 1 :]


AMBIGUITIES: tuple[Maker, ...] = (whose_options, options_and_limit, options_and_rival)
GAPS: tuple[Maker, ...] = (whose_blank, whose_value, chain)
# The subtotal counts twice, since it is the one that differs from family to family.
CROSS_CHECKS: tuple[Maker, ...] = (subtotal, subtotal, difference, ranking)
