"""A text file's encoding and lines."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self, TextIO

from grounding_meter_env.errors import InputError
from grounding_meter_env.tables.limits import LINE_CHARACTERS, MB

_MARKS = {  # UTF-32's mark starts with UTF-16's, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# Nearly any bytes decode as Windows-1252, so look for signs that they are something else.
_NOT_WESTERN = re.compile(
    rb"[\x81\x8d\x8f\x90\x9d]"  # not in the code page
    rb"|[\x80-\x9f\xa1-\xff]{4}|[\xc0-\xdb\xe0-\xe3\xe5-\xf5]{3}"  # Cyrillic, Greek, East Asian
    rb"|[\xc2\xc3][\x80-\xbf]|\xe2\x80"  # partly UTF-8
    rb"|[a-z][\x83\x87-\x8a\x8c\x8e\x9f]"  # Mac Roman or DOS accents
    rb"|[a-z][\xb3\xb9\xbf][a-z]"  # Central European
)


@dataclass(frozen=True)
class TextFile:
    path: Path
    name: str
    encoding: str

    @classmethod
    def of(cls, path: Path, name: str) -> Self:
        with path.open("rb") as file:
            head = file.read(4096)
        encoding = _evident_encoding(head)
        if not encoding and head.count(0) > len(head) / 20:
            raise InputError(f"{name} is not a table: it holds binary data")
        if (line := _first_bad_line(path, encoding or "utf-8")) is None:
            return cls(path, name, encoding or "utf-8")
        if encoding or any(map(_NOT_WESTERN.search, _blocks(path))):
            tried = encoding or "UTF-8, and the file does not look like Windows-1252"
            raise InputError(f"{name}, line {line}: the encoding is not {tried}; save it as UTF-8")
        return cls(path, name, "cp1252")

    def open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, newline="")

    def head(self) -> str:
        with self.open() as file:
            return file.read(65536)

    def lines(self) -> Iterator[str]:
        with self.open() as file:
            for number, line in enumerate(iter(partial(file.readline, LINE_CHARACTERS), ""), 1):
                if len(line) == LINE_CHARACTERS:
                    raise InputError(
                        f"{self.name}, line {number} is longer than the limit of "
                        f"{LINE_CHARACTERS:,} characters"
                    )
                yield line.lstrip("\ufeff")  # files joined end to end keep their marks


def _evident_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    start = head[:32]  # column names are in Latin letters, whose other byte in UTF-16 is 0
    if any(start[::2]) != any(start[1::2]) and len(start) > 3:
        return "utf-16-le" if any(start[::2]) else "utf-16-be"
    return None


def _first_bad_line(path: Path, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for block in _blocks(path):
            decoder.decode(block)
            line += block.count(b"\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    return None


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, MB), b"")
