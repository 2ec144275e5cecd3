import pytest

from grounding_meter_env.models.endpoint import caller
from grounding_meter_env.models.endpoint.providers import PROVIDERS


@pytest.fixture(autouse=True)
def short_waits_and_no_keys(monkeypatch):
    monkeypatch.setattr(caller, "FIRST_DELAY", 0.001)
    monkeypatch.setattr(caller, "LONGEST_DELAY", 0.01)
    names = [name for each in PROVIDERS.values() for name in (each.key_var, each.url_var) if name]
    for name in [*names, "OPENAI_BASE_URL"]:
        monkeypatch.delenv(name, raising=False)
