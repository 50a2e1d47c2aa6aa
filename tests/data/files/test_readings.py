"""What a file shows of its columns, and what a model then reads the same way."""

from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

import dgp
from dgp.data.files import make_problem, read_chunks
from dgp.data.table import make_table


def columns_of(table):
    return make_table(table, np.arange(len(table)) % 2).columns


def scored(path, columns, **options):
    return pd.concat(chunk.features for chunk in read_chunks(path, columns, **options))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$67,349", "$1,200", "$0"], [67349, 1200, 0]),
        (["05-Mar-35", "09-Jan-62"], [datetime(1935, 3, 5), datetime(1962, 1, 9)]),
        (["05-Mar-35", "09-Jan-24"], [datetime(2035, 3, 5), datetime(2024, 1, 9)]),
        (["n", "f", "t"], ["n", "f", "t"]),
        (["45000", "45001"], [45000, 45001]),
    ],
)
def test_cells(column, cells, values):
    assert column(cells) == values


def test_single_quotes_go_as_double_ones_do(read):
    table = read("size,colour,class\n'1','red, dark','no'\n'2','blue','yes'\n'3','?','yes'\n")
    assert table["size"].tolist() == [1, 2, 3] and table["colour"].tolist()[:2] == ["red, dark", "blue"]
    assert table["colour"].isna().tolist() == [False, False, True]
    assert read("size,who\n1,'t Hart\n2,O'Neil's\n")["who"].tolist() == ["'t Hart", "O'Neil's"]


def test_births_are_in_the_past_also_when_one_row_is_scored(read, save):
    columns = columns_of(read("born,x\n05-Mar-35,1\n17-Jul-38,2\n"))
    assert scored(save("born,x\n01-Jan-30,1\n"), columns)["born"][0] == datetime(1930, 1, 1)


def test_the_order_of_dates_is_that_of_training(read, save):
    columns = columns_of(read("at,x\n31/01/2024,1\n01/02/2024,2\n"))
    assert scored(save("at,x\n03/04/2024,1\n"), columns)["at"][0] == datetime(2024, 4, 3)


def workbook(path, rows, formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None, *row])
    for place, shown in enumerate(formats, 2):
        for number in range(2, len(rows) + 1):
            book.active.cell(number, place).number_format = shown
    book.save(path)
    return path


def test_a_workbooks_per_cent_is_that_of_a_csv(read, save, tmp_path):
    path = workbook(tmp_path / "book.xlsx", [["rate", "x"], [0.9, 0.5], [0.07, 2]], ["0%", '0.0" %"'])
    assert dgp.read_table(path).to_dict("list") == {"rate": [90, 7], "x": [0.5, 2]}
    assert scored(path, columns_of(read("rate,x\n90%,1\n5%,2\n")))["rate"].tolist() == [90, 7]
    in_shares = columns_of(read("rate,x\n0.9,1\n0.05,2\n"))
    assert scored(path, in_shares)["rate"].tolist() == [0.9, 0.07]
    with pytest.raises(ValueError, match="'90%' is in %, but the model was fitted on plain numbers"):
        scored(save("rate,x\n90%,1\n"), in_shares)


def test_a_spreadsheets_day_numbers_are_dates(read, save, tmp_path):
    days = [datetime(2023, 3, 15), datetime(2023, 3, 16, 12)]
    path = workbook(
        tmp_path / "book.xlsx", [["seen", "x"], [45000, 1], [45001.5, 2]], ["[$-407]d. mmm yyyy;@"]
    )
    table = read("order_date,x\n45000,1\n45001.5,2\n")
    assert dgp.read_table(path)["seen"].tolist() == table["order_date"].tolist() == days
    assert scored(save("order_date,x\n45000,1\n"), columns_of(table))["order_date"][0] == days[0]


@pytest.mark.parametrize("name", ["", "applicant", "userid", "S.No", "PID"])
def test_row_names_and_running_numbers_are_left_out(read, name):
    numbers = np.random.default_rng(0).permutation(900)[:40] if name == "" else range(1001, 1041)
    text = f"{name},x,class\n" + "".join(
        f"{number},{at % 3},{at // 20}\n" for at, number in enumerate(numbers)
    )
    assert list(make_problem(read(text)).features) == ["x"]


@pytest.mark.parametrize("make", [dgp.CompactGraphClassifier, dgp.DecisionGraphClassifier])
def test_ids_are_left_out_in_python_too(make):
    frame = pd.DataFrame(
        {"who": [f"K{at}" for at in range(60)], "userid": range(1001, 1061), "x": [0, 1, 1] * 20}
    )
    with pytest.warns(UserWarning, match="'who'|'userid'"):
        fitted = make(generations=1, random_state=0).fit(frame, np.arange(60) < 30)
    assert not fitted.feature_importances_[:2].any()


def test_two_titled_sections_are_one_table(read):
    table = read("North,,\nx,y,class\n1,5,a\n2,6,b\n3,,\n,,\nSouth,,\nx,y,class\n6,5,a\n7,6,b\n")
    assert table["x"].tolist() == [1, 2, 3, 6, 7]


@pytest.mark.parametrize("form", ["K{0} {1} {2}", "{2} {1} K{0}"])
def test_a_file_with_no_header_and_an_id_is_scored_by_its_own_model(save, form):
    path = save("".join(form.format(at, at % 4, "ab"[at % 4 > 1]) + "\n" for at in range(30)))
    problem = make_problem(dgp.read_table(path), 3 if form[0] == "K" else 1)
    features = scored(path, columns_of(problem.features), fitted_on=["column_2"], target=problem.labels.name)
    assert features.equals(problem.features.astype(float))


def test_a_model_of_an_array_scores_a_file_with_no_header(save):
    columns = columns_of(np.eye(2))[1:]
    for text in ("1,2\n3,4\n", "1,2,a\n3,4,b\n"):
        assert scored(save(text), columns, fitted_on=["x0", "x1"])["x1"].tolist() == [2, 4]


def test_arffs_declarations_are_heeded(read):
    head = """@relation r
@attribute seen date "yy/MM/dd"
@attribute alley {NA,gravel}
@attribute mark {n,f,t}
@attribute 'owner\\'s sex' {1,2}
@data
"""
    table = read(head + "21/03/15,NA,n,1,\n22/04/16,?,f,2\n23/05/17,gravel,t,1\n")
    assert table.iloc[0].to_dict() == {
        "seen": datetime(2021, 3, 15),
        "alley": "NA",
        "mark": "n",
        "owner's sex": "1",
    }
    assert table["alley"].isna().tolist() == [False, True, False]
    with pytest.raises(ValueError, match="Row 7 .* 5 values for 4 attributes"):
        read(head + "21/03/15,NA,n,1,2\n")
