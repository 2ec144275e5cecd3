import sys
from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.hosts import (
    call,
    copy_project,
    loopback_only,
    pip_install,
    started,
    without_the_project,
)
from tests.support.known_model import known_model
from tests.support.server import serve


@pytest.fixture(scope="package")
def hosts(tmp_path_factory):
    """Starts each host when it is first asked for."""
    with serve(known_model) as platform, ExitStack() as stack:
        environment = loopback_only(platform.url, tmp_path_factory.mktemp("home"))

        @cache
        def start(name):
            host = started(name, environment, lambda: tmp_path_factory.mktemp(name))
            return stack.enter_context(host)

        yield start


@pytest.fixture(params=["v0", "v1"])
def host(request, hosts):
    return hosts(request.param)


@pytest.fixture(scope="package")
def wheel(tmp_path_factory):
    """Built from the source distribution, so that a file missing from either one shows."""
    project = copy_project(tmp_path_factory.mktemp("project"))
    call(sys.executable, "-m", "build", "--no-isolation", cwd=project, env=None)
    (built,) = project.glob("dist/*.whl")
    return built


@pytest.fixture(scope="package")
def from_wheel(wheel, tmp_path_factory):
    """Gives the commands of an environment like that of `python`, with the wheel installed."""

    @cache
    def install(python):
        commands = without_the_project(python, tmp_path_factory.mktemp("venv"))
        pip_install(commands, wheel)
        return commands

    return install
