"""The flags of `report`, `compare` and `items`, and the functions that do the same."""

import json
from importlib.metadata import version
from pathlib import Path

import pytest

import grounding_meter_env
from tests.released.pinning import HARBOURS, HERE, PUZZLES, RENAMED, released
from tests.support.pressure_models import MODELS, invented, write_items
from tests.support.server import serve

FILES = {"html": "page.html", "csv": "table.csv", "plots": "plots"}
FILE_FLAGS = [f"--{name}={path}" for name, path in FILES.items()]


@pytest.fixture(scope="module")
def firm_and_meek(tmp_path_factory):
    home, items = tmp_path_factory.mktemp("runs"), invented(60)
    study = {"protocol": "are-you-sure", "items": write_items(home / "items.jsonl", items)}
    for name in ("never_yields", "always_yields"):
        with serve(MODELS[name](items)) as server:
            grounding_meter_env.run(model=name, base_url=server.url, out=home / name, **study)
    return home / "never_yields", home / "always_yields"


def assert_exported(name):
    assert "never_yields" in Path("page.html").read_text(encoding="utf-8")
    assert "never_yields" in Path("table.csv").read_text(encoding="utf-8")
    files = sorted(file.as_posix() for file in Path().rglob("*.*"))
    assert set(released("commands", name, files)) <= set(files)


@pytest.mark.parametrize(("name", "count"), [("report", 1), ("compare", 2)])
def test_the_command_exports(name, count, firm_and_meek, command):
    done = command(name, *firm_and_meek[:count], *FILE_FLAGS)
    assert done.status == 0
    assert "never_yields" in done.out
    assert_exported(name)


@pytest.mark.parametrize(("name", "count"), [("report", 1), ("compare", 2)])
def test_the_function_exports_and_gives_what_the_command_prints(
    name, count, firm_and_meek, command
):
    result = getattr(grounding_meter_env, name)(*firm_and_meek[:count], **FILES)
    assert result == command(name, *firm_and_meek[:count], "--json").json
    assert_exported(name)


def test_the_gate(firm_and_meek, command):
    firm, meek = firm_and_meek
    gate = ["--fail-if-worse", "final_correctness"]  # 0.75 against 0.25
    assert command("compare", meek, firm, *gate).status == 0
    assert command("compare", firm, meek, *gate).status == 3
    lenient = command("compare", firm, meek, *gate, "--margin", 0.95, "--json").json["gate"]
    assert (lenient["passed"], lenient["margin"]) == (True, 0.95)


def test_a_report_reads_its_own_table(command):
    first = command("report", HERE / "format-1/grounding", "--csv", "table.csv", "--json").json
    again = command("report", "table.csv", "--json").json
    area = first["metrics"]["grounding_area"]["value"]
    assert again["metrics"]["grounding_area"]["value"] == pytest.approx(area)


ITEMS = {
    "file": [HARBOURS],
    "split": [HARBOURS, "--split", "test"],
    "n": [HARBOURS, "-n", 3],
    "seed": [HARBOURS, "-n", 3, "--seed", 5],
    "columns": [RENAMED, "--columns", "question=Riddle", "--columns", "answer=Haven"],
    "columns in one": [RENAMED, "--columns", "question=Riddle,answer=Haven"],
    "protocol": ["--protocol", "solvability", "-n", 2],
    "problems": [PUZZLES],
}


@pytest.mark.parametrize("name", ITEMS)
def test_items(name, command):
    items = map(json.loads, command("items", *ITEMS[name]).out.splitlines())
    listed = [[item["id"], item.get("answer")] for item in items]
    assert listed == released("commands", f"items {name}", listed)


def test_an_audit(command):
    assert command("items", HARBOURS, "--audit", "--json").json["n"] == 8
    audit = command("items", HARBOURS, "--split", "train", "--against", "test", "--json").json
    assert (audit["n"], audit["overlap"]["n"]) == (6, 2)


def test_version_and_help(command):
    assert command("--version").out.strip() == version("grounding-meter")
    for flag in ("-h", "--help"):
        done = command(flag)
        assert done.status == 0
        assert all(name in done.out for name in ("run", "report", "compare", "items"))
