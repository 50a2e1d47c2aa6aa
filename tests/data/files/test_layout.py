import gzip

import pytest

import dgp


def positional(width):
    return [f"column_{position}" for position in range(1, width + 1)]


@pytest.mark.parametrize(
    "text, names, n_rows",
    [
        ("1,2.5,a\n3,4.5,b\n", positional(3), 2),
        ("1,2,3\n", positional(3), 1),
        ("low,red,a\nhigh,red,b\nlow,blue,a\n", positional(3), 3),
        ("size,colour,class\nlow,red,a\nhigh,red,b\nlow,blue,a\n", ["size", "colour", "class"], 3),
        ("?,,,a\n1,2,3,a\n4,5,6,b\n7,8,9,b\n", positional(4), 4),
        ("Measurements\n1,2,3,a\n4,5,6,b\n7,8,9,a\n", positional(4), 3),
        ("1,5;2,5;a\n3,5;4,5;a\n", positional(3), 2),
        ("score,spam\n1,spam\n2,ham\n3,ham\n", ["score", "spam"], 3),
        ("0,1,2,3\n5.1,3.5,1.4,0\n4.9,3,1.4,1\n", ["0", "1", "2", "3"], 2),
        ("2019,2020,2021,class\n5,3,1,a\n4,3,9,a\n1,1,2,b\n7,1,2,b\n", ["2019", "2020", "2021", "class"], 4),
        (",x,y\n0,1.5,a\n1,2.5,b\n", ["column_1", "x", "y"], 2),
        ('"x" "y"\n"1" 1.5 "a"\n"2" 2.5 "b"\n', ["column_1", "x", "y"], 2),
        ("#,x,y\n1,,a\n2,2.5,b\n", ["#", "x", "y"], 2),
        ("% done,x,y\n1,,a\n2,2.5,b\n3,1,a\n", ["% done", "x", "y"], 3),
        ('"two\nlines",x,x,x_2\n1,2,3,4\n', ["two lines", "x", "x_3", "x_2"], 1),
        ("city\nNew York\nSan Jose\nRome\n", ["city"], 3),
        ("a,b,c\n1,2\n3,4,x\n5\n", ["a", "b", "c"], 3),
        ("a,b,c\n?,?,?\n1,2,3\n4,5,6\n7,8,9\n", ["a", "b", "c"], 4),
        ("kind,n,class\nTotal,1,0\nPartial,2,1\nTotal,3,1\n", ["kind", "n", "class"], 3),
        ("kind,n,class\nGood,1,0\nGood,2,1\nAverage,3,1\n", ["kind", "n", "class"], 3),
        ("A\nB\nC\nD\nE\nx;y\n1;2\n3;4\n", ["x", "y"], 2),
        ("Date:,2024-01-01\nx,y,class\n1,2,a\n3,4,b\n", ["x", "y", "class"], 2),
        ("Source,Ledger\nOwner,Bo\n\nx,class\n1,a\n2,b\n3,a\n", ["x", "class"], 3),
        ("Survey, spring\n\nsize,class\n" + "low,a\nhigh,b\n" * 2, ["size", "class"], 4),
        ("x,class\n1,a\n\n2,b\n\n3,a\n4,b\n5,b\n", ["x", "class"], 5),
        (" a | b\n---+---\n 1 | x\n 2 | y\n(2 rows)\n", ["a", "b"], 2),
        ("a    b\n---  ---\n1    x\n2    y\n", ["a", "b"], 2),
        ("a b\n\n1 x\n2 y\n", ["a", "b"], 2),
        ('18.0   8\t"a b"\n15.0   6\t"c d e"\n', positional(3), 2),
        ("1.5\t2\t1\n2.5\t\t3\t1\n3.5\t4\t2\n", positional(3), 3),
        ("Report\nsize,class\nlow,a\nhigh,b\nlow,a\n", ["size", "class"], 3),
    ],
)
def test_header_and_rows_are_found(read, text, names, n_rows):
    table = read(text)
    assert (list(table), len(table)) == (names, n_rows)


def test_a_doubtful_first_row_is_left_to_the_user(read):
    text = "7,3,rare\n" + "1,9,a\n4,2,b\n" * 3
    with pytest.raises(ValueError, match=r"Row 1 \(7, 3, rare.*header option"):
        read(text)
    assert list(read(text, header=True)) == ["7", "3", "rare"]
    assert read(text, header=False).shape == (7, 3)


def test_skip_passes_over_another_table_and_skipped_rows_are_told(read):
    table = read("a;b;c\n1;2;3\nx,y\n4,5\n6,7\nTotal,12\n", skip=2)
    assert table.to_dict("list") == {"x": [4, 6], "y": [5, 7]}
    assert "ends at row 5" in table.attrs["notes"][0]
    assert "row 2" in read("Title\nx,y,z\n1,2,3\n").attrs["notes"][0]


def test_benchmark_files_are_recognised_without_their_headers(shared_data, save):
    for path in [*shared_data.glob("paper/*"), *shared_data.glob("suite/*")]:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        header, *rows = content.splitlines(keepends=True)[:1000]
        table = dgp.read_table(save(b"".join(rows)))
        assert (list(table), len(table)) == (positional(header.count(b",") + 1), len(rows)), path


def test_blank_lines_count_in_the_row_that_an_error_names(tmp_path):
    rows = [f"2024-02-{30 if row == 70 else 1 + row % 28:02},a" for row in range(100)]
    (path := tmp_path / "spaced.csv").write_text("\n\n".join(["day,kind", *rows]))
    with pytest.raises(ValueError, match="Row 143, column 'day'"):
        dgp.read_table(path)
