"""Arrow reads CSV several times faster than Python, and alike where the lines are regular."""

import io
import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

from grounding_meter_env.tables.arrow import arrow_block
from grounding_meter_env.tables.table import BLOCK_ROWS, Block
from grounding_meter_env.tables.values import normalise


def regular_block(
    lines: list[str], first: int, delimiter: str, header: Sequence[str]
) -> Block | None:
    """None unless each line is one whole row of data, as wide as the header and quoted by rule."""
    if len(lines) < BLOCK_ROWS:
        lines = lines[: len(lines) - next((n for n, x in enumerate(lines[::-1]) if x.strip()), 0)]
    mark = r"\t" if delimiter == "\t" else re.escape(delimiter)
    field = rf'("([^"\s]|"")([^"\r\n]|"")*"|""|[^"\s{mark}][^"\r\n{mark}]*)?'
    line = rf"^{field}({mark}{field}){{{len(header) - 1}}}\r?\n?$"
    places = [str(at) for at in range(len(header))]
    text = "".join(lines).encode()
    try:
        if not pc.all(pc.match_substring_regex(pa.array(lines, pa.string()), line)).as_py():
            return None
        parsed = read_csv(
            io.BytesIO(text),
            ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=places),
            ParseOptions(delimiter=delimiter),
            ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
        )
    except pa.ArrowException:
        return None
    title, column = max(zip(header, parsed.columns, strict=True), key=lambda pair: len(pair[0]))
    if pc.any(pc.equal(column, title)).as_py():  # the header again
        return None
    block = arrow_block(first, dict(zip(map(normalise, header), parsed.columns, strict=True)))
    return block if len(block[0]) == len(lines) else None
