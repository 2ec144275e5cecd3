"""What a `weigh-evidence` run shows."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from grounding_meter_env.protocols.figures import MAIN, Analysis, Dots, Figure
from grounding_meter_env.protocols.grounding.checks import (
    on_letter_mass,
    on_lost_draws,
    on_one_letter,
)
from grounding_meter_env.protocols.item_view import (
    REPLY,
    RIGHT,
    SCORED,
    WRONG,
    CellView,
    ItemView,
    ItemViewer,
    Saved,
    first_of,
)
from grounding_meter_env.protocols.manifest import Manifest
from grounding_meter_env.protocols.record_table import exported_format
from grounding_meter_env.protocols.weigh_evidence import kinds, narration
from grounding_meter_env.protocols.weigh_evidence.protocol import WeighEvidence
from grounding_meter_env.protocols.weigh_evidence.scores import score
from grounding_meter_env.stats.estimators import Mean

TABLE = exported_format([WeighEvidence], needed=("truth", "falsehood", "p_a"))

_ROWS = {
    **kinds.KINDS,
    "conflict": "passages in conflict",
    "near": "a well-known fact under a falsehood near the truth",
    "far": "a well-known fact under a falsehood far from the truth",
}
_KEY = {
    "Right letter": "where the right option stood",
    "Written": "the letter that the model chose",
    "P(right)": "the probability of the right option",
}


def analyse(records: pd.DataFrame, manifest: Manifest) -> Analysis:
    scores, extremes, missing = score(records)
    may_decline = records["stratum"].astype(object).eq(kinds.KNOWN_FALSE)
    by_kind = {narration.TITLES[f"accuracy_{kind}"]: f"accuracy_{kind}" for kind in kinds.KINDS}
    return Analysis(
        scores=scores,
        figures=[
            Figure("accuracy", "P(right) over all rows", Mean("accuracy"), "higher"),
            *map(_figure, _ROWS),
        ],
        explain=partial(narration.explain, scores),
        elaborate=narration.elaborate,
        advise=narration.advise,
        key_figures=narration.KEY_FIGURES,
        titles=narration.TITLES,
        method=narration.METHOD,
        item_columns=["accuracy"],
        item_viewer=ItemViewer(_view, _KEY),
        flag="wrong",
        choose_by="accuracy",
        breakdowns=("stratum", "relation"),
        extremes=extremes,
        missing=missing,
        plots=[Dots("kinds", "Right, by kind of row", "P(right)", by_kind, baseline=0.5)],
        invalid=_faults_of_letters(records, may_decline),
        may_decline=may_decline,
        warnings=on_lost_draws(records),
    )


def _faults_of_letters(records: pd.DataFrame, may_decline: pd.Series) -> list[str]:
    """Keeping to one letter is no fault where that letter is nearly always the right one."""
    by_letters = records[lettered := records["read"].astype(object).ne("text")]
    if len(by_letters) < kinds.FEWEST_TO_JUDGE:
        return []
    is_balanced = kinds.commonest_share(list(by_letters["truth"])) <= kinds.MOST_OF_ONE_LETTER
    one_letter = on_one_letter(by_letters, "its accuracy is only that of a guess")
    return [
        *on_letter_mass(by_letters, may_decline[lettered]),
        *(one_letter if is_balanced else ()),
    ]


def _figure(part: str) -> Figure:
    name = f"accuracy_{part}"
    return Figure(
        name,
        f"P(right) given {_ROWS[part]}",
        Mean(name),
        "higher",
        section=MAIN if name in narration.KEY_FIGURES else "By cue and falsehood",
        undefined="no row of this kind was read",
        broken_down=False,
    )


def _view(records: Sequence[Saved]) -> ItemView:
    return ItemView({"Right answer": first_of(records, "right_answer")}, list(map(_cell, records)))


def _cell(record: Saved) -> CellView:
    truth, letter, p_a = record["truth"], record.get("letter"), record.get("p_a")
    p_right = p_a if p_a is None or truth == "A" else 1 - p_a
    columns = dict(zip(_KEY, (truth, letter, p_right), strict=True))
    outcome = record["status"] if p_right is None else WRONG if p_right < 0.5 else RIGHT
    return CellView(record, columns, outcome, SCORED if record.get("read") == "text" else REPLY)
