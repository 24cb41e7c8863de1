"""A contest's meter: retried where it fails, the same for everyone, and alike on the boards of a pool."""

import json
import shutil
from contextlib import closing
from dataclasses import replace
from functools import partial

import pytest

from tests import lab
from wattmark.contests.contest_file import Pool
from wattmark.contests.pools import Boards
from wattmark.core.errors import SetupError
from wattmark.core.progress import silent
from wattmark.harness.bench import Bench, finish_record
from wattmark.harness.job import RunSettings
from wattmark.harness.targets import Target
from wattmark.tasks.registry import find_rules


def hold(bench, *submissions, **keys):
    file = lab.contest_file(
        bench.folder, *map(str, submissions), dataset=str(bench.frames), idle=0, mean_energy=1, **keys
    )
    return bench.cli("contest", file, "--out", bench.folder / "out", "--no-pages", "--json")


def test_a_gap_in_the_meter_is_retried_and_both_runs_are_kept(bench):
    flag = bench.folder / "flag"
    meter = bench.shell_meter(f"while :; do [ -e '{flag}' ] && rm '{flag}' && sleep 1.1; echo 5; sleep 0.02; done")
    once = f"if self.calls == 3 and not pathlib.Path('{flag}.done').exists(): write('{flag}'); write('{flag}.done')"
    (row,) = hold(bench, bench.submission("A", once), meter=meter).json["rows"]
    assert (row["rank"], row["metrics"]["power_w"]) == (1, pytest.approx(5))
    assert len(list(bench.folder.glob("out/records/**/record.json"))) == row["runs"] > 1


def test_a_sensor_that_fails_does_not_leave_later_entries_with_an_estimate(bench, machine):
    chip = machine.ina3221_hwmon("1-0040", {"VDD_IN": (5000, 1000)})
    first, second = bench.submission("A", call_s=0.01), bench.submission("B", call_s=0.01)
    assert hold(bench, first, meter="auto").json["rows"][0]["meter"]["name"] == "jetson"
    shutil.rmtree(chip)
    done = hold(bench, second, first, meter="auto")
    assert (done.status, "the meter jetson cannot be used" in done.err) == (2, True)
    assert [
        json.loads(path.read_text())["submission"]["name"] for path in bench.folder.glob("out/records/*/record.json")
    ] == ["A"]


@pytest.mark.slow
def test_a_board_that_reads_high_is_not_used(bench, monkeypatch):
    monkeypatch.setattr("wattmark.contests.pools.SPEED_TOLERANCE", 10)
    watts = bench.folder / "watts"
    settings = RunSettings(
        meter=bench.shell_meter(f"w=$(cat '{watts}'); while :; do echo $w; sleep 0.02; done"), idle_s=0.2
    )
    with (
        Bench(find_rules(lab.RULES), bench.frames, Target(), settings) as opened,
        closing(Boards(Pool((Target(),), settings, None), bench.folder / "boards")) as boards,
        opened.job("centre-box") as job,
    ):

        def run_on(board, reading):
            watts.write_text(str(reading))
            make = partial(finish_record, connection=opened.connection, progress=silent)
            boards.run_on(replace(job, board=board), bench.folder / board, make)
            return lab.facts(bench.folder / board)["board"]

        assert [run_on("a", 5), run_on("b", 5.05)] == ["a", "b"]
        with pytest.raises(SetupError, match=r"c read 5\.0% more power than a"):
            run_on("c", 5.25)
        assert not (bench.folder / "c").exists()
