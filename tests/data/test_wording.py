import textwrap

from hypothesis import given
from hypothesis import strategies as st

from dgp.data.wording import aligned, wrap


@given(st.lists(st.text("ab-,.1é", min_size=1, max_size=30), max_size=20), st.integers(8, 70))
def test_narrow_letters_wrap_as_textwrap_wraps_them(words, width):
    rules = {"subsequent_indent": "   ", "break_long_words": False, "break_on_hyphens": False}
    assert wrap(" ".join(words), width) == textwrap.wrap(" ".join(words), width, **rules)


def test_a_table_keeps_its_indents_and_its_numbers_as_written():
    assert aligned([["a", "007"], ["   b", "1.0e5"]], [True, False]) == "a       007\n   b  1.0e5"
