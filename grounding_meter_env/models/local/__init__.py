"""A Hugging Face model in this process."""

from grounding_meter_env.calls import CallCounter
from grounding_meter_env.models.local.loading import load
from grounding_meter_env.models.local.model import LocalModel
from grounding_meter_env.settings import ModelSettings

__all__ = ["open_local"]


def open_local(name: str, settings: ModelSettings, counter: CallCounter) -> LocalModel:
    return LocalModel(*load(name), settings, counter)
