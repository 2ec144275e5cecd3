"""The id under which `prime` and `vf-eval` import this environment.

Each generation of verifiers lacks the other's API, so an adapter loads only when it is asked for.
"""

from importlib import import_module
from typing import Any

__all__ = ["MeterEnv", "MeterHarness", "MeterTaskset", "load_environment"]  # noqa: F822


def load_environment(**arguments: Any) -> Any:
    """The environment for verifiers v0, which `prime eval run` uses."""
    from grounding_meter_env.hosts.v0 import MeterEnvironment

    return MeterEnvironment(arguments)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("grounding_meter_env.hosts.v1"), name)
