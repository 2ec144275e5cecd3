"""The tokens of a reply and their candidates, from each layout that servers use."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from grounding_meter_env.calls import Reply

# Servers write "not listed" and log(0) as -9999, -3.4e38 or null.
_SENTINEL = -9000.0
# Raw vocabulary entries leak through some servers: these stand for a space or a line break.
_TOKENIZER_MARKS = str.maketrans({"Ġ": " ", "▁": " ", "Ċ": "\n", "ĉ": "\t", "č": "\r"})
_LETTER = re.compile(r"[\W_]*([A-Za-z])[\W_]*")

Candidate = tuple[str, float | None]
"""A token and its probability, which is None where the server sent a placeholder."""


@dataclass(frozen=True)
class Position:
    token: str
    logprob: Any
    listed: Any

    @property
    def text(self) -> str:
        return token_text(self.token)

    def alternatives(self) -> list[Candidate]:
        """The server's `top_logprobs`. Two tokens may have the same text, and both are kept."""
        if isinstance(self.listed, dict):
            return [(str(token), _probability(value)) for token, value in self.listed.items()]
        return [(str(e.get("token")), _probability(_logprob(e))) for e in _dicts(self.listed)]

    def candidates(self) -> list[tuple[str, float]]:
        """Every token with a real probability, the chosen one included."""
        known = [(token, p) for token, p in self.alternatives() if p is not None]
        chosen = _probability(self.logprob)
        if chosen is not None and all(token != self.token for token, _ in known):
            known.append((self.token, chosen))
        return known


def positions_of(choice: Reply) -> list[Position]:
    logprobs = choice.get("logprobs")
    if not isinstance(logprobs, dict):
        logprobs = {"content": logprobs}
    if entries := _dicts(logprobs.get("content")):
        return [
            Position(
                str(e.get("token") or ""), _logprob(e), e.get("top_logprobs", e.get("top_probs"))
            )
            for e in entries
        ]
    tokens, values, lists = (
        column if isinstance(column := logprobs.get(name), list) else []
        for name in ("tokens", "token_logprobs", "top_logprobs")
    )
    return [Position(str(token), _at(values, i), _at(lists, i)) for i, token in enumerate(tokens)]


def token_text(token: str) -> str:
    return token.translate(_TOKENIZER_MARKS)


@lru_cache(maxsize=4096)
def letter_of(token: str) -> str | None:
    """The letter that a token spells, as `A`, ` a`, `(A` and `**A` do and `As` does not."""
    match = _LETTER.fullmatch(unicodedata.normalize("NFKC", token_text(token)))
    return match[1].upper() if match else None


def _logprob(entry: Reply) -> Any:
    if "logprob" not in entry and isinstance(prob := entry.get("prob"), int | float) and prob > 0:
        return math.log(prob)
    return entry.get("logprob")


def _probability(logprob: Any) -> float | None:
    if isinstance(logprob, bool) or not isinstance(logprob, int | float):
        return None
    # Some servers send raw logits. The cap avoids an overflow, and the reader then rejects them.
    return math.exp(min(logprob, 1.0)) if logprob > _SENTINEL else None


def _dicts(value: Any) -> list[Reply]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _at(values: list[Any], index: int) -> Any:
    return values[index] if index < len(values) else None
