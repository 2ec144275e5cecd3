import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.charts import draw_each_chart_once

pytest_plugins = ["tests.support.ollama"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
draw_each_chart_once()


def pytest_collection_finish():
    """Loading a model collects garbage, which would walk all that torch and verifiers hold."""
    gc.freeze()


@pytest.fixture(autouse=True)
def no_real_endpoint(monkeypatch):
    """A developer's own keys and endpoint must never be what a test calls."""
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name in ("OPENAI_BASE_URL", "MODEL_PROXY_URL"):
            monkeypatch.delenv(name)
