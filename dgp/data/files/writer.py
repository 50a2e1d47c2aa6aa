"""Writing CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^\s*[-=+@]|^[\t\r]"
_HARMLESS = r"^\s*(-+|\+|[-+][$€£¥]?[0-9.,'’ \x{a0}\x{202f}]+([eE][-+]?[0-9]+)?[%$€£¥]?)\s*$"
_QUOTED = '",;\t\r\n'  # a spreadsheet may split at semicolons or tabs too, and find a formula after one


def write_csv(frames: Iterable[pd.DataFrame], file: TextIO) -> None:
    """Write frames with the same columns as one CSV, under one header.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Signed numbers do not.
    """
    for count, frame in enumerate(frames):
        if count == 0:
            file.write(",".join(_fields(frame.columns.astype(str).to_series()).to_pylist()) + "\n")
        lines = pc.binary_join_element_wise(*(_fields(cells) for _, cells in frame.items()), ",")
        file.write("".join(f"{line}\n" if line else '""\n' for line in lines.to_pylist()))


def _fields(cells: pd.Series) -> pa.Array:
    if cells.dtype.kind in "fiu":
        return pa.array(cells).cast(pa.string()).fill_null("")
    text = pa.array(cells.astype(pd.StringDtype("pyarrow"))).cast(pa.string()).fill_null("")
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    content = bytes(text.buffers()[-1] or b"")  # one look at all the cells spares most columns the patterns
    if any(sign in content for sign in (b"=", b"+", b"-", b"@", b"\t", b"\r")):
        risky = pc.and_not(
            pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _HARMLESS)
        )
        text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    if any(sign in content for sign in _QUOTED.encode()):
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(pc.match_substring_regex(text, f"[{_QUOTED}]"), quoted, text)
    return text
