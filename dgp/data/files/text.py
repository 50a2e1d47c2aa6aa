"""A file, compressed or not, as lines of text."""

import gzip
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TextIO

import charset_normalizer

from dgp.data.files.options import MAX_LINE

_SAMPLE_BYTES = 1 << 18
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # strictest first: almost any bytes pass for the last

Opener = Callable[[], TextIO]


def open_bytes(path: Path) -> IO[bytes]:
    """The file's bytes, unpacked if it is gzip."""
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return io.BufferedReader(gzip.open(path)) if packed else path.open("rb")


def find_encoding(path: Path) -> str:
    """UTF-8, UTF-16 or Windows text, judged by the first stretch that is not plain ASCII."""
    with open_bytes(path) as file:
        while (sample := file.read(_SAMPLE_BYTES)) and sample.isascii():
            pass
        sample += file.readline(MAX_LINE)  # so as not to end inside a character
        sample += file.read(1) if sample.startswith(b"\xff\xfe") else b""  # a UTF-16 newline's other byte
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0)
    if not matches:
        raise ValueError(
            "The file is not UTF-8, UTF-16 or Windows text; if it is text, set the encoding option."
        )
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def open_text(path: Path, encoding: str) -> TextIO:
    """The file's text, with no byte-order mark and with every line end as a newline."""
    file = io.TextIOWrapper(open_bytes(path), encoding)
    if file.read(1) != "\ufeff":
        file.seek(0)
    return file


def lines_of(file: TextIO) -> Iterator[str]:
    """The lines from here on, each no longer than the limit."""
    while line := file.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise ValueError(f"The file has a line of more than {MAX_LINE:,} characters, which is the limit.")
        yield line
