"""Finds rules that tell the answer or the class without solving anything."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from pydantic import BaseModel
from scipy.stats import binom, hypergeom

from grounding_meter_env.items.audit.words import words
from grounding_meter_env.items.types import Problem, Question

FALSE_ALARMS = 0.01
"""The chance that a clean set gets any giveaway reported, shared among all the rules tried."""
RARE = 5
"""A word in fewer problems than this is not tried."""
_NUMBER = re.compile(r"(?:(?<!\w)[-−])?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?")


class Giveaway(BaseModel):
    rule: str
    n: int
    """The items on which the rule makes a choice."""
    right: int
    chance: float
    """The share that it would get right by chance."""
    p: float
    """Corrected for the number of rules tried."""


Cases = Sequence[tuple[str, Sequence[str]]]
"""Questions with their options, the answer first."""
Rule = Callable[[str, Sequence[str]], list[bool]]
"""From a question and its options, to which of them it picks."""


def _lengths(options: Sequence[str]) -> list[float]:
    return [len(option) for option in options]


def _numbers(options: Sequence[str]) -> list[float]:
    """The one number in each option, or all alike unless every option has just one."""
    found = [_NUMBER.findall(option) for option in options]
    if any(len(each) != 1 for each in found):
        return [0] * len(options)
    return [float(each[0].replace(",", "").replace("−", "-")) for each in found]


def _extreme(measure: Callable[[Sequence[str]], list[float]], end: Callable[..., float]) -> Rule:
    def picks(question: str, options: Sequence[str]) -> list[bool]:
        values = measure(options)
        return [value == end(values) for value in values]

    return picks


def _in_between(question: str, options: Sequence[str]) -> list[bool]:
    values = _numbers(options)
    return [min(values) < value < max(values) for value in values]


def _named(question: str, options: Sequence[str]) -> list[bool]:
    asked = f" {' '.join(words(question))} "
    return [f" {' '.join(words(option))} " in asked for option in options]


_RULES: dict[str, Rule] = {
    "the longest option": _extreme(_lengths, max),
    "the shortest option": _extreme(_lengths, min),
    "the largest number": _extreme(_numbers, max),
    "the smallest number": _extreme(_numbers, min),
    "a number in the middle": _in_between,
    "an option that the question names": _named,
}


def option_giveaways(questions: Sequence[Question]) -> list[Giveaway]:
    # Items of one group with the same options are one piece of evidence, not several.
    distinct = {(q.group or q.question, q.answer, q.distractors): q for q in questions}.values()
    views: dict[str, Cases] = {"": [(q.question, (q.answer, *q.distractors)) for q in distinct]}
    if any(len(q.distractors) > 1 for q in distinct):
        pairs = [(q.question, (q.answer, q.distractor)) for q in distinct]
        views[" (of the answer and the first distractor)"] = pairs
    found = []
    for name, rule in _RULES.items():
        tried = [
            _tried(f"{name}{view} is the answer", rule, cases, len(_RULES) * len(views))
            for view, cases in views.items()
        ]
        found += [each for each in tried if each and each.p < FALSE_ALARMS][:1]
    return sorted(found, key=lambda each: each.p)


def _tried(name: str, rule: Rule, cases: Cases, rules: int) -> Giveaway | None:
    picks = [each for case in cases if any(each := rule(*case)) and not all(each)]
    if not picks:
        return None
    right = sum(each[0] for each in picks)
    # Where chances differ between items, a binomial at their mean has the heavier tail.
    chance = sum(sum(each) / len(each) for each in picks) / len(picks)
    p = binom.sf(right - 1, len(picks), chance)
    return Giveaway(rule=name, n=len(picks), right=right, chance=chance, p=min(1, p * rules))


def class_giveaways(problems: Sequence[Problem]) -> list[Giveaway]:
    # Problems of one scenario and class are one piece of evidence, not several.
    distinct = list({(p.scenario or p.question, p.true_class): p for p in problems}.values())
    totals = Counter(problem.true_class for problem in distinct)
    rules = [
        (f"a problem {cue} is {name}", counts.total(), counts[name], total)
        for cue, counts in (*_length_cues(distinct), *_word_cues(distinct, totals))
        if 0 < counts.total() < len(distinct)
        for name, total in totals.items()
    ]
    if not rules:
        return []
    _, sizes, rights, wanted = map(np.array, zip(*rules, strict=True))
    corrected = hypergeom.sf(rights - 1, len(distinct), wanted, sizes) * len(rules)
    found = [
        Giveaway(rule=rule, n=n, right=right, chance=total / len(distinct), p=p)
        for (rule, n, right, total), p in zip(rules, corrected, strict=True)
        if p < FALSE_ALARMS
    ]
    return sorted(found, key=lambda each: (each.p, each.rule))


Cue = tuple[str, Counter]
"""What some problems have in common, and how many of them are of each class."""


def _length_cues(problems: list[Problem]) -> Iterator[Cue]:
    low, high = np.quantile([len(problem.question) for problem in problems], [0.25, 0.75])
    short = Counter(p.true_class for p in problems if len(p.question) <= low)
    long = Counter(p.true_class for p in problems if len(p.question) >= high)
    yield f"of at most {np.floor(low):,.0f} characters", short
    yield f"of at least {np.ceil(high):,.0f} characters", long


def _word_cues(problems: list[Problem], totals: Counter) -> Iterator[Cue]:
    classes: dict[str, Counter] = defaultdict(Counter)
    for problem in problems:
        for word in set(words(problem.question)):
            classes[word][problem.true_class] += 1
    private = any(problem.private for problem in problems)
    for word, counts in classes.items():
        if counts.total() >= RARE:
            shown = "a certain word" if private else f"the word '{word}'"
            yield f"with {shown}", counts
            yield f"without {shown}", totals - counts
