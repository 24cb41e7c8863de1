import os
import subprocess

import psutil
import pytest

from tests import lab
from wattmark.harness.bench import Bench
from wattmark.harness.job import RunSettings
from wattmark.harness.targets import Target
from wattmark.records.store import Store
from wattmark.tasks.registry import choose_rules


@pytest.fixture
def open_bench(data, tmp_path):
    def call(**keywords):
        settings, store = RunSettings(meter="estimate", isolation="none"), Store(tmp_path / "records")
        return Bench(choose_rules(lab.RULES, **keywords), data, Target(), settings, store, progress=note)

    def note(step, done, total):
        call.steps.append(step)

    call.steps = []
    return call


def agents():
    return [child for child in psutil.Process().children() if "sys.stdin" in " ".join(child.cmdline())]


def test_the_dataset_and_the_target_are_opened_once_and_nothing_piles_up(open_bench, tmp_path):
    with open_bench() as bench:
        found = []
        for name, each in (("a", ""), ("b", "1 / 0"), ("c", "")):
            entry = bench.measure(lab.detector(tmp_path / name, each))
            (agent,) = agents()
            found.append((entry.status, agent.pid, agent.num_fds(), agent.children()))
            # Between runs the device is free for others.
            assert subprocess.run(["flock", "-n", os.environ["WATTMARK_LOCK"], "true"]).returncode == 0
    assert found == [(status, *found[0][1:3], []) for status in ("ok", "crashed", "ok")]
    assert (open_bench.steps.count("Checking frames"), agents()) == (6, [])


def test_an_agent_that_died_between_runs_is_started_again(open_bench, tmp_path):
    with open_bench() as bench:
        bench.measure("centre-box")
        agents()[0].kill()
        assert bench.measure(lab.detector(tmp_path / "team")).metrics["iou"] == 1


def test_the_store_runs_again_for_another_timing_and_not_for_another_formula(open_bench, tmp_path):
    for keywords, records in (
        ({}, 1),
        ({}, 1),
        ({"formula": "fps"}, 1),
        ({"batch_frames": 2}, 2),
        ({"decoding_timed": False}, 3),
    ):
        with open_bench(**keywords) as bench:
            assert bench.measure("centre-box").status == "ok"
        assert len(list((tmp_path / "records").iterdir())) == records
