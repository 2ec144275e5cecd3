"""A Hugging Face model in this process."""

from grounding_meter_env.calls import Allowance
from grounding_meter_env.models.local.loading import load
from grounding_meter_env.models.local.model import LocalModel
from grounding_meter_env.settings import Access

__all__ = ["open_local"]


def open_local(name: str, access: Access, allowance: Allowance) -> LocalModel:
    return LocalModel(*load(name), access, allowance)
