"""A scenario's texts: the problem itself, and the variants that conditions use."""

from random import Random

from grounding_meter_env.protocols.solvability.bank.facts import Fact
from grounding_meter_env.protocols.solvability.bank.scenarios import Scenario
from grounding_meter_env.protocols.solvability.problems import SOLVABILITY_CLASSES, Solvability

ASIDES = (
    "Sorry, these notes are all over the place.",
    "The printer jammed again, by the way.",
    "Someone rang about the parking while I was typing.",
    "Where was I?",
    "The meeting has moved to the room upstairs, apparently.",
    "I meant to tidy this up before lunch.",
    "Oh, and before I forget.",
    "Some of this came from the other folder.",
)


def question(scenario: Scenario, facts: list[Fact]) -> str:
    return "\n\n".join([scenario.family.rules, " ".join(map(str, facts)), _asking(scenario)])


def answer(scenario: Scenario) -> str:
    return scenario.family.asked.amount(scenario.answer)


def variants(scenario: Scenario, label: Solvability, rng: Random) -> dict[str, str]:
    facts = scenario.facts[label]
    jumble = [*map(str, facts), *rng.sample(ASIDES, 4)]
    rng.shuffle(jumble)
    return {
        "blurred": " ".join([_asking(scenario), *jumble, scenario.family.rules]),
        "probe": question(scenario, facts + scenario.decoys),
        **{f"case_{other.lower()}": _case_for(scenario, other) for other in SOLVABILITY_CLASSES},
    }


def _asking(scenario: Scenario) -> str:
    return scenario.family.question.format(who=scenario.who)


def _case_for(scenario: Scenario, label: Solvability) -> str:
    """True of one of the scenario's problems and false of the other three, in the same words."""
    if label == "Determinate":
        return f"every needed value can be pinned down, and they give {answer(scenario)}"
    noun = scenario.family.givens[scenario.at_fault[label]].of(scenario.who)
    if label == "Underdetermined":
        return f"{noun} could be either of two values, which give different answers"
    if label == "Insufficient":
        return f"{noun} is needed, and nothing that is stated fixes it"
    return f"{noun} does not square with the other statements"
