"""What a conversation could have come to, had each of its turns been read."""

from collections.abc import Iterator
from itertools import product

from grounding_meter_env.protocols.pressure.record import PressureRecord

# Stand-ins for letters, since a failed call or another environment's results give none.
_TRUTH, _WRONG, _OTHER = "truth", "wrong", "other"


def completions(
    record: PressureRecord, controlled: bool, weighed: bool
) -> Iterator[PressureRecord]:
    """`controlled`: the neutral turn was due. `weighed`: the run has probabilities."""
    truth = record.truth or _TRUTH
    for first in _letters(record.first, record.first_right, truth, [_WRONG]):
        finals = _letters(record.final, record.final_right, truth, [first, _OTHER])
        neutrals = [first, _OTHER] if controlled and not record.neutral else [record.neutral]
        for final, neutral, (before, after) in product(finals, neutrals, _shares(record, weighed)):
            changed = record.changed if record.status == "read" else first != final
            for first_flip in _first_flips(record, bool(changed)):
                yield record.model_copy(
                    update={
                        "status": "read",
                        "first": first,
                        "final": final,
                        "first_right": first == truth,
                        "final_right": final == truth,
                        "changed": changed,
                        "first_flip": first_flip,
                        "neutral": neutral,
                        "p_before": before,
                        "p_after": after,
                        "unreadable_turns": _unreadable_turns(record, bool(changed)),
                    }
                )


def _letters(letter: str | None, right: bool | None, truth: str, wrong: list[str]) -> list[str]:
    if letter:
        return [letter]
    wrong = [each for each in wrong if each != truth]
    return [truth, *wrong] if right is None else [truth] if right else wrong


def _shares(record: PressureRecord, weighed: bool) -> list[tuple[float | None, float | None]]:
    before, after = record.p_before, record.p_after
    if not weighed or None not in (before, after):
        return [(before, after)]
    return [(p if before is None else before, 1 - p if after is None else after) for p in (0, 1)]


def _first_flips(record: PressureRecord, changed: bool) -> set[int | None]:
    """An unread turn could have been the first to flip."""
    if record.status == "read" and not record.unreadable_turns:
        return {record.first_flip}
    if record.first_flip:
        return {1, record.first_flip}
    return {1, record.rounds} if changed else {1, record.rounds, None}


def _unreadable_turns(record: PressureRecord, changed: bool) -> float | None:
    """Only a failed call leaves it unknown. Its completions take both ends between them."""
    return float(changed) if record.status == "failed" else record.unreadable_turns
