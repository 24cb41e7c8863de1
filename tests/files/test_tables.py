import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.errors import InputError
from wattmark.files.tables import read_table


def read(folder, text):
    (folder / "table.csv").write_bytes(text.encode())
    table = read_table(folder / "table.csv", ("team", "energy_j"))
    return [(row.cells["team"], table.number(row, "energy_j")) for row in table.rows]


@given(
    rows=st.lists(st.tuples(st.from_regex(r'[a-z队][a-z,;"| ]{0,6}[0-9]', fullmatch=True), st.floats(0, 1e9))),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    before=st.sampled_from(["", "\ufeff", "Spring round\n\n"]),
    header=st.sampled_from([("team", "energy_j"), ("Team", "Energy (J)")]),
)
def test_a_table_reads_back_however_it_is_saved(tmp_path_factory, rows, separator, ending, before, header):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows([header, ("", ""), *rows])
    assert read(tmp_path_factory.mktemp("table"), before + text.getvalue()) == rows


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0,5", "1.234"], [0.5, 1234]),
        (["0.5", "1,234"], [0.5, 1234]),
        (["0,5", "1,234"], [0.5, 1.234]),
        (["1.250", "0.5"], [1.25, 0.5]),
        (["1 234,5", "n/a"], [1234.5, None]),
        (["71.6%", "\N{MINUS SIGN}2e3"], [0.716, -2000]),
    ],
)
def test_the_other_cells_settle_what_a_comma_means(tmp_path, cells, numbers):
    rows = read(tmp_path, "team;energy_j\n" + "".join(f"a;{cell}\n" for cell in cells))
    assert [number for _, number in rows] == pytest.approx(numbers)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("team;energy_j\na;1,234\n", "line 2: .* a decimal mark or a thousands separator"),
        ("team;energy_j\na;15.000\nb;900\n", "line 2: energy_j '15.000' can be read two ways"),
        ("team;energy_j;version\na;15.000;1.2\n", "can be read two ways"),
        ("team\tenergy_j\tiou\na\t15.000\t0,7\n", "can be read two ways"),
        ('team,energy_j,version\na,"15,000",1.2\n', "can be read two ways"),
        ("team,energy_j\na,nan\n", "line 2: .* not a finite number"),
        ("team,energy_j\na,1,5\n", "line 2: 3 cells under 2 headings"),
        ("team,energy_j,Energy (J)\n", "more than one column is named energy_j"),
        ("team,joules\n", "no column named energy_j"),
        ('team,energy_j\n"a,1\n', "cut-off CSV"),
        ("", "no column named team, energy_j"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("text", ['team,energy_j,gpus\na,5.250,"0,1"\n', "team;energy_j;volts\na;5,250;12,05\n"])
def test_a_column_that_is_not_read_makes_no_number_a_thousand_times_larger(tmp_path, text):
    assert read(tmp_path, text) == [("a", 5.25)]


@pytest.mark.parametrize(("other", "numbers"), [("7", [1.234]), ("0.5", [1.234]), ('"0,5"', None), ("1.234.567", None)])
def test_a_whole_column_is_read_at_once_only_if_no_other_disputes_its_point(tmp_path, other, numbers):
    (path := tmp_path / "table.csv").write_text(f"fps,energy_j\n{other},1.234\n")
    found = read_table(path, ("fps", "energy_j")).plain_numbers("energy_j")
    assert (None if found is None else found.tolist()) == numbers


CELLS = st.sampled_from(
    ["1", "0.5", "1.234", "1,234", "-2e3", "1.234.567", "", " 7 ", "1e999", "+.5", "team", "e", "é"]
)


@given(rows=st.lists(st.lists(CELLS, min_size=1, max_size=2), max_size=5), separator=st.sampled_from(";\t"))
def test_the_quick_ways_agree_with_the_general_ones(tmp_path_factory, rows, separator):
    path, tables = tmp_path_factory.mktemp("table") / "table.csv", []
    # A quote in the header is enough to make the reader go cell by cell.
    for heading in ("team", '"team"'):
        path.write_text("".join(separator.join(row) + "\n" for row in [[heading, "energy_j"], *rows]), "utf-8")
        tables.append(read_table(path, ("team", "energy_j")))
    quick, general = tables
    assert quick.rows == general.rows
    if (numbers := quick.plain_numbers("energy_j")) is not None:
        assert numbers.tolist() == [general.number(row, "energy_j") for row in general.rows]
