from grounding_meter_env import run
from grounding_meter_env.reports import progress
from tests.support.pressure_models import ITEMS, always_yields, write_items
from tests.support.server import serve


def test_replies_are_counted_while_no_cell_has_had_both_turns(tmp_path, monkeypatch):
    shown = []

    def before_a_cell_ends(display):
        shown.append(progress._state(*display._bar.tasks))

    monkeypatch.setattr(progress.Display, "advance", before_a_cell_ends)
    with serve(always_yields(ITEMS)) as server:
        place = {"model": "m", "base_url": server.url, "out": tmp_path / "run"}
        run("are-you-sure", items=write_items(tmp_path / "items.jsonl"), concurrency=1, **place)
    assert shown[0] == f"0/{len(ITEMS)} cells, replies so far: 2"
