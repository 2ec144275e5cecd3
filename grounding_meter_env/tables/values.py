"""What a cell means, however a person or a spreadsheet spelled it.

Each `as_` function raises ValueError with the words that finish "column 'x' ...".
"""

import ast
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from grounding_meter_env.tables.limits import FIELD_CHARACTERS

# These count only where a number or a flag is wanted: as an option, "NA" is an option.
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "–", "—"})
# Spreadsheets write the two words in the user's language.
TRUE = frozenset({"true", "t", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero"})
FALSE = frozenset({"false", "f", "no", "n", "falsch", "faux", "falso"})

# Numbers keep their spelling, so that the options 1.10 and 1.1 stay apart.
JSON = json.JSONDecoder(
    parse_float=str,
    parse_int=str,
    parse_constant=lambda word: None if word == "NaN" else word,
    strict=False,
)

_NUMBER = re.compile(r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?) ?(%?)")
_LIST_OF_TEXTS = re.compile(r"""\[\s*["'“‘].*(\]|["'”’],?)""", re.DOTALL)
_GUARDED = re.compile(r"'+\s*[=+@-]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_INVISIBLE = "\0\ufeff\u200b"


class Formatted(NamedTuple):
    """A spreadsheet's cell: an option is what it shows, and a probability is what it holds."""

    value: object
    shown: str | None
    """None where we cannot tell what the user sees, and then `trouble` says why."""
    trouble: str = ""


@lru_cache(maxsize=4096)
def normalise(name: str) -> str:
    """`True Class`, `true-class` and `trueClass` are all `true_class`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        return _tidy(cell)
    if isinstance(cell, Formatted):
        if cell.shown is None:
            raise ValueError(cell.trouble)
        return _tidy(cell.shown)
    if isinstance(cell, list | dict):
        raise ValueError("should hold one value")
    if isinstance(cell, bytes):
        return _tidy(cell.decode("utf-8", "surrogateescape"))
    if cell is None or cell != cell:
        return ""
    return json.dumps(cell) if isinstance(cell, bool) else str(cell)


def _tidy(text: str) -> str:
    """Remove only the differences that a reader cannot see."""
    if len(text) > FIELD_CHARACTERS:
        raise ValueError(f"is longer than the limit of {FIELD_CHARACTERS:,} characters")
    if not text.isascii():
        if _SURROGATE.search(text):
            raise ValueError("is not valid Unicode")
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    return text.replace("\r\n", "\n").strip().strip(_INVISIBLE).strip()


def as_texts(cell: object) -> tuple[str, ...]:
    """One text, a list, or a list written out as JSON or as pandas writes it."""
    parts = cell if isinstance(cell, list) else _listed(as_text(cell))
    if any(isinstance(part, list | dict) for part in parts):
        raise ValueError("should be a text or a list of texts")
    return tuple(filter(None, map(as_text, parts)))


def _listed(text: str) -> list[object]:
    if not text.startswith("["):
        return [text]
    try:
        return JSON.decode(text)
    except RecursionError:
        raise ValueError("is nested too deeply") from None
    except ValueError:
        if not _LIST_OF_TEXTS.fullmatch(text):
            return [text]  # prose such as "[1] Smith says"
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):
            parts = ast.literal_eval(text)
        # The check keeps out NumPy's ['a' 'b'], which Python would join into one text.
        if repr(parts).replace(" ", "") == text.replace(" ", ""):
            return parts
    raise ValueError('should be a JSON array such as ["one", "two"]')


def as_mapping(cell: object) -> dict[str, str]:
    if not isinstance(cell, dict):
        with suppress(ValueError, RecursionError):
            cell = JSON.decode(as_text(cell) or "{}")
    if not isinstance(cell, dict):
        raise ValueError("should be a JSON object")
    return {key: text for key, value in cell.items() if (text := as_text(value))}


def as_decimal(cell: object) -> float | None:
    if isinstance(cell, Formatted) and cell.value is not None:
        cell = cell.value
    if type(cell) is float or (type(cell) is str and "_" not in cell):
        try:  # nearly every cell of a large table ends here
            if math.isfinite(number := float(cell)):
                return number
        except ValueError:
            pass
    text = unicodedata.normalize("NFKC", as_text(cell))
    if text.casefold() in MISSING:
        return None
    match = _NUMBER.fullmatch(text.replace(",", ".").replace("−", "-"))
    if not match or math.isinf(float(match[1])):
        raise ValueError("should be a number")
    return float(Decimal(match[1]).scaleb(-2) if match[2] else match[1])


def as_whole(cell: object) -> int | None:
    number = as_decimal(cell)
    if number is not None and not (number.is_integer() and abs(number) < 2**53):
        raise ValueError("should be a whole number")
    return None if number is None else int(number)


def as_boolean(cell: object) -> bool | None:
    text = as_text(cell)
    if text.casefold() in MISSING:
        return None
    with suppress(ValueError):
        if (number := as_decimal(cell)) in (0, 1):
            return number == 1
    word = label_key(text)
    if word not in TRUE and word not in FALSE:
        raise ValueError("should be true or false")
    return word in TRUE


def as_choice(cell: object, names: Collection[str]) -> str | None:
    text = as_text(cell)
    for name in names:
        if normalise(name) == normalise(text):
            return name
    if text.casefold() in MISSING:
        return None
    raise ValueError(f"should be one of {', '.join(names)}")


def label_key(label: str) -> str:
    """The same for `Fact`, `fact.` and `ｆａｃｔ`, but not for `C` and `C++`."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")


def without_formula_guard(text: str) -> str:
    """Our CSV export puts an apostrophe before what a spreadsheet would take for a formula."""
    return text[1:] if _GUARDED.match(text) else text
