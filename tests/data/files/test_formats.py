import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import dgp
from dgp.data.files.options import MAX_CELL, MAX_COLUMNS

CLEAN = """\
age,income,joined,smoker,city,zip,class
34,52000.5,2024-01-15,yes,Köln,00701,good
45,1200,2023-12-03,no,New York,10001,bad
,130000.75,2022-07-04,yes,Köln,00701,good
29,-999,2024-02-29,no,None,02134,bad
51,48000,2021-11-30,no,New York,10001,good
"""
HEADER, *ROWS = CLEAN.splitlines()
EXPECTED = pd.DataFrame(
    {
        "age": [34, 45, np.nan, 29, 51],
        "income": [52000.5, 1200, 130000.75, -999, 48000],
        "joined": np.array(["2024-01-15", "2023-12-03", "2022-07-04", "2024-02-29", "2021-11-30"], "M8[us]"),
        "smoker": [True, False, True, False, False],
        "city": pd.Categorical(["Köln", "New York", "Köln", "None", "New York"]),
        "zip": pd.Categorical(["00701", "10001", "00701", "02134", "10001"]),
        "class": pd.Categorical(["good", "bad", "good", "bad", "good"]),
    }
)


def lines(*parts):
    return "\n".join(parts) + "\n"


def aligned(justify):
    return lines(*(" ".join(justify(cell, 11) for cell in row.split(",")) for row in [HEADER, *ROWS]))


SAME = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "stray spaces": CLEAN.replace(",", " , "),
    "space before quotes": CLEAN.replace(",New York", ', "New York"'),
    "title": "Customers, by town\n\n" + CLEAN,
    "padded title": "Customers,,,,,,\nExported:,2024-03-01,,,,,\n,,,,,,\n" + CLEAN,
    "group names": "Person,,Account,,Place,,Result\n" + CLEAN,
    "comments": lines("# made by a, b, c, d, e, f, g", HEADER, *ROWS[:2], "# checked, twice", *ROWS[2:]),
    "units": lines(HEADER, "years,EUR,,,,,", *ROWS),
    "empty rows": lines("", HEADER, "", *ROWS[:2], ",,,,,,", "  ", *ROWS[2:], "", ",,,,,,"),
    "double spacing": lines(HEADER, *(line for row in ROWS for line in ("", row))),
    "empty columns": lines(*(f",{row.replace(',', ',,', 1)},," for row in [HEADER, *ROWS])),
    "separator after data rows": lines(HEADER, *(row + "," for row in ROWS)),
    "joined files": lines(HEADER, *ROWS[:2], HEADER, *ROWS[2:]),
    "totals and source": CLEAN + "Total,230202.25,,,,,\n\nSource: the ledger\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "left-aligned": aligned(str.ljust),
    "aligned with comments": "# two words\n" + aligned(str.ljust) + "# and three more\n",
    "right-aligned with a title": "Our customers\n\n" + aligned(str.rjust),
    "single spaces": CLEAN.replace("\n,", "\n?,").replace("New York", '"New York"').replace(",", " "),
    "aligned decimal commas": aligned(str.rjust).replace(".", ","),
    "decomposed accent": CLEAN.replace("ö", "o\u0308", 1),
}


@pytest.mark.parametrize("form", SAME)
def test_everyday_forms_give_the_clean_table(read, form):
    assert_frame_equal(read(SAME[form]), EXPECTED)


def test_workbook_with_a_title_and_a_cover_sheet(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["See the next sheet"]}).to_excel(book, sheet_name="Cover", index=False)
        EXPECTED.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=2)
        book.sheets["Data"]["C2"] = "Customers"
        book.sheets["Data"]["C4"] = "age\n"
    assert_frame_equal(dgp.read_table(path), EXPECTED)


def test_workbook_with_two_tables_asks_which_and_counts_rows_as_the_sheet_does(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        EXPECTED.to_excel(book, sheet_name="2023", index=False)
        EXPECTED.assign(age=["1 kg", "2 kg", "3 lb", "4 kg", "5 kg"]).to_excel(
            book, sheet_name="2024", index=False, startrow=2
        )
    with pytest.raises(ValueError, match="sheet option to '2023' or '2024'"):
        dgp.read_table(path)
    assert_frame_equal(dgp.read_table(path, sheet="2023"), EXPECTED)
    with pytest.raises(ValueError, match="Row 6, column 'age': '3 lb'"):
        dgp.read_table(path, sheet="2024")


def test_parquet_keeps_its_types_and_has_its_index_first(tmp_path):
    path = tmp_path / "table.parquet"
    EXPECTED.set_index("age").to_parquet(path)
    assert_frame_equal(dgp.read_table(path), EXPECTED)
    moments = pd.to_datetime(["2024-01-01 05:30", None]).tz_localize("Asia/Kolkata")
    pd.DataFrame({"x": [1.234, 5.678], "at": moments, "tags": [["a"], None]}).to_parquet(path)
    table = dgp.read_table(path)
    assert table.iloc[0].tolist() == [1.234, pd.Timestamp("2024-01-01"), "['a']"]
    assert table.iloc[1].isna().tolist() == [False, True, True]


def test_arff_with_dates_sparse_rows_and_declared_categories(read):
    text = lines(
        "% comment",
        "@RELATION r",
        "@attribute\t'the size'\tINTEGER",
        "@attribute seen date 'yyyy-MM-dd'",
        "@attribute gene{AA,Aa}",
        "@attribute class {1,2}",
        "@data",
        "1.5,2024-01-31,Aa,2",
        "% another",
        "{1 ?, 3 1}",
    )
    table = read(text)
    assert table.drop(columns="seen").to_dict("list") == {
        "the size": [1.5, 0],
        "gene": ["Aa", "AA"],
        "class": ["2", "1"],
    }
    assert table["seen"].tolist() == [pd.Timestamp("2024-01-31"), pd.NaT]
    with pytest.raises(ValueError, match="Row 11 is not valid ARFF"):
        read(text + "1,?,aa,1\n")


@pytest.mark.parametrize("word", ["−5", "Łódź", "€", "埃蠢", "Ã"])
def test_one_odd_character_does_not_hide_utf_8(read, word):
    assert read("a,b\n" + "1,x\n" * 40 + f"2,{word}\n")["b"].iloc[-1] == word


def test_encoding_is_judged_where_ascii_ends_and_can_be_named(read):
    assert read(("a,b\n" + "1,plain\n" * 50_000 + "2,café\n").encode("cp1252"))["b"].iloc[-1] == "café"
    assert read("a,b\n1,Омск\n".encode("cp1251"), encoding="cp1251")["b"][0] == "Омск"


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        ('[{"a": 1, "b": 2}]', "not CSV"),
        (bytes(range(256)), "encoding option"),
        (b"PK\x03\x04 not a workbook", "damaged"),
        (b"PAR1 not Parquet", "damaged"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "damaged"),
        ("a,b\n1,x\n2,x\n3,x,y\n4,x\n", "Row 4 has 3 cells"),
        ('a,b\n1,x\n2,"y\n3,x\n4,x\n', "Row 3 has a quote"),
        ("a,b\n" + "1,x\n" * 600 + '2,"y\n3,x\n4,"z"\n', "Row 602 has a quote"),
        ("a b c\n1 2 3\n10 20 30\n4 5\n6 7 8\n", "Row 4 has 2 values"),
        ("a,b\n1," + "x" * (MAX_CELL + 1), "Row 2 has a cell of over"),
        ("a,b\n" + "1,x\n" * 600 + "1," + "x" * (MAX_CELL + 1), "Row 602 has a cell of over"),
        ("a," * MAX_COLUMNS + "b\n", "20,001 columns"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_faulty_files_get_a_plain_message(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"header": 0},
        {"skip": -1},
        {"separator": "::"},
        {"types": {"age": "int"}},
        {"types": {"x": "date"}},
    ],
)
def test_faulty_options_are_named(read, options):
    with pytest.raises(ValueError, match=f"The {next(iter(options))} option"):
        read(CLEAN, **options)


def test_benchmark_files_read_as_pandas_reads_them(shared_data):
    for path in [*shared_data.glob("paper/*"), *shared_data.glob("suite/*")]:
        table, oracle = dgp.read_table(path), pd.read_csv(path, keep_default_na=False, na_values=[""])
        assert list(table) == list(oracle)
        for name, cells in oracle.items():
            if table[name].dtype.kind == "b":
                cells = cells.map(lambda word: word in ("yes", "y", "t"), na_action="ignore")
            assert table[name].isna().equals(cells.isna()), (path, name)
            assert table[name].dropna().tolist() == cells.dropna().tolist(), (path, name)


@pytest.mark.parametrize(
    "name, shape, n_numeric, n_missing",
    [
        ("processed.cleveland.data", (303, 14), 14, 6),
        ("hepatitis.data", (155, 20), 20, 167),
        ("credit.g.arff", (1000, 21), 7, 0),
        ("vote.arff", (435, 17), 0, 392),
        ("labor.arff", (57, 17), 8, 326),
        ("wine.arff", (178, 14), 13, 0),
    ],
)
def test_raw_files(shared_data, name, shape, n_numeric, n_missing):
    table = dgp.read_table(shared_data / "raw" / name)
    assert (table.shape, table.select_dtypes("number").shape[1]) == (shape, n_numeric)
    assert table.isna().sum().sum() == n_missing


def test_reading_loads_no_heavy_library():
    code = "import sys, dgp.data.files; sys.exit(bool({'sklearn', 'numba', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
