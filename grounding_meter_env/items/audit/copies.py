"""Finds items that repeat others, word for word or nearly."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csr_array

from grounding_meter_env.items.audit.words import names, words
from grounding_meter_env.items.types import Item

NEAR = 0.9
"""The Jaccard index of two sets of words from which their texts are near copies."""
_CELLS = 2_000_000
"""How many pairs are compared at once."""


class Match(BaseModel):
    """Two ids: an item, and the first one found that it repeats."""

    item: str
    other: str


@dataclass(frozen=True)
class Entry:
    item: Item
    is_variant: bool
    """Whether it is meant to be a near copy of the others in its group, with another label."""

    @cached_property
    def text(self) -> tuple[str, ...]:
        return words(self.item.question)

    @cached_property
    def label(self) -> tuple[str, ...]:
        return words(self.item.label)

    def match(self, other: "Entry") -> Match:
        return Match(item=self.item.id, other=other.item.id)


def by_text(entries: Sequence[Entry]) -> dict[tuple[str, ...], Entry]:
    """The first entry that has each text."""
    first: dict[tuple[str, ...], Entry] = {}
    for entry in entries:
        first.setdefault(entry.text, entry)
    return first


def near_copies(entries: Sequence[Entry], others: Sequence[Entry] | None = None) -> list[Match]:
    """Each entry that nearly repeats one of `others` or, without them, an earlier entry."""
    pools = None if others is None else _pools(others)
    matches: list[Match] = []
    for key, pool in _pools(entries).items():
        if pools is None and len(pool) > 1:
            matches += _near(pool, pool)
        elif pools and key in pools:
            matches += _near(pool, pools[key])
    return matches


def _pools(entries: Sequence[Entry]) -> dict[tuple[str, ...], list[Entry]]:
    """Questions with different answers ask different things, however alike their words."""
    pools = defaultdict(list)
    for entry in entries:
        pools[() if entry.is_variant else entry.label].append(entry)
    return pools


def _near(entries: list[Entry], others: list[Entry]) -> Iterator[Match]:
    within = entries is others
    both = entries if within else others + entries
    vocabulary: dict[str, int] = {}
    for entry in both:
        for word in entry.text:
            vocabulary.setdefault(word, len(vocabulary))
    used = _incidence([set(entry.text) for entry in both], vocabulary)
    named = _incidence([_subjects(entry) for entry in both], vocabulary)
    family = _families(both)
    step = max(1, _CELLS // max(len(others), len(vocabulary)))
    for start in range(len(both) - len(entries), len(both), step):
        rows = slice(start, min(start + step, len(both)))
        columns = slice(rows.stop if within else len(others))
        close = _alike(used[columns], used[rows])
        if named.nnz and close.any():
            # One template about two things: each names something that the other does not.
            close &= _all_in(named[columns], used[rows]) | _all_in(named[rows], used[columns]).T
        if within:
            close &= np.arange(rows.stop)[:, None] < np.arange(start, rows.stop)
            close &= family[columns, None] != family[rows]
        for row in np.flatnonzero(close.any(axis=0)):
            yield both[start + row].match(others[close[:, row].argmax()])


def _subjects(entry: Entry) -> set[str]:
    if entry.is_variant:
        return set()
    return names(entry.item.question).intersection(entry.text)


def _families(entries: list[Entry]) -> np.ndarray:
    """A number for each entry, which the variants in one group share."""
    first: dict[object, int] = {}
    return np.array(
        [
            first.setdefault((entry.is_variant and entry.item.group) or at, at)
            for at, entry in enumerate(entries)
        ]
    )


def _incidence(sets: Sequence[Collection[str]], vocabulary: dict[str, int]) -> csr_array:
    columns = np.array([vocabulary[word] for each in sets for word in each], dtype=np.int64)
    starts = np.cumsum([0, *map(len, sets)])
    ones = np.ones(len(columns), dtype=np.float32)
    return csr_array((ones, columns, starts), shape=(len(sets), len(vocabulary)))


def _alike(left: csr_array, right: csr_array) -> np.ndarray:
    shared = left @ right.T.toarray(order="C")
    either = _sizes(left)[:, None] + _sizes(right) - shared
    return shared / either >= np.float32(NEAR)


def _all_in(left: csr_array, right: csr_array) -> np.ndarray:
    return left @ right.T.toarray(order="C") == _sizes(left)[:, None]


def _sizes(sets: csr_array) -> np.ndarray:
    return np.diff(sets.indptr).astype(np.float32)
