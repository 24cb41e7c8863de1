from dataclasses import replace
from functools import partial

import pytest
from rich.cells import cell_len
from rich.console import Console

from tests.reports.boards import MEASURED, plain_entry, ranked
from wattmark.cli import tables
from wattmark.core.leaderboard import Entry
from wattmark.core.runs import Failure
from wattmark.core.scores import Score
from wattmark.ranking.formulas import glossary_of
from wattmark.reports.tables import TextTable
from wattmark.tasks.registry import find_rules


@pytest.fixture
def printed(monkeypatch, capsys):
    def call(function, subject, width=80):
        monkeypatch.setattr(tables, "console", lambda: Console(width=width, markup=False, emoji=False))
        function(subject)
        return capsys.readouterr().out

    return call


def test_a_leaderboard_fits_80_columns(printed):
    figures = {"iou": 0.761485, "fps": 67.33, "power_w": 13.5, "energy_j": 10526.0}
    entries = [plain_entry("[red]天网\x1b[2J " * 6, **figures), plain_entry("Plain", **figures)]
    entries.append(Entry("Broken", "rules", "crashed", Failure("it exited with status 3", "its own words")))
    out = printed(tables.print_leaderboard, ranked(entries, "dac-sdc-2019-gpu"))
    assert max(map(cell_len, out.partition("The total is")[0].splitlines())) <= 80
    assert ["1", "Plain", "0.7615", "67.33", "13.50", "10,526", "1.5230"] in [
        line.split()[:7] for line in out.splitlines()
    ]
    assert out.count("estimated)") == 2
    assert "Broken: crashed: it exited with status 3" in out
    assert "[red]天网" in out
    assert "\x1b" not in out
    assert "its own words" not in out


def test_mixed_kinds_are_named_row_by_row(printed):
    board = ranked([plain_entry("a", map=0.5, energy_j=1.0), plain_entry("b", MEASURED, map=0.4, energy_j=2.0)])
    rows = [line.split() for line in printed(tables.print_leaderboard, board).splitlines()]
    assert ["1", "a", "estimated", "(cpu)", "0.5000", "1.00", "?"] in rows
    assert ["2", "b", "measured", "(board)", "0.4000", "2.00"] in rows


@pytest.mark.parametrize("width", [10, 40, 80])
def test_a_wide_table_is_split_and_no_number_is_cut(printed, width):
    numbers = [123_456_780 + column for column in range(10)]
    out = printed(tables.print_table, TextTable("", ["Name", *"abcdefghij"], [["team", *numbers]]), width)
    assert [word for word in out.split() if word[0].isdigit()] == [f"{number:,}" for number in numbers]
    assert max(map(cell_len, out.splitlines())) <= max(width, len("team  123,456,780"))


def test_an_entry_shows_its_classes_and_its_spread(printed):
    score = Score({}, {"cat": {"ap": 0.8, "tp": 3, "fp": 1, "truths": 4}})
    spread = {"fps": {"mean": 20.0, "stdev": 1.5, "min": 18.0, "max": 21.0}}
    entry = replace(plain_entry("a", map=0.8, fps=20.5), score=score, spread=spread)
    rows = [
        line.split()
        for line in printed(
            partial(tables.print_entry, glossary=glossary_of(find_rules("voc2007"))), entry
        ).splitlines()
    ]
    assert ["cat", "0.8000", "3", "1", "4"] in rows
    assert ["FPS", "20.50", "1.50", "18.00", "21.00"] in rows
