import math
import time
from statistics import fmean

import pytest

from wattmark.core.errors import InputError

KINDS, ORIGIN = ["depthwise3", "plain3"], {"x": 0.5, "y": 0.5}


@pytest.fixture
def machine(tmp_path):
    pytest.importorskip("optuna")
    from wattmark.design.search.study import Clock, Study

    def start(name):
        (tmp_path / name).mkdir(exist_ok=True)
        return Study(tmp_path / "shared.journal", Clock(tmp_path / name, 1, time.monotonic()))

    return start


def ask(study, sampler="swarm"):
    return study.ask(sampler, KINDS, ORIGIN, particles=6, seed=0)


def test_each_group_of_the_swarm_gathers_at_its_own_best_place(machine):
    study, best, moves = machine("a"), {"depthwise3": (0.2, 0.8), "plain3": (0.8, 0.3)}, []
    for _ in range(48):
        moves.append(move := ask(study))
        study.tell(move, -math.dist(best[move.kind], (move.position["x"], move.position["y"])))
    assert [move.kind for move in moves] == KINDS * 24
    # Random places lie 0.5 from these on average, and the origin 0.4.
    assert fmean(math.dist(best[move.kind], (move.position["x"], move.position["y"])) for move in moves[-12:]) < 0.22


@pytest.mark.parametrize("sampler", ["swarm", "random", "tpe"])
def test_a_restart_finishes_its_own_move_and_repeats_none(machine, sampler):
    moves = []
    for _ in range(8):
        moves.append(cut_short := ask(machine("a"), sampler))
        study = machine("a")
        assert ask(study, sampler) == cut_short
        study.tell(cut_short, cut_short.position["x"])
    assert [(move.kind, move.position) for move in moves[:2]] == [(kind, ORIGIN) for kind in KINDS]
    assert len({move.position["x"] for move in moves[2:]}) == 6


def test_machines_take_different_moves_and_agree_on_notes(machine):
    one, other = machine("a"), machine("b")
    assert [ask(one).number, ask(other).number] == [0, 1]
    assert one.once("plan", int, lambda: other.once("plan", int, lambda: 1) + 1) == 1
    one.require_same("settings", {"--seed": "0"})
    with pytest.raises(InputError, match=r"began with other --seed \(0\)"):
        other.require_same("settings", {"--seed": "1"})


def test_a_torn_last_line_loses_nothing_else(machine, tmp_path):
    machine("a").once("first", int, lambda: 1)
    with open(tmp_path / "shared.journal", "ab") as journal:
        journal.write(b'{"op_code":4,"work')
    machine("a").once("second", int, lambda: 2)
    assert [machine("a").once(key, int, lambda: 0) for key in ("first", "second")] == [1, 2]


def test_another_file_is_not_taken_for_a_journal(machine, tmp_path):
    (tmp_path / "shared.journal").write_text("my notes")
    with pytest.raises(InputError, match="not an Optuna journal"):
        machine("a")
    assert (tmp_path / "shared.journal").read_text() == "my notes"


def test_the_clock_goes_on_from_its_last_saving(machine, tmp_path):
    from wattmark.design.search.study import Clock

    first = Clock(tmp_path, 10, time.monotonic() - 300)
    again = Clock(tmp_path, 10, time.monotonic())
    assert (again.worker, again.until(0.5) <= 0) == (first.worker, True)
