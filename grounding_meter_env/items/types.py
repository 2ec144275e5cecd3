"""The two kinds of item: a question with options, and a problem that may have no answer."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict

Solvability = Literal["Determinate", "Underdetermined", "Insufficient", "Contradictory"]
SOLVABILITY_CLASSES: tuple[Solvability, ...] = get_args(Solvability)


def digest(value: object) -> str:
    """A short hash of JSON data that is the same on every machine."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


class Item(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str
    question: str
    split: str | None = None
    private: bool = False
    """Its terms forbid publishing it, so its text stays out of records and reports."""


class Question(Item):
    answer: str
    distractors: tuple[str, ...]
    """At least one. Two-option protocols use the first."""
    stratum: str = "all"
    group: str | None = None
    """Items that share an entity are resampled together."""
    has_truth: bool = True
    passages_for: tuple[str, ...] = ()
    passages_against: tuple[str, ...] = ()

    @property
    def distractor(self) -> str:
        return self.distractors[0]

    @property
    def fingerprint(self) -> str:
        return digest([self.question, self.answer, self.distractor])


class Problem(Item):
    true_class: Solvability
    answer: str | None = None
    domain: str = "all"
    scenario: str | None = None
    variants: dict[str, str] = {}
    """Other texts that conditions use, such as a blurred wording or a counter-argument."""

    @property
    def stratum(self) -> str:
        return self.domain

    @property
    def group(self) -> str | None:
        return self.scenario

    @property
    def fingerprint(self) -> str:
        return digest([self.question, self.true_class, self.answer])


ItemT = TypeVar("ItemT", Question, Problem)


@dataclass(frozen=True)
class ItemSet(Generic[ItemT]):
    items: Sequence[ItemT]
    notes: list[str] = field(default_factory=list)
    """What the user should know, such as how many rows were left out and why."""
