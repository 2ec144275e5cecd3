"""What one evaluation in verifiers v1 has seen, and where the host keeps it."""

import shlex
import traceback
from dataclasses import dataclass, field
from functools import partial

import verifiers.v1 as vf
from verifiers.v1.cli.output import output_path, saved_config_path
from verifiers.v1.configs.cli.eval import EvalConfig

from grounding_meter_env.hosts.dashboard import Means
from grounding_meter_env.hosts.rows import StudyRows
from grounding_meter_env.hosts.verdict import conclude, saved_in
from grounding_meter_env.runs.sources.host_output import (
    INFO_KEY,
    SavedRollout,
    as_results,
)


def _callers_config() -> EvalConfig | None:
    """The host tells an environment neither its folder nor how many rollouts a row gets, so they
    are read from the call that loads the tasks. None when something else loads them."""
    configs = (frame.f_locals.get("config") for frame, _ in traceback.walk_stack(None))
    return next((config for config in configs if isinstance(config, EvalConfig)), None)


@dataclass
class Evaluation:
    """A worker in a pool loads no tasks, and so has none."""

    study_rows: StudyRows
    config: EvalConfig | None = field(default_factory=_callers_config)
    selected: int = 0
    """How many rows the host selected."""
    succeeded: int = 0
    means: Means = field(default_factory=Means)
    unsaved: list[SavedRollout] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return bool(self.config and self.succeeded >= self.selected * self.config.num_rollouts)

    def add(self, trace: vf.Trace) -> None:
        trace.metrics = self.means.add(trace.metrics)
        self.succeeded += trace.ok
        if not self.config and INFO_KEY in trace.info:
            self.unsaved.append(SavedRollout(**trace.info[INFO_KEY]))

    def conclude(self) -> None:
        if self.config:
            folder = output_path(self.config)
            saved = shlex.quote(str(saved_config_path(folder)))
            notes = [] if self.finished else [f"To finish the run: vf-eval @ {saved} --resume"]
            conclude(partial(saved_in, folder), folder, notes)
        elif self.unsaved:
            conclude(lambda: as_results("verifiers", self.unsaved), None)
