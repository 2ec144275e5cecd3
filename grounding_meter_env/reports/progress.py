"""What a run shows while it works. All of it goes to standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from grounding_meter_env.reports.text import plain

LOG_EVERY_SECONDS = 20


class Display:
    """A bar with the time left; in a log or a notebook, a line now and then."""

    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("", visible=False)
        self._logged = time.monotonic()

    def say(self, message: str) -> None:
        self._bar.console.print(Text(plain(message)), soft_wrap=True)

    def expect(self, total: int, done: int) -> None:
        self._bar.reset(self._task, total=total, completed=done, visible=True)

    def advance(self) -> None:
        self._bar.advance(self._task)
        if self._bar.disable and time.monotonic() - self._logged > LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            (task,) = self._bar.tasks
            left = f", {timedelta(seconds=task.time_remaining)} left" if task.time_remaining else ""
            self.say(f"{task.completed:.0f}/{task.total} cells{left}")


@contextmanager
def display() -> Iterator[Display]:
    console = Console(stderr=True, force_jupyter=False)
    columns = BarColumn(), MofNCompleteColumn(), "cells,", TimeRemainingColumn(), "left"
    bar = Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )
    with bar:
        yield Display(bar)
