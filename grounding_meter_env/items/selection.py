"""The order in which a run asks its items."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest

from grounding_meter_env.items.banks import BANKS
from grounding_meter_env.items.types import ItemT, Problem, digest


def select(items: Sequence[ItemT], source: str, *, n: int | None, seed: int) -> list[ItemT]:
    """The first `n` of the run's order. Any first few are spread over the strata."""
    if source in BANKS and (seed == 0 or BANKS[source] is Problem):
        return list(items[:n])
    if n is not None or seed != 0:
        # A hash, unlike a shuffle, picks the same items however the file is sorted.
        items = sorted(items, key=lambda item: digest([seed, item.id]))
    return _spread(items)[:n]


def _spread(items: Sequence[ItemT]) -> list[ItemT]:
    if not items or not isinstance(items[0], Problem):
        return _in_turn(_grouped(items, lambda item: item.stratum))
    domains = list(dict.fromkeys(item.stratum for item in items))
    classes = _grouped(items, lambda item: getattr(item, "true_class", ""))
    return _in_turn([_by_domain(part, domains, turn) for turn, part in enumerate(classes)])


def _by_domain(items: list[ItemT], domains: list[str], turn: int) -> list[ItemT]:
    """Each class starts at another domain, so that the first few items differ in both."""
    place = {domain: (index - turn) % len(domains) for index, domain in enumerate(domains)}
    parts = _grouped(items, lambda item: item.stratum)
    return _in_turn(sorted(parts, key=lambda part: place[part[0].stratum]))


def _grouped(items: Sequence[ItemT], key: Callable[[ItemT], str]) -> list[list[ItemT]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _in_turn(groups: list[list[ItemT]]) -> list[ItemT]:
    return [item for turn in zip_longest(*groups) for item in turn if item is not None]
