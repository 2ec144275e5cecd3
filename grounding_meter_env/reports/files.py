"""Writing a report's files, with a clear message when that cannot be done."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from grounding_meter_env.errors import InputError
from grounding_meter_env.reports.content import Subject, runs_of


@contextmanager
def created(path: Path, subject: Subject) -> Iterator[BinaryIO]:
    sources = {Path(run.results.path).resolve() for run in runs_of(subject).values()}
    if path.resolve() in sources | {source / "cells.jsonl" for source in sources}:
        raise InputError(f"cannot write {path}: the results are being read from it")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
