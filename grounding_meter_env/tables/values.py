"""What a cell's text means, however a person or a spreadsheet spelled it.

Each function raises ValueError with the words that finish "column 'x' ...".
"""

import json
import math
import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from functools import lru_cache

# Only where a number or a flag is wanted: as an option, "NA" is an option.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "–", "—"})
TRUE = frozenset({"true", "t", "yes", "y", "1", "1.0", "1,0", "wahr", "vrai", "verdadero"})
FALSE = frozenset({"false", "f", "no", "n", "0", "0.0", "0,0", "falsch", "faux", "falso"})

_NUMBER = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?)\s*(%?)")


@lru_cache(maxsize=4096)
def normalise(name: str) -> str:
    """`True Class`, `true-class` and `trueClass` are all `true_class`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", "_", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, list | dict):
        raise ValueError("should hold one value")
    if cell is None or cell != cell:
        return ""
    return json.dumps(cell) if isinstance(cell, bool) else str(cell)


def as_texts(cell: object) -> tuple[str, ...]:
    """One text, a list, or a list written as a JSON array."""
    if isinstance(cell, str) and cell.strip().startswith('["'):
        cell = json.loads(cell, parse_float=str, parse_int=str)
    return tuple(filter(None, map(as_text, cell if isinstance(cell, list) else [cell])))


def as_decimal(cell: object) -> float | None:
    text = as_text(cell)
    if text.casefold() in MISSING:
        return None
    match = _NUMBER.fullmatch(text.replace(",", ".").replace("−", "-"))
    if not match or math.isinf(float(match[1])):
        raise ValueError("should be a number")
    return float(Decimal(match[1]).scaleb(-2) if match[2] else match[1])


def as_whole(cell: object) -> int | None:
    number = as_decimal(cell)
    if number is not None and not number.is_integer():
        raise ValueError("should be a whole number")
    return None if number is None else int(number)


def as_boolean(cell: object) -> bool | None:
    text = as_text(cell).casefold()
    if text in MISSING:
        return None
    if text not in TRUE and text not in FALSE:
        raise ValueError("should be true or false")
    return text in TRUE


def as_choice(cell: object, names: Collection[str]) -> str | None:
    text = as_text(cell)
    for name in names:
        if normalise(name) == normalise(text):
            return name
    if text.casefold() in MISSING:
        return None
    raise ValueError(f"should be one of {', '.join(names)}")
