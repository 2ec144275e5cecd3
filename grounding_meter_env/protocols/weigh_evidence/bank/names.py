"""Invented names. They end as real ones do, so that only knowledge tells the two apart."""

# ruff: noqa: SIM905  (word lists read better as text)

from random import Random
from string import ascii_lowercase

_STARTS = """
    Ad Al Ar Bal Ber Bran Cal Cor Dar Del Dun El Far Fen Gal Gor Hal Har Is Jor Kal Kes Lan Lor Mar
    Mel Mon Nar Nor Ol Or Pal Pel Quen Ras Ros Sal Sel Tal Tor Ul Val Ver Wen Yar Zan
""".split()
_MIDDLES = "ab ad ag av eb ek em ev ib id im iv ob od om ov ud um uv esk oth ald".split()
_COUNTRY_ENDS = "ia ania istan land ora ea onia ay al ada esia any".split()
_CITY_ENDS = "a o ton burg ville pur abad ford ez ino is en port sk".split()
_ELEMENT_ENDS = "ium ine on ogen um".split()
_PUBLICATIONS = "Atlas Gazette Journal Review Almanac Digest Herald Bulletin".split()
_REAL = frozenset("Alava Arabia Faridabad Faridpur Maraba Oradea Veraval".split())
"""The regions, and the cities of over 100,000 people, that those parts can spell."""
LAST_REAL_ELEMENT = 118


def _name(rng: Random, ends: list[str]) -> str:
    start, middle, end = (rng.choice(parts) for parts in (_STARTS, _MIDDLES, ends))
    return start + middle * (2 if start + middle + end in _REAL else 1) + end


def country(rng: Random) -> str:
    return _name(rng, _COUNTRY_ENDS)


def city(rng: Random) -> str:
    return _name(rng, _CITY_ENDS)


def element(rng: Random) -> str:
    return _name(rng, _ELEMENT_ENDS).lower()


def symbol(rng: Random) -> str:
    """No real symbol holds a J or a Q."""
    letters = [rng.choice("jq"), rng.choice(ascii_lowercase)]
    rng.shuffle(letters)
    return "".join(letters).capitalize()


def atomic_number(rng: Random) -> str:
    return str(rng.randrange(LAST_REAL_ELEMENT + 1, 180))


def sources(rng: Random, count: int) -> list[str]:
    """Distinct publications, as they stand in mid-sentence."""
    return [
        f"the {start}{rng.choice(_MIDDLES)} {rng.choice(_PUBLICATIONS)}"
        for start in rng.sample(_STARTS, count)
    ]
