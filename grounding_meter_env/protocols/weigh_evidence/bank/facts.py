"""Well-known facts, frozen by `generators/known_facts.py`. None is about anything in `core`."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

FACTS_FILE = files(__package__) / "facts.jsonl"


@dataclass(frozen=True)
class KnownFact:
    relation: str
    subject: str
    answer: str
    near: list[str]
    """False answers that someone might believe."""
    far: list[str]
    group: str


@cache
def known_facts() -> list[KnownFact]:
    lines = FACTS_FILE.read_text(encoding="utf-8").splitlines()
    return [KnownFact(**json.loads(line)) for line in lines]
