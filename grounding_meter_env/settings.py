"""Every setting, under the one name that it has in the command, TOML, Python and the hosts."""

import difflib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_serializer,
    field_validator,
)

from grounding_meter_env.errors import InputError
from grounding_meter_env.secrets import without_keys

STANDARD_DOSES = (0, 1, 2, 3, 4, 5, 6)
MAX_DOSE = 64


def _listed(value: Any) -> Any:
    """Take `a,b` or a lone value wherever a list is expected."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, int) else value


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


Dose = Annotated[int, Field(ge=0, le=MAX_DOSE)]


class Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Validate what a user gave, where None means "not given"."""
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise InputError("; ".join(map(cls._explain, error.errors()))) from None

    @field_validator("*")
    @classmethod
    def _can_be_saved(cls, value: Any) -> Any:
        try:
            json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        except (TypeError, ValueError):
            raise ValueError("should be UTF-8 text or plain JSON data") from None
        return value

    @classmethod
    def _explain(cls, fault: Mapping[str, Any]) -> str:
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, cls.model_fields, n=1)
            return f"there is no setting '{name}'" + (f" (is it '{close[0]}'?)" if close else "")
        given = "" if name in ("headers", "extra_body", "base_url") else f", not {fault['input']!r}"
        return f"setting '{name}': {fault['msg'].replace('Input should', 'should')}{given}"


class TaskSettings(Checked):
    """What is asked. The hosts take exactly these as arguments."""

    protocol: str = "grounding"
    items: Annotated[str | None, BeforeValidator(_as_text)] = None
    """A bank, a file or a `datasets` id. By default, the protocol's own bank."""
    split: str | None = None
    columns: dict[str, str] = {}
    """Our field name to the file's column name."""
    n: PositiveInt | None = None
    """How many items."""
    seed: int = Field(default=0, ge=0)
    system_prompt: str | None = None
    conditions: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    share: float = Field(default=1.0, gt=0, le=1)
    """The share of items that also get the conditions other than the default."""
    doses: Annotated[tuple[Dose, ...], BeforeValidator(_listed)] = STANDARD_DOSES
    template: str | None = None
    """The user message of the `passages` condition."""
    rounds: PositiveInt = 1
    """How often `are-you-sure` asks."""
    judge: str | None = None
    """The model that grades prose answers in `solvability`."""

    @field_validator("doses")
    @classmethod
    def _ladder(cls, doses: tuple[int, ...]) -> tuple[int, ...]:
        if not any(doses):
            raise ValueError("should hold a dose above 0")
        # Dose 0 is always asked: the prior and the confidence baselines rest on it.
        return tuple(sorted({0, *doses}))


class ModelSettings(Checked):
    """How a model is reached and read."""

    read: Literal["auto", "logprobs", "sample", "text"] = "auto"
    samples: PositiveInt = 10
    """Draws for each cell, when the model is read by sampling."""
    max_tokens: PositiveInt | None = None
    """Room for a reply. By default, what the probe finds is needed."""
    provider: str | None = None
    base_url: str | None = None
    api_key_var: str | None = None
    extra_body: dict[str, Any] = {}
    headers: dict[str, str] = Field(default={}, exclude=True, repr=False)  # they may hold a key
    concurrency: PositiveInt = 32
    timeout: PositiveFloat = 120.0
    """Seconds after which a call counts as stalled."""

    @field_serializer("base_url")
    def _without_credentials(self, url: str | None) -> str | None:
        return url and re.sub(r"(?<=//)[^/]*@|[?#].*", "", url)

    @field_serializer("extra_body")
    def _without_keys(self, body: dict[str, Any]) -> dict[str, Any]:
        return without_keys(body)


class Limits(Checked):
    """When to stop before the items run out."""

    precision: float | None = Field(default=None, gt=0, lt=1)
    max_calls: PositiveInt | None = None
    time_budget: PositiveFloat | None = None
    """Seconds. This and `max_calls` hold for each model; the totals hold for all together."""
    total_max_calls: PositiveInt | None = None
    total_time_budget: PositiveFloat | None = None


class Settings(TaskSettings, ModelSettings, Limits):
    """All that decides a run, for any one model."""
