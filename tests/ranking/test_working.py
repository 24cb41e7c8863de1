import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reports.boards import plain_entry
from wattmark.ranking.formulas import with_formula
from wattmark.ranking.ranks import rank_entries
from wattmark.ranking.working import remedies, worked_total
from wattmark.tasks.registry import find_rules

DRONES = "dac-sdc-2019-gpu"


def board_of(figures, rules=DRONES, formula=None, lowest_wins=False, **terms):
    entries = [plain_entry(name, **metrics) for name, metrics in figures.items()]
    return rank_entries(with_formula(find_rules(rules), formula, lowest_wins), entries, title="", **terms)


def needs(board, place=1):
    return {one.what: one.needed for one in remedies(board, board.rows[place], board.rows[place - 1])}


def test_the_2022_total_step_by_step():
    board = board_of({"a": {"iou": 0.68, "fps": 15.0, "energy_j": 256.0}}, "dac-sdc-2022-fpga")
    assert [(step.filled, step.value) for step in worked_total(board, board.rows[0])] == [
        ("log2(256 * 52500 / 52500)", 8),
        ("max(0, 0.7 - 0.68)", pytest.approx(0.02)),
        ("max(0.1, 1 - 5 * 0.02)", pytest.approx(0.9)),
        ("min(1, 15 / 30)", 0.5),
        ("100 / 8 * 0.9 * 0.5", pytest.approx(5.625)),
    ]


@pytest.mark.parametrize(
    "formula",
    [
        "iou",
        "(iou - 1) ** 2 - -fps",
        "log(iou) ** 2 * (fps - (energy_j - iou))",
        "iou / (fps * energy_j) / (mean(fps) / baseline(iou))",
        "iou if fps > 10 else log(-1 * iou)",
        "(iou > 0.1 or 1 / (iou - iou) > 0) * fps",
        "MAX(IoU, 0.2) \N{MULTIPLICATION SIGN} fps",
    ],
)
def test_every_step_of_any_formula_can_be_followed_on_a_calculator(formula):
    figures = {"a": {"iou": 0.5, "fps": 30.0, "energy_j": 2.0}, "b": {"iou": 0.25, "fps": 12.0, "energy_j": 7.0}}
    board = board_of(figures, formula=formula, baseline="b")
    for row in board.rows:
        steps = worked_total(board, row)
        assert steps[-1].value == row.entry.metrics["total"]
        for step in steps:
            assert eval(step.filled.lower(), {"log": math.log}) == pytest.approx(step.value, rel=1e-4)


def test_what_closes_the_gap_under_the_2022_rules():
    figures = {"a": {"iou": 0.75, "fps": 60.0, "energy_j": 256.0}, "b": {"iou": 0.72, "fps": 40.0, "energy_j": 300.0}}
    # Above both floors, only energy counts.
    assert needs(board_of(figures, "dac-sdc-2022-fpga")) == {"energy": pytest.approx(256), "IoU": None, "speed": None}


def test_figures_that_move_together_and_a_lowest_total_that_wins():
    figures = {"a": {"iou": 0.5, "fps": 20.0, "seconds": 1.0}, "b": {"iou": 0.5, "fps": 10.0, "seconds": 2.0}}
    board = board_of(figures, formula="seconds / fps / sqrt(iou)", lowest_wins=True)
    assert needs(board) == {"speed": pytest.approx(1), "IoU": None}


def test_speed_does_not_lift_an_entry_over_the_accuracy_floor():
    figures = {"a": {"f1": 0.5, "fps": 4.0}, "b": {"f1": 0.1, "fps": 50.0}}
    assert needs(board_of(figures, "dac-sdc-2023-gpu")) == pytest.approx({"F1": 0.02**0.5, "speed": 100})
    assert needs(board_of(figures, "dac-sdc-2023-gpu", accuracy_floor=0.25)) == {
        "F1": pytest.approx(0.25),
        "speed": None,
    }


@given(
    st.lists(st.tuples(st.floats(0.1, 0.9), st.floats(2, 40), st.floats(1, 50)), min_size=2, max_size=4),
    st.sampled_from([{}, {"mean_energy_j": 9.0}, {"formula": "iou + fps / baseline(fps) - energy_j / mean(energy_j)"}]),
)
def test_ranking_again_with_the_remedy_just_turns_the_order(teams, terms):
    figures = {str(n): dict(zip(("iou", "fps", "energy_j"), team, strict=True)) for n, team in enumerate(teams)}
    board = board_of(figures, baseline="0", **terms)
    rival, row = board.rows[-2:]
    if rival.entry.metrics["total"] - row.entry.metrics["total"] < 1e-3:
        return

    def lead(remedy, share):
        changed = figures[row.entry.name] | {remedy.metric.key: remedy.now + share * (remedy.needed - remedy.now)}
        rows = board_of(figures | {row.entry.name: changed}, baseline="0", **terms).rows
        totals = {one.entry.name: one.entry.metrics["total"] for one in rows}
        return totals[row.entry.name] - totals[rival.entry.name]

    for remedy in remedies(board, row, rival):
        if remedy.needed is None:
            best = {"iou": 1, "fps": remedy.now * 1000, "energy_j": remedy.now / 1000}[remedy.metric.key]
            assert lead(replace(remedy, needed=best), 1) < 0
        else:
            assert lead(remedy, 0.99) < 0 <= lead(remedy, 1) + 1e-9
