import gc
import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.support.ollama"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Otherwise every full garbage collection walks all that torch and verifiers have loaded."""
    gc.freeze()


@pytest.fixture(autouse=True)
def no_real_endpoint(monkeypatch):
    """A developer's own keys and endpoint must never be what a test calls."""
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name in ("OPENAI_BASE_URL", "MODEL_PROXY_URL"):
            monkeypatch.delenv(name)
