"""The data behind the page's table of items.

Each item's records are compressed on their own. Its prompts share most of their words, so they
shrink many times over, and the page unpacks only the item that is opened.
"""

import base64
import json
import math
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from grounding_meter_env.protocols import protocol_named
from grounding_meter_env.summaries.summary import Summary

# For a whole page; runs share them equally.
MOST_ROWS, MOST_RECORDS, MOST_BYTES = 5000, 200_000, 8_500_000
MOST_ITEMS_OF_A_RUN, LONGEST_QUESTION = 1500, 1000
# Already in the item's row, or of no use to a reader.
_LEFT_OUT = {"item", "stratum", "group", "fingerprint", "question", "calls"}
_LEFT_OUT |= {"prompt_tokens", "completion_tokens"}


def listing(runs: Mapping[str, Summary], share: float = 1.0) -> dict[str, Any]:
    """`share` is how much of the page's room these runs have."""
    columns = list(dict.fromkeys(c for run in runs.values() for c in run.analysis.item_columns))
    rows = [
        row for label, run in runs.items() for row in _rows(label, run, columns, share / len(runs))
    ]
    if len(runs) > 1:
        flagged = {row["item"] for row in rows if row["flagged"]}
        rows.sort(key=lambda row: (row["item"] not in flagged, row["item"]))
    return {
        "columns": columns,
        "several": len(runs) > 1,
        "flag": next(iter(runs.values())).analysis.flag,
        "total": sum(len(run.items) for run in runs.values()),
        "rows": rows,
    }


def _rows(label: str, run: Summary, columns: list[str], share: float) -> Iterator[dict[str, Any]]:
    most = min(MOST_ITEMS_OF_A_RUN, math.ceil(MOST_ROWS * share))
    sizes = _first_items(run.results.records, MOST_RECORDS * share)
    items = run.items[run.items["item"].isin(sizes.index)].head(most)
    packed = _packed_records(run, sizes[items["item"]].to_dict())
    flags = run.analysis.scores[run.analysis.flag].eq(1) if run.analysis.flag else {}
    room = MOST_BYTES * share
    for item in items.astype(object).where(items.notna(), None).to_dict("records"):
        row = {
            "run": label,
            "item": item["item"],
            "stratum": item["stratum"],
            "question": item["question"] and item["question"][:LONGEST_QUESTION],
            "flagged": bool(flags.get(item["item"], False)),
            "scores": [_brief(item.get(column)) for column in columns],
            "records": packed.get(item["item"]),
        }
        if (room := room - len(json.dumps(row))) < 0:
            return
        yield row


def _first_items(records: pd.DataFrame, room: float) -> pd.Series:
    """How many records each has. Keeping to the first items spares reading the whole file."""
    codes, ids = pd.factorize(records["item"])
    sizes = pd.Series(codes).value_counts().sort_index().set_axis(list(ids))
    return sizes[sizes.cumsum() - sizes < room]


def _packed_records(run: Summary, awaited: dict[str, int]) -> dict[str, str]:
    """An item is packed as soon as its last record has come, so few are held at a time."""
    held: dict[str, list[dict[str, Any]]] = defaultdict(list)
    packed = {}
    for record in run.results.stream():
        if (item := record["item"]) in awaited:
            held[item].append(record)
            if len(held[item]) == awaited[item]:
                packed[item] = _pack(held.pop(item), run)
                del awaited[item]
        if not awaited:
            break
    return packed | {item: _pack(records, run) for item, records in held.items()}


def _shown(record: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _brief(value)
        for name, value in record.items()
        if value is not None and name not in _LEFT_OUT
    }


def _brief(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 4) if math.isfinite(value) else None
    return value


def _pack(records: list[dict[str, Any]], run: Summary) -> str:
    """In the order of their cells, the default condition first: they were written as they came."""
    protocol = protocol_named(run.protocol)

    def place(record: dict[str, Any]) -> list[Any]:
        key = (record[name] for name in protocol.record_type.KEY)
        return [record["condition"] != protocol.conditions[0], *key]

    shown = json.dumps([_shown(record) for record in sorted(records, key=place)])
    return base64.b64encode(zlib.compress(shown.encode())).decode()
