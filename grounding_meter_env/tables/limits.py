"""How much a table may hold: well above real use, and low enough to refuse a wrong file at once."""

from grounding_meter_env.errors import InputError

MB = 1_000_000
FILE_BYTES = 4000 * MB
"""For formats that are read a row at a time."""
WHOLE_FILE_BYTES = 250 * MB
"""For what is held in memory whole: an item file, a JSON document, an unpacked workbook."""
ROWS = 20_000_000
LINE_CHARACTERS = 16_000_000
FIELD_CHARACTERS = 1_000_000
NESTING = 32


def check_size(name: str, size: int, limit: int, kind: str) -> None:
    if size > limit:
        raise InputError(
            f"{name} is too large: {size / MB:,.0f} MB, and the limit for {kind} is "
            f"{limit // MB:,} MB"
        )
