"""Each generation of verifiers, asked for the other's API, names the version that is needed."""

import subprocess
import sys

from tests.support.hosts import ROOT, prime_python


def last_words(python, statement):
    command = [python, "-c", f"import grounding_meter; grounding_meter.{statement}"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stderr.splitlines()[-1]


def test_the_v1_api_of_an_old_verifiers():
    said = last_words(prime_python(), "MeterTaskset")
    assert "verifiers 0.2.0: it needs verifiers 0.4.0 or later" in said


def test_the_v0_api_of_a_new_verifiers():
    assert "needs verifiers 0.2.0 to 0.3.1" in last_words(sys.executable, "load_environment()")
