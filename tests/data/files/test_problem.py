import numpy as np
import pandas as pd
import pytest

from dgp.data.files import make_problem

N = 40
SHUFFLED = np.random.default_rng(0).permutation(N)


@pytest.fixture
def problem(read):
    def problem(target=None, types=None, **columns):
        frame = pd.DataFrame({"x": SHUFFLED / 4, "class": ["a", "b"] * (N // 2)} | columns)
        return make_problem(read(frame.to_csv(index=False), types=types or {}), target or "class")

    return problem


@pytest.mark.parametrize(
    "target, name", [(None, "1"), ("CLASS", "Class"), (2, "Class"), ("2", "Class"), ("1", "1")]
)
def test_target_by_default_name_or_position(read, target, name):
    assert make_problem(read("x,Class,1\n1.5,a,u\n2.5,b,v\n"), target).labels.name == name


@pytest.mark.parametrize("target", ["klass", 0, 4])
def test_an_unknown_target_lists_the_columns(problem, read, target):
    with pytest.raises(ValueError, match="from 1 to 2, or to 'x' or 'class'"):
        make_problem(read("x,class\n1,a\n2,b\n"), target)


def test_rows_without_a_label_are_counted_and_labels_keep_their_spelling(read):
    problem = make_problem(read("x,ill\n1,Yes\n2,\n3,No\n4,?\n5,y\n6,Yes\n"))
    assert problem.features["x"].tolist() == [1, 3, 5, 6]
    assert problem.labels.tolist() == ["Yes", "No", "Yes", "Yes"]
    assert problem.describe() == [
        "Read 6 rows.",
        "Target 'ill': Yes (3), No (1).",
        "Numbers (1): x.",
        "Left out 2 of the rows: no label.",
    ]
    assert make_problem(read("x,y\n1,1\n2,\n3,0\n")).labels.dtype == np.int64


@pytest.mark.parametrize(
    "name, cells, reason",
    [
        ("CustomerID", SHUFFLED * 7, "an ID"),
        ("Order no.", SHUFFLED, "an ID"),
        ("patient", np.arange(1, N + 1), "row number"),
        ("code", [f"K{number}" for number in SHUFFLED], "an ID"),
        ("remark", [f"called back on day {number % 30}" for number in SHUFFLED], "free text"),
        ("blank", [""] * N, "empty"),
        ("site", ["Oslo"] * N, "the same"),
    ],
)
def test_columns_are_left_out_and_named(problem, name, cells, reason):
    result = problem(**{name: cells})
    assert list(result.features) == ["x"]
    assert reason in result.left_out[name]
    assert f"Left out {name}: " in "\n".join(result.describe())


@pytest.mark.parametrize(
    "name, cells",
    [
        ("income", SHUFFLED * 1013),
        ("paid", SHUFFLED),
        ("Reynolds number", SHUFFLED * 50),
        ("body mass index", SHUFFLED + 15),
        ("pipe ID", SHUFFLED / 8),
        ("year", np.arange(1980, 1980 + N)),
        ("day", np.arange(1, N + 1)),
        ("seen", pd.date_range("2024-01-01", periods=N)),
        ("answer", ["I do not know at all", "I am quite sure of it"] * (N // 2)),
        ("ticked", ["x", ""] * (N // 2)),
    ],
)
def test_measurements_stay(problem, name, cells):
    assert list(problem(**{name: cells}).features) == ["x", name]


def test_a_chosen_type_overrules_the_guesses(problem):
    assert "id" in problem(id=SHUFFLED, types={"id": "number"}).features
    assert problem("n", n=SHUFFLED, types={"n": "category"}).labels.nunique() == N
    assert "kind" in problem(kind=["u", "v"] * (N // 2), types={"kind": "text"}).left_out


@pytest.mark.parametrize(
    "cells, reason",
    [
        (["a"] * N, "only one class"),
        ([""] * N, "empty"),
        (pd.date_range("2024-01-01", periods=N), "dates"),
        ([f"K{number}" for number in SHUFFLED], "too many"),
    ],
)
def test_unfit_targets_are_refused(problem, cells, reason):
    with pytest.raises(ValueError, match=f"The target 'y' .*{reason}"):
        problem("y", y=cells)


@pytest.mark.parametrize(
    ("cells", "is_numeric"), [(SHUFFLED / 3, True), (SHUFFLED * 100, True), (SHUFFLED % 5, False)]
)
def test_a_continuous_target_is_a_number_unless_overruled(cells, is_numeric):
    table = pd.DataFrame({"x": SHUFFLED / 7, "y": cells})
    assert [make_problem(table, task=task).is_numeric for task in (None, "number", "classes")] == [
        is_numeric,
        True,
        False,
    ]


def test_counts_with_a_tail_are_numbers_and_codes_are_classes():
    rng = np.random.default_rng(0)
    days, codes = rng.negative_binomial(4, 0.35, 3000).clip(0, 27), rng.integers(26, size=3000)
    uneven_codes = rng.permutation(28)[days]
    tables = [pd.DataFrame({"x": rng.normal(size=3000), "y": y}) for y in (days, codes, uneven_codes)]
    assert [make_problem(table).is_numeric for table in tables] == [True, False, False]
