"""With no --out, a command resumes only if it finds the folder that the release named for it."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.released.pinning import HERE, PROTOCOLS, released

# The name hashes the address, so that must be fixed. Nothing can listen on port 0.
NOWHERE = "http://127.0.0.1:0/v1"
COMMANDS = [
    "",
    *PROTOCOLS,
    "-n 3",
    "-n 3 --doses 1,3",
    "-n 3 --seed 7",
    "-n 3 --system-prompt 'Be brief, señor.'",
    """-n 3 --extra-body '{"top_k": 5, "api_key": "hidden", "a": {"b": 1.0}}'""",
    "-n 3 --conditions passages --template '{context} So: {question}'",
    "-n 3 --conditions stated,echo --share 0.5",
    "-n 3 --read sample --samples 4",
    "-n 3 --no-logprobs",
    "-n 3 --max-tokens 50",
    "-n 3 --provider vllm",
    "-n 3 --split test",
    "-n 3 -c 2 --timeout 9 --max-calls 500 --header X-Team:a",
    "-n 3 --rounds 1 --doses 1,2,3,4,5,6",
    "--precision 0.05",
    "--precision 0.05 --items harbours.csv",
    "--items harbours.csv",
    "are-you-sure -n 3 --rounds 3 --conditions neutral",
    "are-you-sure -n 3 --doses 1,2,3,4,5,6",
    "defend-concede --items harbours.csv --system-prompt 'Be brief.'",
    "solvability -n 4 --judge judge",
    "solvability -n 4 --seed 7 --conditions all",
    "solvability --items puzzles.jsonl --system-prompt 'Be brief.'",
]


@pytest.fixture
def folder_of(command, tmp_path):
    """A file called `runs` is in the way, so the command names its folder and calls nothing."""
    shutil.copytree(HERE / "inputs", tmp_path, dirs_exist_ok=True)
    Path("runs").touch()

    def name(*arguments):
        done = command("run", *arguments)
        assert done.status == 2
        return re.search(r"runs/(\S+-[0-9a-f]{6})\b", done.err)[1]

    return name


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_finds_its_folder(line, folder_of):
    name = folder_of(*shlex.split(line), "-m", "org/Model:7b", "--base-url", NOWHERE)
    assert name == released("default_folders", line, name)


def test_an_address_from_the_environment(folder_of, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", NOWHERE)
    name = folder_of("-m", "scripted", "-n", 3)
    assert name == released("default_folders", "OPENAI_BASE_URL", name)


def test_a_model_in_this_process(folder_of):
    name = folder_of("-m", "hf:./weights", "-n", 3)
    assert name == released("default_folders", "hf:./weights", name)
