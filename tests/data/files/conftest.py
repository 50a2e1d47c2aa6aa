import pytest

import dgp


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    return lambda content, **options: dgp.read_table(save(content), **options)


@pytest.fixture
def column(read):
    """The values of cells typed down one column of a file, with None for missing."""

    def column(cells, separator=",", **options):
        rows = "".join(f'"{cell}"{separator}x\n' for cell in cells)
        values = read(f"a{separator}b\n{rows}", **options)["a"]
        return values.astype(object).where(values.notna(), None).tolist()

    return column
