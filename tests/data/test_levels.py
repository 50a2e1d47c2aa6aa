import pandas as pd
import pytest

from dgp.data.columns import infer_column
from dgp.data.levels import with_levels


def levels(cells):
    cells = pd.Series(cells)
    return with_levels(infer_column("x", cells), cells)


@pytest.mark.parametrize(
    "ordered",
    [
        ["<18", "18-24", "25-64", "65+"],
        ["under $5,000", "$5,000 to $9,999", "$10,000 or more"],
        ["(-5, 0]", "(0, 10]", "(10, 100]"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["<0", "0<=X<200", ">=200"],
    ],
)
def test_ranges_are_put_in_order(ordered):
    column = levels(ordered[::-1])
    assert column.ordered and list(column.categories) == ordered


def test_a_range_that_training_lacks_gets_its_place():
    categories = levels(["735-739", "745-749", "750-754"]).categories
    start = categories.index("730-734")
    assert categories[start : start + 4] == ("730-734", "735-739", "740-744", "745-749")


@pytest.mark.parametrize(
    "cells",
    [["1-5", "3-8"], ["1-5", "6-9", "unknown"], ["1-2 kg", "3-4 lb"], ["101", "205"], ["2020-01", "2020-02"]],
)
def test_other_categories_have_no_order(cells):
    assert not levels(cells).ordered
