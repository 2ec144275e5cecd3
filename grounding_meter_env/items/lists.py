"""The lists in an item's cells that are more than lists of texts: passages, and aliases."""

import re
from contextlib import suppress

from grounding_meter_env.tables.values import as_list, as_text, normalise

TEXT_KEYS = ("text", "page_content", "content", "contents", "passage", "passage_text", "chunk")
"""Where retrievers keep a passage's text, the preferred one first."""

_OBJECT = re.compile(r"""\{\s*["']""")
_DATA = re.compile(r"""(?s)(?:array)?(?:[\[({]\s*)+(?:["'].*?["']\s*[:,]|\w+: ["'\d])""")
_QUOTED_LIST = re.compile(r"""\[[\s\[]*["']""")


def as_passages(cell: object) -> tuple[str, ...]:
    """One passage or a list. Each is a text, or a retriever's object such as {doc_id, text}."""
    if isinstance(cell, str) and _OBJECT.match(cell.lstrip()):
        with suppress(ValueError):  # an object with no text of its own is itself the passage
            return as_passages(f"[{cell}]")
    entries = [cell] if isinstance(cell, dict) else as_list(cell)
    return tuple(filter(None, map(_passage, entries)))


def _passage(entry: object) -> str:
    if isinstance(entry, dict):
        fields = {normalise(str(key)): value for key, value in entry.items()}
        if not (key := next((key for key in TEXT_KEYS if key in fields), None)):
            raise ValueError("has an object with no 'text' in it")
        entry = fields[key]
    if isinstance(entry, list | tuple | dict):
        raise ValueError("should be a list of texts, or of objects that each have a 'text'")
    return as_text(entry)


def is_written_list(cell: object) -> bool:
    """Whether a text spells out a list of texts. "[1, 2]" and "[sic]" do not."""
    with suppress(ValueError):
        if isinstance(cell, str) and _QUOTED_LIST.match(cell.lstrip()):
            return as_list(cell) != [as_text(cell)]
    return False


def looks_like_data(text: str) -> bool:
    """Whether a text is a list, a tuple or an object written out, in whatever notation."""
    return text.endswith(("]", ")", "}")) and bool(_DATA.match(text))


def as_spellings(cell: object) -> tuple[str, ...]:
    """The ways to write one answer: a list of them, which some data sets wrap in a second list."""
    entries = as_list(cell)
    if len(entries) == 1 and isinstance(entries[0], list):
        entries = entries[0]
    if any(isinstance(entry, list | tuple | dict) for entry in entries):
        raise ValueError("should be one answer, or one list of its aliases")
    return tuple(filter(None, map(as_text, entries)))
