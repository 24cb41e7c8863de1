import pytest

from wattmark.core.errors import InputError
from wattmark.design.search.goal import Goal
from wattmark.models.candidates import Candidate
from wattmark.models.skynet import member
from wattmark.ranking.ranks import parse_requirements
from wattmark.tasks.registry import choose_rules


def goal(*bounds, rules="voc2010", **formula):
    chosen = choose_rules(rules, **formula)
    return Goal(chosen, parse_requirements(bounds, chosen))


def sketch(name, steps=1, **by_target):
    return Candidate(name, "sketch", member("A"), by_target, steps=steps)


def test_a_measured_bound_needs_headroom_on_every_target_and_a_stated_one_none():
    wanted = goal("fps>=200", "latency_p99_s<=0.011", "macs<=100")
    good = {"fps": 221, "latency_p99_s": 0.0099, "macs": 100}
    assert wanted.excess({"a": good}) == 0
    assert wanted.excess({"a": good, "b": good | {"fps": 110}}) == pytest.approx(0.5)
    assert wanted.excess({"a": good | {"latency_p99_s": 0.0105}}) == pytest.approx(0.0005 / 0.0105)
    assert wanted.excess({"a": {"macs": 400}}, stated_only=True) == 0.75


def test_bounds_on_cost_come_first_then_those_on_accuracy_and_then_the_formula():
    wanted = goal("fps>=10", "map>=0.5", formula="energy_per_frame_j", lowest_wins=True)
    worst_first = [(None, 1, 1), (1, 0.9, 1), (9, 0.6, 1), (20, 0.1, 1), (20, 0.4, 5), (20, 0.9, 900), (20, 0.5, 2)]
    keys = ("fps", "map", "energy_per_frame_j")
    fitness = [wanted.fitness({"a": dict(zip(keys, figures, strict=True))}) for figures in worst_first]
    assert fitness == sorted(set(fitness))


def test_the_worst_target_decides_and_the_sketches_are_the_field():
    sketches = [sketch("x", a={"fps": 10}, b={"fps": 100}), sketch("y", a={"fps": 30}, b={"fps": 300})]
    wanted = goal(formula="map * fps / mean(fps)").among(sketches)
    assert wanted.fitness({"a": {"map": 0.5, "fps": 40}, "b": {"map": 0.5, "fps": 100}}) == 0.25


def test_a_blind_network_cannot_win_a_contests_formula_by_speed():
    wanted = goal(rules="dac-sdc-2023-gpu")
    assert wanted.fitness({"a": {"f1": 0.2, "fps": 1000}}) < wanted.fitness({"a": {"f1": 0.5, "fps": 4}}) == 1


def test_the_front_keeps_what_is_best_at_anything():
    def figures(accuracy, fps, joules):
        return {"map": accuracy, "fps": fps, "energy_per_frame_j": joules}

    sketches = [
        sketch("sharp", a=figures(0.8, 10, 5)),
        sketch("quick", a=figures(0.5, 90, 5)),
        sketch("thrifty", a=figures(0.4, 20, 1)),
        sketch("beaten", a=figures(0.5, 80, 5)),
        sketch("untrained", steps=0, a=figures(None, 999, 0.1)),
    ]
    assert [one.name for one in goal().front(sketches)] == ["sharp", "quick", "thrifty"]
    assert [one.name for one in goal("fps>=1").front(sketches)] == ["sharp", "quick"]


def test_a_bound_on_a_whole_run_is_refused():
    with pytest.raises(InputError, match="bound on energy_per_frame_j instead"):
        goal("energy_j<=3")
