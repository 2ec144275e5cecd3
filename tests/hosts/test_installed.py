"""The package outside its checkout."""

import json
import sys
import zipfile

import pytest

from grounding_meter_env.protocols.grounding.settings import GroundingSettings
from grounding_meter_env.runs.study import load_study
from tests.support.hosts import (
    ROOT,
    call,
    copy_project,
    loopback_only,
    pip_install,
    without_the_project,
)
from tests.support.known_model import expected_figures, known_model
from tests.support.server import serve


def assert_runs_the_main_job(commands, folder):
    where = "import grounding_meter_env; print(grounding_meter_env.__file__)"
    with serve(known_model) as server:
        here = {"cwd": folder, "env": loopback_only(server.url, folder)}
        assert call(commands / "python", "-c", where, **here).startswith(str(commands.parent))
        run = ("run", "-m", "scripted", "--base-url", server.url, "-n", "8", "--out", "run")
        call(commands / "grounding-meter", *run, **here)
    summary = json.loads((folder / "run/summary.json").read_text(encoding="utf-8"))
    area = expected_figures(load_study(GroundingSettings(n=8)).items)["grounding_area"]
    assert summary["metrics"]["grounding_area"]["value"] == pytest.approx(area, abs=1e-6)
    assert "grounding_area" in (folder / "run/report.html").read_text(encoding="utf-8")


def test_from_a_wheel(from_wheel, tmp_path):
    assert_runs_the_main_job(from_wheel(sys.executable), tmp_path)


def test_from_a_git_url(tmp_path):
    project = copy_project(tmp_path / "project")
    git = ("git", "-c", "user.name=tests", "-c", "user.email=tests@example.com")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        call(*git, *step, cwd=project, env=None)
    commands = without_the_project(sys.executable, tmp_path / "venv")
    pip_install(commands, f"git+{project.as_uri()}")
    assert_runs_the_main_job(commands, tmp_path)


def test_the_wheel_holds_every_file_of_the_package_and_nothing_loose(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (ROOT / "grounding_meter_env").rglob("*")
    ours = {f.relative_to(ROOT).as_posix() for f in files if f.is_file() and f.suffix != ".pyc"}
    assert held == ours | {"grounding_meter/__init__.py", "grounding_meter/pyproject.toml"}
