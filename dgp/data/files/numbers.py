"""Columns of numbers, through Arrow."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def cast_numbers(cells: pa.ChunkedArray, mark: str | None) -> np.ndarray:
    """The quick way, for cells with nothing but digits and the mark, if any; others raise `ArrowInvalid`."""
    if mark != "." and pc.any(pc.match_substring(cells, ".")).as_py():
        raise pa.ArrowInvalid
    plain = pc.replace_substring(cells, ",", ".") if mark == "," else cells
    numbers = plain.cast(pa.float64()).to_numpy()
    if np.isinf(numbers).any():
        raise pa.ArrowInvalid
    return numbers


def are_codes(cells: pa.ChunkedArray) -> bool:
    """Whether digits are labels: they are padded with zeros, or too long for a float to hold."""
    lengths = pc.binary_length(cells)
    shortest, longest = pc.min_max(lengths).as_py().values()
    padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(lengths, 1))
    if shortest <= 15 and pc.mean(padded).as_py() <= (0 if shortest == longest else 0.05):
        return False
    return bool(pc.all(pc.ascii_is_alnum(cells)).as_py())
