"""Writing CSV that is safe to open in a spreadsheet."""

from collections.abc import Iterable
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^\s*[-=+@＝＋－＠]|^[\t\r]"
_HARMLESS = r"^\s*(-+|\+|[-+][$€£¥]?[0-9.,'’ \x{a0}\x{202f}]+([eE][-+]?[0-9]+)?[%$€£¥]?)\s*$"


def write_csv(frames: Iterable[pd.DataFrame], file: TextIO) -> None:
    """Write frames with the same columns as one CSV, under one header.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Signed numbers do not.
    """
    for count, frame in enumerate(frames):
        if count == 0:
            file.write(_lines([_fields(pd.Series([str(name)])) for name in frame.columns]))
        file.write(_lines([_fields(cells) for _, cells in frame.items()]))


def _lines(fields: list[pa.Array]) -> str:
    lines = pc.binary_join_element_wise(*fields, ",").to_pylist()
    return "".join((line or '""') + "\n" for line in lines)


def _fields(cells: pd.Series) -> pa.Array:
    if cells.dtype.kind in "fiu":
        return pa.array(cells).cast(pa.string()).fill_null("")
    text = pa.array(cells if cells.dtype.kind == "U" else cells.astype("string")).cast(pa.string()).fill_null("")
    if pc.any(risky := pc.match_substring_regex(text, _FORMULA)).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
        text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    # A spreadsheet may split at semicolons or tabs too, and so start a cell in the middle of this one.
    if pc.any(special := pc.match_substring_regex(text, '[",;\t\r\n]')).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(special, quoted, text)
    return text
