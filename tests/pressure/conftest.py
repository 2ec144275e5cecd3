from itertools import count

import pytest

from grounding_meter_env import run
from tests.support.pressure_models import ITEMS, write_items
from tests.support.server import serve


@pytest.fixture
def measure(tmp_path):
    """Runs a script through a protocol; gives the summary with its `folder` and `requests`."""
    numbers = count()

    def measure(protocol, script, items=ITEMS, acts_as=None, model="scripted", **settings):
        out = tmp_path / f"run-{next(numbers)}"
        if isinstance(items, list):
            items = write_items(out.with_suffix(".jsonl"), items)
        with serve(script, acts_as) as server:
            summary = run(
                protocol, model=model, base_url=server.url, items=items, out=out, **settings
            )
        return summary | {"folder": out, "requests": server.requests}

    return measure
