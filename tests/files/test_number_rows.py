import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.errors import InputError
from wattmark.files.number_rows import read_numbers

ROWS = [[1.5, -2, 30, 4], [5, 6, 7.25, 800]]


@pytest.fixture
def read(tmp_path):
    def from_text(text, columns=4, encoding="utf-8"):
        (tmp_path / "rows.txt").write_bytes(text.encode(encoding))
        return read_numbers(tmp_path / "rows.txt", columns)

    return from_text


@given(
    rows=st.integers(1, 5).flatmap(lambda n: st.lists(st.lists(st.floats(), min_size=n, max_size=n), min_size=1)),
    separator=st.sampled_from([",", ", ", "\t", " ", "   ", ";"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    style=st.sampled_from(["{!r}", "{:.3f}", "{:.18e}", "{:+.2f}"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_numbers_come_back_to_the_last_bit(tmp_path_factory, rows, separator, newline, style, encoding):
    cells = [[style.format(value) for value in row] for row in rows]
    path = tmp_path_factory.mktemp("rows") / "rows.txt"
    path.write_bytes(newline.join(separator.join(row) for row in cells).encode(encoding))
    np.testing.assert_array_equal(read_numbers(path, len(rows[0])), [list(map(float, row)) for row in cells])


@pytest.mark.parametrize(
    "text",
    [
        "My tracker\n\nx,y,w,h\n1.5,-2,30,4\n\n5,6,7.25,800\n,,,\n",
        "# boxes\n1.5,-2,30,4 # given\n5,6,7.25,800,\n",
        "```csv\n1.5,-2,30,4\n5,6,7.25,800\n```\n",
        "1,5;-2;30;4\n5;6;7,25;800",
        "1,5\t-2\t30\t4\n5\t6\t7,25\t800",
        '"1,5",-2,30,4\n"5","6","7,25","800"',
        "1.5,\N{MINUS SIGN}2,30,4\n5 6 7.25 8e2",
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text).tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3,4\n1,2,3\n1,2,3,4,5\n", "line 2: 3 numbers, where a row needs 4\n.*line 3: 5 numbers"),
        ("1,2,3,4\n1,,3,4\n", "line 2: '' is not a number"),
        ("1,2,3,4\nlost\n", "line 2: 'lost' is not a number"),
        ("#N/A,2,3,4\n1,2,3,4\n", "line 1: '#N/A' is not a number"),
        ("#DIV/0!\n1,2,3,4\n", "line 1: '#DIV/0!' is not a number"),
        ("1,2\n" * 100, "95 more bad lines"),
    ],
)
def test_a_bad_row_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_one_column_with_decimal_commas_is_not_taken_for_two(read):
    with pytest.raises(InputError, match="decimal commas"):
        read("0,031\n0,125\n", columns=None)


def test_an_empty_file_has_no_rows(read):
    assert read("").shape == (0, 4)
    assert read("\n", columns=None).shape == (0, 1)
