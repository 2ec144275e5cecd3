"""The units that answers are converted between. Any other word after a number is a plain noun."""

import re
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Unit:
    kind: str
    size: Fraction
    per: str | None = None
    """The kind that it is divided by."""


# For each kind, the size of each unit and its spellings. A plural "s" is taken off first.
_KINDS = {
    "mass": {
        "1e-6": "mcg μg ug microgram",
        "1e-3": "mg milligram",
        "1": "g gram",
        "1e3": "kg kilogram kilo",
        "1e6": "t tonne",
        "453.59237": "lb",
    },
    "volume": {
        "1e-3": "ml millilitre milliliter cc cm3",
        "0.1": "dl decilitre deciliter",
        "1": "l litre liter",
        "1e3": "m3",
    },
    "length": {
        "1e-3": "mm millimetre millimeter",
        "1e-2": "cm centimetre centimeter",
        "1": "m metre meter",
        "1e3": "km kilometre kilometer",
        "0.3048": "ft foot feet",
        "1609.344": "mi mile",
    },
    "area": {"1": "m2", "1e4": "ha hectare", "1e6": "km2"},
    "time": {
        "1": "s sec second",
        "60": "min minute",
        "3600": "h hr hour",
        "86400": "d day",
        "604800": "wk week",
    },
    # A month is no fixed number of days.
    "calendar": {"1": "mo month", "12": "yr year"},
    "energy": {"1": "j joule", "1e3": "kj", "3600": "wh", "3.6e6": "kwh", "3.6e9": "mwh"},
    "power": {"1": "w watt", "1e3": "kw kilowatt"},
    "substance": {"1e-3": "mmol", "1": "mol mole"},
    "share": {"1": "% percent percentage pp point"},
    "dollars": {"1": "$ usd dollar", "0.01": "cent"},
    "euros": {"1": "€ eur euro"},
    "sterling": {"1": "£ gbp"},
    "pesos": {"1": "peso mxn"},
    "celsius": {"1": "°c celsius °celsius"},
    "fahrenheit": {"1": "°f fahrenheit °fahrenheit"},
}
MONEY = frozenset({"dollars", "euros", "sterling", "pesos"})

_UNITS = {
    spelling: Unit(kind, Fraction(size))
    for kind, sizes in _KINDS.items()
    for size, spellings in sizes.items()
    for spelling in spellings.split()
}
_PHRASES = {
    "per cent": "%",
    "mph": "mi/h",
    "kph": "km/h",
    "degrees ": "°",
    "us dollar": "dollar",
    "^": "",
    "square metre": "m2",
    "square meter": "m2",
}
_WORD = r"[%$€£]|°?[^\W\d]+[23]?"
_COMPOUND = re.compile(rf"[ -]?({_WORD})?(?:(?: ?/ ?| per )({_WORD}))?")


def unit_at(text: str, currency: str | None = None) -> Unit | None:
    """The unit that lower-case text starts with, such as "mg per litre"."""
    for phrase, short in _PHRASES.items():
        text = text.replace(phrase, short)
    match = _COMPOUND.match(text)
    assert match, "every part of the pattern is optional"
    top, bottom = (_simple(word) for word in match.groups())
    if currency and not (top and top.kind in MONEY):
        top = _UNITS[currency]
    return Unit(top.kind, top.size / bottom.size, bottom.kind) if top and bottom else top


def _simple(word: str | None) -> Unit | None:
    if not word:
        return None
    # "ms" is not metres.
    return _UNITS.get(word) or (_UNITS.get(word.removesuffix("s")) if len(word) > 2 else None)
