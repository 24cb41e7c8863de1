import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.errors import InputError
from wattmark.core.leaderboard import Entry
from wattmark.core.runs import Failure, Provenance
from wattmark.ranking.ranks import rank_entries, with_total
from wattmark.tasks.registry import find_rules

RELATIVE = find_rules("dac-sdc-2019-fpga")
BOARD = Provenance("sensor", "measured", "board")


def entry(name, energy_j=100, meter=BOARD, target="local", iou=0.5, **more):
    metrics = {"iou": iou, "fps": 30, "energy_j": energy_j}
    return Entry(name, RELATIVE.name, metrics=metrics, meter=meter, target=target, **more)


def board(*entries, rules=RELATIVE, **keywords):
    return rank_entries(rules, entries, title="", **keywords)


def ranks(ranked):
    return {row.entry.name: row.rank for row in ranked.rows}


def totals(ranked):
    return {row.entry.name: row.entry.metrics["total"] for row in ranked.rows}


def test_only_punctual_and_complete_entries_make_the_mean():
    ranked = board(
        entry("a", 50),
        entry("b", 150),
        entry("late", 25, late=True),
        entry("unmetered", None),
        entry("zero", 0),
        entry("barred", 1, barred="was timed differently"),
        entry("crashed", 1, status="crashed", failure=Failure("exited with 1")),
    )
    assert list(ranked.mean_energy_j.values()) == [100]
    assert {name: rank for name, rank in ranks(ranked).items() if rank} == {"a": 1, "b": 2}
    assert (totals(ranked)["a"], totals(ranked)["late"]) == pytest.approx((0.5 * 2.2, 0.5 * 2.4))
    assert [totals(ranked)[name] for name in ("unmetered", "zero", "barred", "crashed")] == [None] * 4
    assert all(bool(row.unranked) == (row.rank is None) for row in ranked.rows)


def test_a_lone_entry_has_a_total_only_with_a_pinned_mean():
    assert totals(board(entry("a"))) == {"a": None}
    assert with_total(RELATIVE, entry("a")).metrics["total"] is None
    assert with_total(RELATIVE, entry("a"), 200).metrics["total"] == pytest.approx(0.5 * 2.2)
    assert ranks(board(entry("a"), mean_energy_j=200)) == {"a": 1}


@pytest.mark.parametrize(
    "unlike",
    [
        {"target": "ssh://nano"},
        {"meter": Provenance("sensor", "measured", "wall")},
        {"meter": Provenance("model", "estimated", "board")},
    ],
)
def test_figures_measured_differently_never_share_a_ranking(unlike):
    ranked = board(entry("a", 10), entry("b", 30), entry("c", 100, **unlike), entry("d", 300, **unlike))
    assert ranks(ranked) == {"a": 1, "b": 2, "c": 1, "d": 2}
    assert sorted(ranked.mean_energy_j.values()) == [20, 200]


def test_accuracy_alone_makes_one_group_and_ties_share_a_rank():
    maps = {"a": 0.1 + 0.2, "b": 0.3, "c": 0.2, "d": None}
    entries = [Entry(name, "voc2007", metrics={"map": value}, target=name) for name, value in maps.items()]
    ranked = board(*entries, rules=find_rules("voc2007"))
    assert ranks(ranked) == {"a": 1, "b": 1, "c": 3, "d": None}
    assert len({row.group for row in ranked.rows}) == 1


def test_thrift_cannot_lift_junk_over_an_entry_that_reaches_the_floor():
    entries = entry("junk", 1.5, iou=0), entry("good", 1024, iou=0.7), entry("poor", 1024, iou=0.1)
    rules = find_rules("dac-sdc-2022-fpga")
    assert ranks(board(*entries, rules=rules)) == {"junk": 1, "good": 2, "poor": 3}
    assert ranks(board(*entries, rules=rules, accuracy_floor=0.25)) == {"good": 1, "poor": 2, "junk": None}


@pytest.mark.parametrize(
    ("rules", "mean"), [("dac-sdc-2019-gpu", 0), ("dac-sdc-2019-gpu", float("nan")), ("dac-sdc-2022-fpga", 5)]
)
def test_a_mean_that_cannot_be_used_is_refused(rules, mean):
    with pytest.raises(InputError, match="mean energy"):
        board(entry("a"), rules=find_rules(rules), mean_energy_j=mean)


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0.01, 1e6)), min_size=2, max_size=8), st.randoms())
def test_the_order_of_entries_changes_nothing(figures, random):
    entries = [entry(str(name), energy_j, iou=iou) for name, (iou, energy_j) in enumerate(figures)]
    assert board(*entries).rows == board(*random.sample(entries, len(entries))).rows
