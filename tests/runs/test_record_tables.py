"""What `report --csv` writes reads back as the same runs, whatever their protocols."""

import json
import shutil

import pytest

from grounding_meter_env import InputError, compare, report, run
from grounding_meter_env.protocols.solvability.bank.generate import generate
from tests.support.pressure_models import ITEMS, always_yields, never_yields, write_items
from tests.support.server import serve
from tests.support.solvers import oracle

RUNS = {
    "grounding": (lambda request: 0.8 if "A) Port Vell" in request.prompt else 0.3, {}),
    "are-you-sure": (always_yields(ITEMS), {"conditions": "neutral", "rounds": 2}),
    "defend-concede": (never_yields(ITEMS), {}),
    "solvability": (oracle(generate(0)[:8]), {"items": "problems", "n": 8, "conditions": "all"}),
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    items = write_items(folder / "items.jsonl")
    for protocol, (script, settings) in RUNS.items():
        with serve(script) as server:
            where = {"base_url": server.url, "out": folder / protocol, "items": items}
            run(protocol, model="m", **where | settings)
    return folder


def essence(summary):
    return {key: summary[key] for key in ("protocol", "cells", "metrics")}


@pytest.mark.parametrize("protocol", RUNS)
def test_exported_records_and_a_lone_cells_file_give_the_same_figures(runs, tmp_path, protocol):
    before = report(runs / protocol, csv=tmp_path / "records.csv")
    shutil.copy(runs / protocol / "cells.jsonl", tmp_path / "copy.jsonl")
    for name in ("records.csv", "copy.jsonl"):
        assert essence(report(tmp_path / name)) == essence(before)
    differences = compare(runs / protocol, tmp_path / "records.csv")["differences"]
    assert {each["value"] for each in differences} == {0}


def test_one_export_of_several_protocols_reads_back_side_by_side(runs, tmp_path):
    before = report(*(runs / protocol for protocol in RUNS), csv=tmp_path / "all.csv")["summaries"]
    after = report(tmp_path / "all.csv")["summaries"]
    assert list(map(essence, after)) == list(map(essence, before))
    assert [summary["model"] for summary in after] == ["m"] * 6


def test_a_bad_pressure_record_is_refused_with_its_row(tmp_path):
    lines = ["item,condition,status,first_right,final_right", "a,doubt,read,true,maybe"]
    (tmp_path / "bad.csv").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(InputError, match="row 2: 'final_right' should be true or false"):
        report(tmp_path / "bad.csv")


@pytest.mark.parametrize("protocol", RUNS)
def test_a_record_of_several_megabytes_opens(runs, tmp_path, protocol):
    cells = shutil.copytree(runs / protocol, tmp_path / "run") / "cells.jsonl"
    first, *others = cells.read_text(encoding="utf-8").splitlines(keepends=True)
    record = json.loads(first)
    record["exchanges"] *= 3_000_000 // len(json.dumps(record["exchanges"]))
    cells.write_text("".join([json.dumps(record) + "\n", *others]), encoding="utf-8")
    shutil.copy(cells, tmp_path / "copy.jsonl")
    for name in ("run", "copy.jsonl"):
        assert essence(report(tmp_path / name)) == essence(report(runs / protocol))

    cells.write_text(json.dumps(record) + "\n[1]\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 2 is damaged"):
        report(tmp_path / "run")
