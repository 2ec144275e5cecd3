"""A rule that tells the answer or the class without solving anything."""

from typing import NamedTuple

from pydantic import BaseModel

FALSE_ALARMS = 0.01
"""The chance that a clean set gets any giveaway reported, shared among all the rules tried."""


class Giveaway(BaseModel):
    rule: str
    n: int
    """The items on which the rule makes a choice."""
    right: int
    chance: float
    """The share that it would get right by chance."""
    p: float
    """Corrected for the number of rules tried."""


class Giveaways(NamedTuple):
    found: list[Giveaway]
    """The strongest first."""
    items_tested: int
