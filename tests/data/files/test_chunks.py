import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dgp
from dgp.data.columns import UNSEEN, Column, infer_column
from dgp.data.files import delimited, make_problem, read_chunks, write_csv

AGE, SEEN = Column("age", "number"), Column("seen", "date")


@pytest.fixture
def stream(save, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 30)

    def stream(text, columns, **options):
        chunks = list(read_chunks(save(text), columns, **options))
        return pd.concat(chunk.cells for chunk in chunks), pd.concat(chunk.features for chunk in chunks)

    return stream


def test_cells_are_carried_as_typed_and_names_matched_loosely(stream):
    pressure = Column("blood_pressure", "number")
    cells, features = stream("id,Blood Pressure , AGE,,\n007,1.50,?,,\n008,2,41,,\n", [AGE, pressure])
    assert cells.to_dict("list") == {
        "id": ["007", "008"],
        "Blood Pressure": ["1.50", "2"],
        "AGE": ["?", "41"],
    }
    pd.testing.assert_frame_equal(features, pd.DataFrame({"age": [np.nan, 41], "blood_pressure": [1.5, 2]}))


@pytest.mark.parametrize(
    "categories, cell, code",
    [
        (("2", "4", "more"), "4", 1),
        (("007", "012"), "12", 1),
        (("Female", "Male"), " MALE", 1),
        (("AA", "Aa"), "Aa", 1),
        (("AA", "Aa"), "aa", UNSEEN),
        ((False, True), "Yes", 1),
        ((False, True), "0", 0),
        ((False, True), "maybe", UNSEEN),
        (("no", "yes"), "TRUE", 1),
        ((1, 2), "2.0", 1),
        (("EU", "NA"), "NA", 1),
        (("None", "mild"), "None", 0),
        (("None", "mild"), "NA", np.nan),
        (("Cl", "Na"), "n/a", np.nan),
    ],
)
def test_one_row_is_read_by_the_models_categories(stream, categories, cell, code):
    column = Column("c", "category", categories)
    _, features = stream(f"id,c\n1,{cell}\n", [column])
    np.testing.assert_equal(column.encode(features["c"]), [code])


def test_a_file_with_no_rows_gives_its_header(stream):
    cells, features = stream("id,age,c\n", [AGE, Column("c", "category", ("a",))])
    assert (list(cells), features.shape) == (["id", "age", "c"], (0, 2))


def test_a_later_chunk_settles_the_order_of_dates_and_it_stays_settled(stream):
    days = [*range(1, 14), *range(1, 13)]
    text = "seen,x\n" + "".join(f"{day}/2/2024,1\n" for day in days)
    assert stream(text, [SEEN])[1]["seen"].tolist() == [pd.Timestamp(2024, 2, day) for day in days]
    with pytest.raises(ValueError, match="Row 27.*not a date"):
        stream(text + "2/13/2024,1\n", [SEEN])


@pytest.mark.parametrize(
    "text, ages",
    [
        ("age,x\n1,a\n,\n\n  \n2,b\n" + ",\n" * 40, [1, np.nan, 2]),
        ("age,x\n1,a\n" + ",\n" * 40 + "2,b\n", [1, *[np.nan] * 40, 2]),
        ("age,x\n,\n", [np.nan]),
        ('age\n1\n\n""\n2\n\n', [1, np.nan, np.nan, 2]),
    ],
)
def test_a_row_with_every_value_missing_keeps_its_place(stream, text, ages):
    np.testing.assert_equal(stream(text, [AGE])[1]["age"].tolist(), ages)


def test_a_skipped_footer_is_told(save):
    (chunk,) = read_chunks(save("who,age,\nAnn,1,\nBo,2,\nTotal,3,\n"), [AGE])
    assert chunk.notes == ("The table ends at row 3; the text below it was skipped.",)
    assert len(chunk.cells) == 2


def test_a_missing_column_is_named(stream):
    with pytest.raises(ValueError, match="needs the column 'age'"):
        stream("id,height\n1,2\n", [AGE])


def test_headerless_files_go_by_position_with_or_without_the_class(stream):
    columns, names = [Column("column_3", "category", ("u", "v"))], ["column_2", "column_3", "column_4"]
    for text in ("a,p,v,q\n", ",p,v,q\n", "p,v,q\n", "p,v,\n", "column_3\nv\n"):
        assert stream(text, columns, fitted_on=names)[1]["column_3"].tolist() == ["v"], text
    with pytest.raises(ValueError, match="no header and 5 columns"):
        stream("a,b,p,v,q\n", columns, fitted_on=names)


def test_chunks_encode_as_the_training_table_does(shared_data):
    for path in [*shared_data.glob("raw/*"), *shared_data.glob("paper/h*")]:
        features = make_problem(dgp.read_table(path), 1 if path.name == "wine.arff" else None).features
        columns = [infer_column(name, cells) for name, cells in features.items()][::2]
        streamed = pd.concat(chunk.features for chunk in read_chunks(path, columns))
        for column in columns:
            np.testing.assert_equal(
                column.encode(streamed[column.name]), column.encode(features[column.name])
            )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('a,;"\n é', max_size=12).map(str.strip), min_size=1, max_size=25),
    st.sampled_from(",;\t"),
)
def test_every_row_survives_in_order_wherever_chunks_are_cut(stream, notes, separator):
    rows = [[str(number), note, note] for number, note in enumerate(notes)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["age", "first", "last"], *rows])
    cells, features = stream(text.getvalue(), [AGE])
    assert features["age"].tolist() == list(range(len(rows)))
    written = io.StringIO()
    write_csv([cells[:3], cells[3:]], written)
    assert list(csv.reader(io.StringIO(written.getvalue()))) == [["age", "first", "last"], *rows]


def test_formulas_stay_text_and_numbers_stay_numbers():
    formulas, plain = (
        ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\tx"],
        ["-5", "-1.5e-3", "+4", "-1,5", "-", "a=b"],
    )
    written = io.StringIO()
    write_csv([pd.DataFrame({"=name": formulas + plain, "p": -0.25, "label": True})], written)
    header, *rows = csv.reader(io.StringIO(written.getvalue()))
    assert header == ["'=name", "p", "label"]
    assert rows == [[cell, "-0.25", "True"] for cell in ["'" + cell for cell in formulas] + plain]
