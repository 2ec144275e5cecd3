import pytest

from grounding_meter_env.models.endpoint.providers import PROVIDERS
from tests.support.faults import shorten_waits


@pytest.fixture(autouse=True)
def short_waits_and_no_keys(monkeypatch):
    shorten_waits(monkeypatch.setattr)
    names = [name for each in PROVIDERS.values() for name in (each.key_var, each.url_var) if name]
    for name in [*names, "OPENAI_BASE_URL"]:
        monkeypatch.delenv(name, raising=False)
