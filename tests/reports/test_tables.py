import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.reports.tables import Figure, TextTable, latex_text, markdown_text, to_csv, to_latex, to_markdown
from wattmark.scorers.detection.dac_sdc import IOU

TABLE = TextTable("Round 1", ["Name", "IoU"], [["a", Figure(IOU, 2 / 3)], ["b", Figure(IOU, None)]], ["A note."])
AWKWARD = st.text(st.sampled_from("=+-@;,\"'\t\r\n |\\<>&%$#_{}[]*`~^a1天"), max_size=12)


def csv_cells(cell, delimiter=","):
    return list(csv.reader(io.StringIO(to_csv(TextTable("", ["x", "y"], [[cell, 0]]))), delimiter=delimiter))[1]


def test_csv_has_exact_numbers_and_nothing_but_the_table():
    assert to_csv(TABLE) == "Name,IoU\na,0.6666666666666666\nb,\n"


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("\t=1", "' =1"),
        ("-0.25", "-0.25"),
        (-0.25, "-0.25"),
        (float("inf"), ""),
        ("a_b & 50%", "a_b & 50%"),
        ("天网", "天网"),
    ],
)
def test_csv_neutralises_formulas_and_leaves_numbers(cell, written):
    assert csv_cells(cell)[0] == written


@given(AWKWARD, st.sampled_from(",;"))
def test_no_spreadsheet_finds_a_formula(text, delimiter):
    assert not any(cell.lstrip().startswith(("=", "@")) for cell in csv_cells(text, delimiter))


def test_markdown():
    table = "| Name | IoU |\n|:--|--:|\n| a | 0.6667 |\n| b | \N{EN DASH} |"
    assert to_markdown(TABLE) == f"### Round 1\n\n{table}\n\n- A note.\n"
    assert markdown_text("<b>[x](y) a|b $1$") == r"&lt;b&gt;\[x\](y) a\|b \$1\$"


def test_latex():
    written = to_latex(TABLE)
    assert r"\begin{tabular}{lr}" in written
    assert "  a & 0.6667 \\\\\n  b & -- \\\\\n" in written
    assert latex_text(r"a_b & 50% $x^$ \input") == r"a\_b \& 50\% \$x\textasciicircum{}\$ \textbackslash{}input"


def test_latex_puts_units_under_headings_and_lets_a_long_table_break():
    short, long = (to_latex(TextTable("T", ["Name", "Power (W)"], [["a", 1]] * rows)) for rows in (3, 110))
    assert "  Name & Power \\\\\n   & (W) \\\\\n" in short
    assert "longtable" not in short
    assert long.partition(r"\endhead")[2].partition(r"\end{longtable}")[0].count("a & 1") == 110


@given(AWKWARD)
def test_no_markup_survives(text):
    assert not set(re.sub(r"\\.|&(amp|lt|gt);", "", markdown_text(text))) & set("|<>&*_`[]$\\\n\r")
    escapes = r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[\[\]*]?\}"
    assert not set(re.sub(escapes, "", latex_text(text))) & set("&%$#_{}[]~^\\\n\r")
