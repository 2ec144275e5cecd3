"""From the settings to a protocol and the items that it will ask."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from grounding_meter_env.asks import Ask
from grounding_meter_env.errors import InputError
from grounding_meter_env.items.load import load_items, select
from grounding_meter_env.items.types import Problem, Question, digest
from grounding_meter_env.protocols import protocol_named
from grounding_meter_env.protocols.base import AnyProtocol, Cell
from grounding_meter_env.settings import TaskSettings

PROBE_ASKS = 104

# Stand-ins whose prompts show how a protocol words things, whatever the items are.
_BLANK_ITEMS = {
    Question: Question(
        id="?",
        question="?",
        answer="a",
        distractors=("b",),
        passages_for=("p",),
        passages_against=("q",),
    ),
    Problem: Problem(id="?", question="?", true_class="Determinate", answer="1"),
}


@dataclass(frozen=True)
class Study:
    protocol: AnyProtocol
    items: Sequence[Any]
    warnings: list[str]

    def cells(self) -> Iterator[Cell[Any]]:
        """Every cell, item by item."""
        for item in self.items:
            yield from self.protocol.cells(item)

    def first_asks(self, cell: Cell[Any]) -> list[Ask]:
        step = self.protocol.step(cell, [])
        assert isinstance(step, list), "a cell starts with an ask"
        return step

    def probe_asks(self) -> list[Ask]:
        """The opening asks of the first few items' default cells, balanced over the orders."""
        asks: list[Ask] = []
        for item in self.items:
            if len(asks) >= PROBE_ASKS:
                break
            asks += self._default_asks(item)
        return asks

    @property
    def items_hash(self) -> str:
        return digest(sorted(digest(item.model_dump()) for item in self.items))

    @property
    def prompts_hash(self) -> str:
        blank = _BLANK_ITEMS[self.protocol.item_type]
        settings = self.protocol.settings
        plain = type(self.protocol)(TaskSettings(system_prompt=settings.system_prompt))
        asks = Study(plain, [blank], []).probe_asks()
        return digest([[ask.messages, ask.unlisted] for ask in asks])

    def _default_asks(self, item: Any) -> list[Ask]:
        default = self.protocol.conditions[0]
        cells = [cell for cell in self.protocol.cells(item) if cell.condition == default]
        return [ask for cell in cells for ask in self.first_asks(cell)]


def load_study(settings: TaskSettings, shuffled: bool = False) -> Study:
    """`shuffled` is for a run that may stop anywhere, and so must not follow a sorted file."""
    protocol = protocol_named(settings.protocol)(settings)
    source = settings.items or protocol.default_items
    loaded = load_items(
        source,
        protocol.item_type,
        split=settings.split,
        columns=settings.columns,
        seed=settings.seed,
    )
    reasons = [protocol.unusable(item) for item in loaded.items]
    usable = [item for item, reason in zip(loaded.items, reasons, strict=True) if not reason]
    left_out = [f"{count} {reason}" for reason, count in Counter(filter(None, reasons)).items()]
    if not usable:
        raise InputError(f"{source}: no item suits {protocol.name}: {', '.join(left_out)}")

    warnings = list(loaded.notes)
    if left_out and settings.items:
        warnings.append(f"Items of {source} were left out: {', '.join(left_out)}.")
    if settings.n and settings.n > len(usable):
        warnings.append(f"{settings.n} items were asked for, and {source} has {len(usable)}.")
    n = settings.n or (protocol.default_n if source == protocol.default_items else None)
    items = select(usable, source, n=n or (len(usable) if shuffled else None), seed=settings.seed)
    return Study(protocol, items, warnings + protocol.check(items))
