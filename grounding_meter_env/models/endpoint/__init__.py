"""A model behind an OpenAI-compatible endpoint."""

import os

from grounding_meter_env.calls import Allowance
from grounding_meter_env.models.endpoint.model import Endpoint
from grounding_meter_env.models.endpoint.providers import locate
from grounding_meter_env.models.endpoint.transport import Response, Transport, connect, from_client
from grounding_meter_env.settings import Access

__all__ = ["Endpoint", "Response", "Transport", "connect", "from_client", "open_endpoint"]


def open_endpoint(name: str, access: Access, allowance: Allowance) -> Endpoint:
    address = locate(access, os.environ)
    transport = connect(address.url, address.key, access.headers, key_var=address.key_var)
    return Endpoint(name, access, allowance, transport)
