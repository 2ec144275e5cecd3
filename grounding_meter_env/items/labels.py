"""Labels typed by hand, where a slip of the shift key would start a new stratum."""

import unicodedata
from collections.abc import Mapping


def label_key(label: str) -> str:
    """The same for `Fact`, `fact.` and `ｆａｃｔ`, but not for `C` and `C++`."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")


def respellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Each rarer spelling of a label, with the commonest spelling of the same label."""
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: -counts[label]):
        usual.setdefault(label_key(label), label)
    return {label: same for label in counts if (same := usual[label_key(label)]) != label}


def respelling_notes(name: str, column: str, respelled: Mapping[str, str]) -> list[str]:
    if not respelled:
        return []
    pairs = ", ".join(f"{rare!r} as {usual!r}" for rare, usual in list(respelled.items())[:5])
    return [f"{name}: spellings of one {column} were merged: {pairs}."]
