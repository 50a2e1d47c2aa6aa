import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgp.data.cuts import round_numbers

floats = st.floats(allow_nan=False, allow_infinity=False)


def round_number(low, high):
    return round_numbers(np.array([low], float), np.array([high], float))[0]


@given(floats, floats)
def test_a_round_cut_separates_its_neighbours(first, second):
    low, high = sorted([first, second])
    if low < high:
        assert low <= round_number(low, high) < high


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (30, 31, 30),
        (1.94, 2.45, 2),
        (1.8e-5, 2.3e-5, 2e-5),
        (-3, 4, 0),
        (1187, 1260, 1200),
        (*np.float32([0.1, 0.2]).tolist(), 0.15),
    ],
)
def test_cuts_have_the_fewest_digits(low, high, cut):
    assert round_number(low, high) == cut
