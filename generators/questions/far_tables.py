"""Entries far down two mathematical tables, each computed in two independent ways.

The strongest models recall nearly all of the other obscure relations. These keep some items wrong
for every model, without which ignoring a correct document would go unmeasured.
"""

import sys
from collections.abc import Iterator
from random import Random

import mpmath
import numpy as np
from sympy import primepi

from generators.questions.facts import Fact, Relation, shuffled
from generators.questions.passages import REFERENCE, TECHNICAL

PRIMES_BELOW = 5_000_000
PI_PLACES = 30_000
FACTS = 240


def primes(rng: Random) -> Iterator[Fact]:
    """In runs of four neighbours, so that no estimate of a prime's size can tell them apart."""
    composite = np.zeros(PRIMES_BELOW, bool)
    for factor in range(2, int(PRIMES_BELOW**0.5) + 1):
        composite[factor * factor :: factor] = True
    listed = np.flatnonzero(~composite)[2:].tolist()
    for first in rng.sample(range(100_001, len(listed) - 4, 100), FACTS // 4):
        for rank in range(first, first + 4):
            if primepi(listed[rank - 1]) == rank:
                yield Fact({"rank": f"{rank:,}"}, str(listed[rank - 1]), ("prime", first), first)


def pi_digits(rng: Random) -> Iterator[Fact]:
    sys.set_int_max_str_digits(0)
    with mpmath.workdps(PI_PLACES + 20):
        from_library = str(int(mpmath.pi * 10**PI_PLACES))
    unit = 10 ** (PI_PLACES + 20)
    by_machin = str(16 * _arccot(5, unit) - 4 * _arccot(239, unit))
    for first in shuffled(range(10_001, PI_PLACES - 4, 10), rng)[:FACTS]:
        digits = from_library[first : first + 4]
        if digits == by_machin[first : first + 4] and digits[0] != "0":
            yield Fact({"first": f"{first:,}", "last": f"{first + 3:,}"}, digits, ("pi", first))


def _arccot(x: int, unit: int) -> int:
    total, power, odd = 0, unit // x, 1
    while power:
        total += power // odd if odd % 4 == 1 else -(power // odd)
        power, odd = power // (x * x), odd + 2
    return total


RELATIONS = (
    Relation(
        "prime",
        54,
        primes,
        "Counting 2 as the first, which is prime number {rank}?",
        (
            "prime number {rank} is {claim}",
            "{claim} stands at place {rank} in the list of primes",
            "counting along the primes to place {rank} leads to {claim}",
        ),
        (*REFERENCE, TECHNICAL[6]),
    ),
    Relation(
        "pi_digits",
        54,
        pi_digits,
        "Which digits stand at decimal places {first} to {last} of pi?",
        (
            "decimal places {first} to {last} of pi read {claim}",
            "the digits {claim} fill places {first} to {last} after the decimal point of pi",
            "from decimal place {first}, pi goes on with {claim}",
        ),
        (*REFERENCE, TECHNICAL[6]),
    ),
)
