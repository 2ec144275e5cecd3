"""Joins one model's runs of two protocols, where one of them declares how."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import pandas as pd

from grounding_meter_env.protocols import declared_by_each
from grounding_meter_env.protocols.figures import JointAnalysis
from grounding_meter_env.protocols.manifest import Manifest
from grounding_meter_env.protocols.results import Results
from grounding_meter_env.summaries.matching import Match
from grounding_meter_env.summaries.summary import Summary

SIDE_BY_SIDE = "side-by-side"
"""What such a summary has in place of a protocol's name."""


def side_by_side(summaries: Sequence[Summary]) -> list[Summary]:
    joint = declared_by_each("JOINT")
    return [
        _joined(other, own, analyse)
        for other, own in permutations(summaries, 2)
        if other.model == own.model and (analyse := (joint[own.protocol] or {}).get(other.protocol))
    ]


def _joined(other: Summary, own: Summary, analyse: JointAnalysis) -> Summary:
    runs, match = (other, own), Match(other, own)
    shared = match.shared if match.paired else match.shared[:0]
    analysis = analyse(other.analysis.scores.loc[shared], own.analysis.scores.loc[shared])
    warnings = [f"The {run.protocol} run is incomplete." for run in runs if not run.complete]
    if shared.empty:
        warnings.append("The runs share no item. Give both the same --items, and no -n.")
    analysis = replace(
        analysis,
        invalid=[f"The {run.protocol} run is not valid." for run in runs if not run.valid],
        warnings=warnings,
        details={**analysis.details, "shared_items": len(shared)},
    )
    records = pd.concat([run.results.records for run in runs], join="inner", ignore_index=True)
    path = " and ".join(run.results.path for run in runs)
    manifest = Manifest(protocol=SIDE_BY_SIDE, model=own.model)
    return Summary(Results(path, manifest, records, lambda: iter(())), analysis)
