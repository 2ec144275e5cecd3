"""What a relation hands to the bank: checked facts, and the words to put them in."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Fact:
    slots: Mapping[str, object]
    """What fills the relation's question and clauses."""
    answer: str
    entity: tuple[str, object]
    """What the fact is about, as a kind and a key. It decides the group and the split."""
    kin: Hashable = None
    """Facts of one kin lend each other their answers as distractors."""
    arguable: frozenset[str] = frozenset()
    """Other answers that someone could defend, which are therefore never its distractors."""


@dataclass(frozen=True)
class Relation:
    name: str
    size: int
    facts: Callable[[Random], Iterable[Fact]]
    """Facts that stand close together in this sequence become each other's distractors."""
    question: str
    clauses: tuple[str, str, str]
    """Three ways to state the fact in mid-sentence, with `{claim}` in place of the answer."""
    frames: Sequence[str]

    def ask(self, fact: Fact) -> str:
        return self.question.format(**fact.slots)


def shuffled(values: Iterable[T], rng: Random) -> list[T]:
    values = list(values)
    rng.shuffle(values)
    return values


def plain(text: str) -> str:
    """Without case or accents, which tables disagree on."""
    if not text.isascii():
        text = "".join(
            c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
        )
    return text.casefold()


def mentions(text: str, phrase: str) -> bool:
    text, phrase = plain(text), plain(phrase)
    return phrase in text and re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text) is not None
