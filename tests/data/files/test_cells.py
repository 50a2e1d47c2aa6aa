from datetime import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgp.data.files.dates import parse_date
from dgp.data.numerals import parse_number


@pytest.mark.parametrize(
    "cells, values",
    [
        (["1,234.5", "1,000", "7"], [1234.5, 1000, 7]),
        (["1.234,5", "1.000", "7"], [1234.5, 1000, 7]),
        (["1\xa0234,5", "1'000", "0,125"], [1234.5, 1000, 0.125]),
        (["1,234,567", "12,34,567"], [1234567, 1234567]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["−1", "(2.5)", "3-", "+4", "１２", "1e3", ".5"], [-1, -2.5, -3, 4, 12, 1000, 0.5]),
        (["$1,200.50", "-$3", "($4)", "5"], [1200.5, -3, -4, 5]),
        (["45%", "7.5 %"], [45, 7.5]),
        (["998 CC", "1197 CC", "null CC", *["2200 CC"] * 30], [998, 1197, None, *[2200] * 30]),
        (["58.16 bhp", "74bhp"], [58.16, 74]),
        (["R$8,000", "R$950"], [8000, 950]),
        (["30 minutes", "1 minute", "45 Minutes"], [30, 1, 45]),
        (["Rs. 1,200.50", "Rs. 80", "Rs. 900"], [1200.5, 80, 900]),
        ([" $1,618.50 ", " $-   "], [1618.5, 0]),
        (["17:30", "05:15", "1:45 PM"], [17.5, 5.25, 13.75]),
        (["7h 30m", "19h", "45m", "1d 2h"], [7.5, 19, 0.75, 26]),
        (["Q1", "Q2", "Q3", "Q4"], ["Q1", "Q2", "Q3", "Q4"]),
        (["A11", "A12", "A14"], ["A11", "A12", "A14"]),
        (["1st", "2nd", "3rd"], ["1st", "2nd", "3rd"]),
        (["1", "NA", "n/a", "?", "-", "None", "NULL", "#DIV/0!", " ", "2"], [1, *[None] * 8, 2]),
        (["007", "12", "007"], ["007", "12", "007"]),
        (["0"] * 500 + ["0.25"] * 30, [0] * 500 + [0.25] * 30),
        (["4111111111111111111", "4111111111111111112"], ["4111111111111111111", "4111111111111111112"]),
        (["2", "4", "more"] * 3, ["2", "4", "more"] * 3),
        (["Yes", "no", "Y", "FALSE", "1", "NA"], [True, False, True, False, True, None]),
        (["F", "F"], ["F", "F"]),
        (["yes", "no", "unknown"], ["yes", "no", "unknown"]),
        (["None", "mild", "NA", "?", "Na"], ["None", "mild", None, None, "Na"]),
        (["EU", "NA", "APAC", ""], ["EU", "NA", "APAC", None]),
        (["+", "-", "?"], ["+", "-", None]),
        (["male", "Male", "Male", " MALE ", "Male.", "other"], [*["Male"] * 5, "other"]),
        (["M", "F", "M", "m"], ["M", "F", "M", "M"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["Anna", "ANNA", "Anna", "ANNA", "Anna", "Ruth", "Omar"], [*["Anna"] * 5, "Ruth", "Omar"]),
        (["Jan 2024", "2024 Feb", "2024, March"], [datetime(2024, month, 1) for month in (1, 2, 3)]),
    ],
)
def test_cells_are_typed(column, cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    "cells",
    [
        ["1. Never married", "2. Married", "3. Widowed"] * 5,
        ["1. No"] * 99 + ["2. Yes"],
        ["6 months", "1 year", "2 years", "5 years"] * 5,
        ["4 or less hours", "5 hours", "6 hours", "7 hours"] * 5,
        [f"{number} {street} St" for number in range(1, 30) for street in ("High", "Mill", "Park", "Elm")],
        [f"{year} Q{quarter}" for year in range(1990, 2020) for quarter in (1, 2, 3, 4)],
        ["E3E3", "E3E4", "E2E3", "E4E4"] * 5,
    ],
)
def test_labels_with_a_number_in_them_stay_labels(column, cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "31 Jan 2024",
        "31-JAN-24",
        "January 31st, 2024",
    ]
    + ["Wed, 31 Jan 2024 00:00:00 GMT", "2024-01-31T05:30:00+05:30", "1/31/2024 12:00 AM"],
)
def test_dates(column, cell):
    assert column([cell, "n/a"]) == [pd.Timestamp("2024-01-31"), None]


@pytest.mark.parametrize(
    "cells, separator, option, readings",
    [
        (["12", "1,234"], ",", "decimal", {".": 1234, ",": 1.234}),
        (["12", "1.234"], ";", "decimal", {".": 1.234, ",": 1234}),
        (["950", "1.200"], "\t", "decimal", {".": 1.2, ",": 1200}),
        (["1/1/24", "01/02/24"], ",", "dates", {"dmy": datetime(2024, 2, 1), "mdy": datetime(2024, 1, 2)}),
        (["AA", "Aa", "aa", "AA"], ",", "case", {"keep": "Aa", "merge": "AA"}),
    ],
)
def test_ambiguity_names_row_value_and_option(column, cells, separator, option, readings):
    with pytest.raises(ValueError, match=f"Row 3, column 'a': '{cells[1]}' .* the {option} option"):
        column(cells, separator)
    for choice, value in readings.items():
        assert column(cells, separator, **{option: choice})[1] == value


def test_other_columns_settle_a_doubt(read):
    table = read("a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n")
    assert table.iloc[0].tolist() == [1234, 0.5, datetime(2024, 2, 1), datetime(2024, 2, 13)]


@pytest.mark.parametrize("n_rows", [5, 30_000])
@pytest.mark.parametrize("stray", ["about 5", "inf", "5..5", "0x10"])
def test_a_stray_word_is_missing_with_a_note(read, column, n_rows, stray):
    cells = [f"{number}.5" for number in range(n_rows)]
    cells[3] = stray
    assert column(cells)[2:5] == column(cells, types={"a": "number"})[2:5] == [2.5, None, 4.5]
    (note,) = read("a\tb\n" + "".join(f"{cell}\tx\n" for cell in cells)).attrs["notes"]
    assert f"missing: 1, such as '{stray}'" in note
    assert column(cells, types={"A": "text"})[3] == stray


@pytest.mark.parametrize(
    "cells, message",
    [
        (["2024-01-31", "2024-02-01", "2024-02-30"], "Row 4.*is not a date"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "Row 4.*is not a date"),
        (["5 kg", "7 kg", "9 lb"], "Row 4.*another unit"),
    ],
)
def test_other_slips(column, cells, message):
    with pytest.raises(ValueError, match=message):
        column(cells)


def test_the_one_telling_cell_is_found_in_a_long_column(column):
    assert column(["1.500"] * 3000 + ["2,5"], ";")[-2:] == [1500, 2.5]
    assert column(["12"] * 3000 + ["1.234,5"], ";")[-1] == 1234.5
    assert column(["10001"] * 3000 + ["00701"])[-1] == "00701"


def test_the_frame_can_be_changed(read):
    table = read("x,at\n1.5,2024-01-01\n")
    table.loc[0, "x"], table.loc[0, "at"] = 2.5, datetime(2020, 1, 1)
    assert table.iloc[0].tolist() == [2.5, datetime(2020, 1, 1)]


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["", ",", ",.3f", ".17e"]))
def test_formatted_numbers_come_back(number, form):
    word = format(number, form)
    expected = float(word.replace(",", ""))
    assert parse_number(word, ".") == expected
    assert parse_number(word.translate(str.maketrans(".,", ",.")), ",") == expected


@given(
    st.datetimes(datetime(1940, 1, 1), datetime(2039, 12, 31)),
    st.sampled_from([("%d/%m/%Y", "dmy"), ("%m-%d-%y", "mdy"), ("%y/%m/%d", "ymd"), ("%B %d, %Y", "dmy")]),
    st.sampled_from([" %H:%M:%S.%f", " %I:%M:%S.%f %p"]),
)
def test_formatted_dates_come_back(moment, day, time):
    assert parse_date(moment.strftime(day[0] + time), day[1]) == moment
