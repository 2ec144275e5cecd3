"""A folder a protocol.

Its `protocol.py` exports `PROTOCOL`, the class that asks. Its `analysis.py` exports `analyse`,
which turns records into figures and is loaded apart, so that a run starts without pandas or scipy.
"""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from grounding_meter_env.errors import InputError

if TYPE_CHECKING:
    from grounding_meter_env.protocols.base import AnyProtocol
    from grounding_meter_env.protocols.figures import Analyse

NAMES = ("grounding", "are-you-sure", "defend-concede", "solvability")


def protocol_named(name: str) -> type[AnyProtocol]:
    return _module(name, "protocol").PROTOCOL


def all_protocols() -> list[type[AnyProtocol]]:
    return [protocol_named(name) for name in NAMES]


def analysis_named(name: str) -> Analyse:
    return _module(name, "analysis").analyse


def _module(name: str, part: str) -> ModuleType:
    if name not in NAMES:
        raise InputError(f"there is no protocol '{name}'; choose from {', '.join(NAMES)}")
    return import_module(f"{__name__}.{name.replace('-', '_')}.{part}")
