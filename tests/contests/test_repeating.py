import os
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.simulated_entries import DRONES, of_values, with_runs
from tests import lab
from tests.contests.held import by_name
from wattmark.ranking.ranks import parse_requirements, rank_entries
from wattmark.ranking.repeating import MOST_RUNS, next_count, worth_repeating
from wattmark.tasks.registry import choose_rules

BY_FPS = choose_rules(DRONES, formula="fps")


def runs_made(seconds_by_name, rules=BY_FPS, bounds=()):
    """How often a contest would run each of entries that take about so long, with 1% of noise."""
    random, counts = np.random.default_rng(0), dict.fromkeys(seconds_by_name, 1)
    times = {name: seconds * random.lognormal(0, 0.01, MOST_RUNS) for name, seconds in seconds_by_name.items()}
    while True:
        entries = [with_runs(of_values(name, np.full(10, 0.5)), times[name][:count]) for name, count in counts.items()]
        names = {entry.runs: entry.name for entry in entries}
        chosen = worth_repeating(rank_entries(rules, entries, title=""), parse_requirements(bounds, rules), names)
        if not chosen:
            return counts
        counts |= {names[runs]: next_count(runs.records) for runs in chosen}


def test_a_short_contest_repeats_everyone_and_twins_the_most():
    assert runs_made({"twin": 1, "other twin": 1, "slow": 3}) == {"twin": 9, "other twin": 9, "slow": 3}


def test_a_long_contest_repeats_only_close_neighbours_and_grows_by_half_at_most():
    seconds = {str(place): 1000 * 1.2**place for place in range(20)} | {"rival": 1001}
    counts = runs_made(seconds)
    assert min(counts["0"], counts["rival"]) >= 3
    assert counts["10"] == 1
    assert sum(seconds[name] * count for name, count in counts.items()) <= 1.5 * sum(seconds.values())


def test_accuracy_needs_no_repeats_unless_a_bound_on_speed_is_close():
    by_iou, seconds = choose_rules(DRONES, formula="iou"), {"a": 1, "b": 1}
    assert runs_made(seconds, by_iou) == {"a": 1, "b": 1}
    assert min(runs_made(seconds, by_iou, ["fps>=200"]).values()) >= 3


def order_of_runs(tmp_path):
    files = sorted((tmp_path / "out").rglob("record.json"), key=lambda path: path.stat().st_mtime_ns)
    return "".join(lab.facts(file.parent)["submission"]["name"] for file in files)


def test_entries_take_turns_and_more_repeats_keep_the_earlier_runs(hold, tmp_path):
    for name in "ab":
        lab.detector(tmp_path / name)
    assert [row["runs"] for row in by_name(hold("a", "b", repeats=2)).values()] == [2, 2]
    assert order_of_runs(tmp_path) == "abba"
    hold("a", "b", repeats=3)
    assert order_of_runs(tmp_path) == "abbaba"


def test_by_default_a_total_has_an_interval_and_holding_again_runs_nothing(hold, tmp_path):
    lab.detector(tmp_path / "a"), lab.detector(tmp_path / "b", answer="[]")
    first = hold("a", "b", repeats=None)
    assert (by_name(first)["a"]["separated_from_next"], by_name(first)["a"]["leaves_out"]) == (True, [])
    assert order_of_runs(tmp_path) == "abbaab"
    assert hold("a", "b", repeats=None).json == first.json
    assert order_of_runs(tmp_path) == "abbaab"


def test_a_further_run_that_fails_is_reported_and_not_tried_again(hold, tmp_path):
    once = f"assert not os.path.exists({str(tmp_path / 'ran')!r}); open({str(tmp_path / 'ran')!r}, 'w')"
    lab.detector(tmp_path / "a", setup=once)
    row = by_name(hold("a", repeats=None))["a"]
    assert (row["status"], row["runs"], order_of_runs(tmp_path)) == ("ok", 1, "aa")
    assert any("the repeated run 2 is left out" in warning for warning in row["warnings"])


@pytest.fixture
def busy_cores():
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


def test_a_busy_machine_is_noticed(hold, tmp_path, busy_cores):
    lab.detector(tmp_path / "a", "time.sleep(0.1)")
    row = by_name(hold("a"))["a"]
    assert row["disturbed"] == ["busy"]
    assert any("the target was busy" in warning for warning in row["warnings"])
