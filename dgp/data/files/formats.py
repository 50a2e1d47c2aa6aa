"""Which format a file is in, going by its content."""

import re
from functools import partial
from itertools import islice
from pathlib import Path

from dgp.data.extras import from_extra
from dgp.data.files.delimited import read_delimited
from dgp.data.files.grid import HEAD_ROWS, Grid
from dgp.data.files.options import Options
from dgp.data.files.parquet import read_parquet
from dgp.data.files.text import Opener, find_encoding, lines_of, open_bytes, open_text

_HEAD_CHARACTERS = 1 << 18
_ARFF = re.compile(r"(?i)\s*(%.*\n\s*)*+(@relation|\Z)")
_NOT_A_TABLE = re.compile(r'(?i)\s*(\[\s*)?\{\s*"|\s*<(!doctype|html|\?xml)|%PDF|.*([\x01-\x08]|\0.\0)')


def read_grid(path: Path, options: Options) -> Grid:
    """The cells of a file in any format."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a pipe, not a file.")
    with open_bytes(path) as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return read_parquet(path)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        with from_extra("excel"):
            from dgp.data.files.workbook import read_workbook
        return read_workbook(path, options.sheet)
    opener = partial(open_text, path, options.encoding or find_encoding(path))
    head = _head(opener, options.skip or 0)
    start = "".join(head)
    if not start.strip():
        raise ValueError("The file has no rows.")
    if _NOT_A_TABLE.match(start):
        raise ValueError("The file is not CSV, ARFF, xlsx or Parquet, or else it needs the encoding option.")
    if not _ARFF.match(start):
        return read_delimited(opener, head, options)
    with from_extra("arff"):
        from dgp.data.files.arff import read_arff
    return read_arff(opener)


def _head(opener: Opener, skip: int) -> list[str]:
    """The first lines, and fewer of them if they are long."""
    head, size = [], 0
    with opener() as file:
        for line in islice(lines_of(file), skip, skip + HEAD_ROWS):
            head.append(line)
            size += len(line)
            if size > _HEAD_CHARACTERS and len(head) > 20:
                break
    return head
