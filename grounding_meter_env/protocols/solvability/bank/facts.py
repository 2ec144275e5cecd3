"""The statements that a problem can make. Its text is these, worded one sentence each."""

from dataclasses import dataclass
from fractions import Fraction

from grounding_meter_env.protocols.solvability.bank.quantities import Quantity


@dataclass(frozen=True)
class Fact:
    who: str
    quantity: Quantity

    def clause(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        clause = self.clause()
        return f"{clause[0].upper()}{clause[1:]}."


@dataclass(frozen=True)
class Is(Fact):
    value: Fraction

    def clause(self) -> str:
        return self.quantity.stated(self.who, self.quantity.amount(self.value))


@dataclass(frozen=True)
class Either(Fact):
    values: tuple[Fraction, ...]

    def clause(self) -> str:
        options = " or ".join(map(self.quantity.amount, sorted(self.values)))
        return self.quantity.stated(self.who, f"either {options}")


@dataclass(frozen=True)
class Unrecorded(Fact):
    def clause(self) -> str:
        return f"{self.quantity.of(self.who)} was not recorded"


@dataclass(frozen=True)
class Beyond(Fact):
    limit: Fraction
    above: bool

    def clause(self) -> str:
        side = "above" if self.above else "below"
        return f"{self.quantity.of(self.who)} is {side} {self.quantity.amount(self.limit)}"


@dataclass(frozen=True)
class Outranks(Fact):
    other: str
    above: bool

    def clause(self) -> str:
        side = "greater" if self.above else "less"
        return f"{self.quantity.of(self.who)} is {side} than {self.quantity.of(self.other)}"


@dataclass(frozen=True)
class Differs(Fact):
    other: str
    by: Fraction
    """This one's value less the other's."""

    def clause(self) -> str:
        gap = self.quantity.amount(abs(self.by), difference=True)
        side = "more" if self.by > 0 else "less"
        return f"{self.quantity.of(self.who)} is {gap} {side} than {self.quantity.of(self.other)}"
