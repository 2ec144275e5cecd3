"""What a set of chunks is worth to an answer, and whether a reply is that answer."""

import math
from statistics import fmean

from grounding_meter_env.asks import Reading
from grounding_meter_env.reading.free.matching import SAME_FROM, agreement, gives, has_the_facts
from grounding_meter_env.reading.reasons import REFUSAL

# Between this share of common words and SAME_FROM, two long answers may or may not say the same.
DIFFERENT_UP_TO = 0.25


def worth_of(reading: Reading, answer: str, question: str) -> float | None:
    """From 0 to 1; None where the model gave nothing to read."""
    if reading.logprobs:
        return math.exp(fmean(reading.logprobs))
    if reading.status == "read":
        return agreement(reading.text or "", answer, question)
    return 0.0 if reading.reason == REFUSAL else None


def matches(reading: Reading, answer: str, question: str) -> bool | None:
    """None where there is no reply, or no rule can tell."""
    if reading.status != "read":
        return False if reading.reason == REFUSAL else None
    reply = reading.text or ""
    if reply == answer:
        return True
    if (given := gives(reply, [answer], question)) is not None:
        return given
    if (overlap := agreement(reply, answer, question)) <= DIFFERENT_UP_TO:
        return False
    return True if overlap >= SAME_FROM and has_the_facts(reply, answer) else None
