"""The id under which `prime` and `vf-eval` import this environment.

Each generation of verifiers lacks the other's API, so an adapter loads only when it is asked for.
"""

from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import Any

__all__ = ["MeterEnv", "MeterHarness", "MeterTaskset", "load_environment"]  # noqa: F822

_REMEDIES = {
    "v0": "load_environment needs verifiers 0.2.0 to 0.3.1. With a later one, use vf-eval",
    "v1": "it needs verifiers 0.4.0 or later. Upgrade, or use vf-eval or prime eval run, which in "
    "this version go through the v0 API",
}


def load_environment(**arguments: Any) -> Any:
    """The environment for verifiers v0, which `prime eval run` uses."""
    return _adapter("v0").MeterEnvironment(arguments)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_adapter("v1"), name)


def _adapter(api: str) -> ModuleType:
    try:
        return import_module(f"grounding_meter_env.hosts.{api}")
    except ImportError as error:
        if not (error.name or "").startswith("verifiers."):
            raise
        raise ImportError(
            f"grounding-meter cannot run through the {api} API of verifiers "
            f"{version('verifiers')}: {_REMEDIES[api]}"
        ) from None
