"""One table, saved in the ways that people, spreadsheets and libraries save it."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def grid(rows):
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def csv_text(lines, delimiter=",", end="\n", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, **options).writerows(lines)
    return text.getvalue()


def jsonl_text(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def xlsx_bytes(*sheets):
    """A cell is a value, or a pair of a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for lines in sheets:
        sheet = book.create_sheet()
        for row, line in enumerate(lines, 1):
            for column, cell in enumerate(line, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.cell(row, column, value).number_format = code
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def parquet_bytes(table):
    file = io.BytesIO()
    pq.write_table(table if isinstance(table, pa.Table) else pa.Table.from_pylist(table), file)
    return file.getvalue()


def save(folder, content, name="table.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def _csv(rows, **options):
    return csv_text(grid(rows), **options)


def _renamed(rows, rename):
    return [{rename(name): cell for name, cell in row.items()} for row in rows]


def _decimal_commas(rows):
    def comma(cell):
        return repr(cell).replace(".", ",") if isinstance(cell, float) else cell

    return [list(map(comma, line)) for line in grid(rows)]


def _spaced(rows):
    quoted = ([f'"{str(cell).replace(chr(34), 2 * chr(34))}"' for cell in x] for x in grid(rows))
    return "".join(", ".join(line) + "\n" for line in quoted)


def _by_column(rows, shape):
    return json.dumps({name: shape([row[name] for row in rows]) for name in rows[0]})


WAYS = {
    "csv": _csv,
    "crlf": lambda rows: _csv(rows, end="\r\n"),
    "cr": lambda rows: _csv(rows, end="\r", quoting=csv.QUOTE_ALL),
    "bom": lambda rows: _csv(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: _csv(rows, delimiter="\t", end="\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda rows: _csv(rows).encode("utf-16-be"),
    "utf-32": lambda rows: _csv(rows).encode("utf-32"),
    "windows-1252": lambda rows: _csv(rows).encode("cp1252"),
    "semicolons and decimal commas": lambda rows: csv_text(_decimal_commas(rows), ";"),
    "quoted decimal commas": lambda rows: csv_text(_decimal_commas(rows)),
    "pipes": lambda rows: _csv(rows, delimiter="|"),
    "sep line": lambda rows: "sep=;\n" + _csv(rows, delimiter=";"),
    "spaces after commas": _spaced,
    "title rows": lambda rows: '"Quiz" 3, with an answer; final\n\n# From: me\n' + _csv(rows),
    "code fence": lambda rows: f"```csv\n{_csv(rows)}```\n",
    "empty rows": lambda rows: csv_text(x for line in grid(rows) for x in (line, [], [" ", ""])),
    "empty columns": lambda rows: csv_text(["", *line, ""] for line in grid(rows)),
    "header words": lambda rows: _csv(_renamed(rows, lambda n: f" {n.replace('_', ' ').title()} ")),
    "column order": lambda rows: csv_text(line[::-1] for line in grid(rows)),
    "joined files": lambda rows: f"\ufeff{_csv(rows[:1])}\ufeff{_csv(rows[1:])}",
    "jsonl": jsonl_text,
    "jsonl in utf-16": lambda rows: jsonl_text(rows).replace("\n", "\r\n\r\n").encode("utf-16"),
    "jsonl in capitals": lambda rows: jsonl_text(_renamed(rows, str.upper)),
    "json": lambda rows: json.dumps(rows, indent=1),
    "json in a wrapper": lambda rows: json.dumps({"version": 2, "rows": rows}),
    "json from jq": lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows),
    "json by column": lambda rows: _by_column(rows, list),
    "json from pandas": lambda rows: _by_column(rows, lambda cells: dict(enumerate(cells))),
    "json by index": lambda rows: json.dumps(dict(enumerate(rows))),
    "json split": lambda rows: json.dumps({"columns": list(rows[0]), "data": grid(rows)[1:]}),
    "parquet": parquet_bytes,
    "xlsx": lambda rows: xlsx_bytes(grid(rows)),
    "xlsx with notes and titles": lambda rows: xlsx_bytes(
        [["Read me"]], [["Title"], [], *([None, *line] for line in grid(rows))]
    ),
}
