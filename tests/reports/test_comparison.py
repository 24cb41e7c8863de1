from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reports.boards import MEASURED, plain_entry, ranked
from wattmark.core.runs import Provenance
from wattmark.reports.charts import Dot
from wattmark.reports.comparison import compared_with_baseline, trade_offs
from wattmark.reports.pareto import front_of

BASE = plain_entry("Base", map=0.5, fps=10.0, energy_j=8.0)
NEW = plain_entry("New", map=0.625, fps=25.0, energy_j=4.0)


def compared(entry, *others):
    board = ranked([BASE, entry, *others], baseline="Base")
    return compared_with_baseline(board, next(row for row in board.rows if row.entry.name == entry.name))


def test_the_sentence_that_people_quote():
    assert compared(NEW).sentence.startswith(
        "New is 12.5 points of mAP better than Base, "
        "at 2.50\N{MULTIPLICATION SIGN} the speed and 0.500\N{MULTIPLICATION SIGN} the estimated energy."
    )


@pytest.mark.parametrize("change", [{"meter": MEASURED}, {"target": "other"}, {"barred": "timed differently"}])
def test_speed_and_energy_compare_only_on_one_footing(change):
    assert compared(replace(NEW, **change)).sentence.startswith("New is 12.5 points of mAP better than Base. ")


def test_the_baseline_on_the_same_target_is_used():
    there = plain_entry("Base", target="other", map=0.4, fps=5.0, energy_j=1.0)
    comparison = compared(replace(NEW, target="other"), there)
    assert (comparison.speed_ratio, comparison.energy_ratio) == (5, 4)


def test_a_published_accuracy_is_of_other_data():
    assert compared(replace(NEW, meter=Provenance("paper", "published"))) is None


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(1, 6)), min_size=1, max_size=10))
def test_the_front_is_what_nothing_dominates(figures):
    entries = [plain_entry(str(n), map=a / 10, energy_j=c, fps=1 / c) for n, (a, c) in enumerate(figures)]
    undominated = {
        str(n)
        for n, (a, c) in enumerate(figures)
        if not any(b >= a and d <= c and (b, d) != (a, c) for b, d in figures)
    }
    by_energy, by_speed = trade_offs(ranked([]), ranked(entries).rows)
    for found in (by_energy, by_speed):
        dots = [Dot(row.entry.name, x, y) for row, x, y in found.points]
        assert {dot.name for dot in front_of(found.cost, found.accuracy, dots)} == undominated


def test_kinds_never_share_a_plot():
    rows = ranked([BASE, NEW, replace(BASE, meter=MEASURED), replace(NEW, meter=MEASURED)]).rows
    kinds = [[point.row.entry.meter.kind for point in trade_off.points] for trade_off in trade_offs(ranked([]), rows)]
    assert sorted(kinds) == [["estimated"] * 2] * 2 + [["measured"] * 2] * 2
