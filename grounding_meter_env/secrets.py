"""Which names mark a value as a key, so that it is never shown or saved."""

import re
from collections.abc import Mapping
from typing import Any

MASK = "[key]"

# Body fields need the narrower pattern: `max_tokens` and `prompt_cache_key` are not keys.
_SECRET_FIELD = re.compile(r"api.?key|secret|password|authorization|(access|auth|^).?token$", re.I)
_SECRET_HEADER = re.compile(r"auth|key|token|secret|password|cookie|signature|^sig$", re.I)


def names_a_secret(name: str) -> bool:
    """Whether a header or a URL's query parameter of this name may hold a key."""
    return bool(_SECRET_HEADER.search(name))


def secrets_in(headers: Mapping[str, str]) -> tuple[str, ...]:
    """The keys in these headers, without a scheme such as "Bearer"."""
    values = [value.strip() for name, value in headers.items() if names_a_secret(name)]
    return tuple(re.sub(r"(?i)^(?:bearer|basic|token) +", "", value) for value in values)


def without_keys(fields: Any) -> Any:
    """Request fields as they may be saved: some gateways take their key in the body."""
    if not isinstance(fields, dict):
        return fields
    return {k: MASK if _SECRET_FIELD.search(k) else without_keys(v) for k, v in fields.items()}
