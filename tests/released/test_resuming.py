"""A folder of the release resumes, and nothing that it holds is paid for again."""

from collections import Counter

import pytest

from grounding_meter_env import run
from tests.released.half_finished import FOLDERS, ONE_DRAW_A_CALL, RUNS, copy_run
from tests.released.pinning import (
    HERE,
    PROTOCOLS,
    any_protocol,
    assert_keeps,
    conversation,
    point_values,
    read_json,
)
from tests.support.command import records_in
from tests.support.server import serve


@pytest.mark.parametrize("name", RUNS)
def test_a_killed_run_ends_as_an_undisturbed_one(name, tmp_path, monkeypatch):
    monkeypatch.chdir(HERE / "inputs")
    expected = read_json(FOLDERS / f"{name}.json")
    with serve(any_protocol, ONE_DRAW_A_CALL) as server:
        folder = copy_run(FOLDERS / name, tmp_path / "run", server.url)
        summary = run(model="scripted", base_url=server.url, out=folder, **RUNS[name][0])
    assert Counter(map(conversation, server.requests)) == expected["still_to_ask"]
    assert_keeps(point_values(summary), expected["undisturbed"])
    assert len(records_in(folder)) == read_json(folder / "run.json")["planned_cells"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_finished_run_asks_no_cell(protocol, server, tmp_path):
    source = HERE / "format-1" / protocol
    folder = copy_run(source, tmp_path / "run", server.url)
    summary = run(model="scripted", out=folder, **read_json(folder / "run.json")["settings"])
    assert not server.requests
    assert records_in(folder) == records_in(source)
    assert_keeps(point_values(summary), point_values(read_json(source / "summary.json")))
