import numba
import numpy as np
import pytest

from dgp.kernels.blocks import load, new_blocks, tally, total


def test_a_block_beyond_the_array_is_caught_where_bounds_are_checked(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    count = numba.njit(lambda blocks, index: total(tally(load(blocks, index))))
    blocks = new_blocks(3)
    blocks[2] = np.arange(8)
    assert count(blocks, 2) == 12
    for index in (3, -1):
        with pytest.raises(IndexError):
            count(blocks, index)
