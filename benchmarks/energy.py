"""How far joules and times are from the truth, on boards that are simulated so that the truth is known."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks import simulated_board
from benchmarks.processes import BenchmarkError, python, run, wattmark
from benchmarks.rows import Bench, Line, Row

WITHIN = 0.05
VIRTUAL_LOADS = 300
_FAILINGS = {"wrong": "off by more than 5%", "uncovered": "off by more than the uncertainty", "missing": "no figure"}


class Case(NamedTuple):
    workload: str
    frames: int
    frame_s: float
    accelerator_w: float
    interval_s: float
    batched: bool = False
    tail_s: float = 0.0
    filter_s: float = 0.0

    def __str__(self) -> str:
        work = f"{self.frame_s * 1e3:g} ms{' in batches' if self.batched else ''} at {self.accelerator_w:g} W"
        sensor = f"every {self.interval_s:g} s{', smoothed, with a tail' if self.filter_s else ''}"
        return f"{self.frames:,} frames of {SIZES[self.workload]}, {work}, read {sensor}"


SIZES = {"video_1080": "1080p", "video_720": "720p", "stills": "640 x 360"}
CASES = (
    Case("video_1080", 1200, 0.005, 8.0, 0.1),
    Case("video_1080", 300, 0.040, 8.0, 0.5),
    Case("video_720", 1500, 0.020, 8.0, 0.1, tail_s=0.5, filter_s=0.43),
    Case("stills", 1000, 0.020, 1.0, 0.5),
    Case("stills", 2000, 0.005, 8.0, 0.5),
    Case("stills", 6000, 0.001, 0.5, 0.5, batched=True),
    Case("stills", 4000, 0.005, 8.0, 0.1, tail_s=0.5, filter_s=0.43),
    Case("stills", 30, 0.010, 8.0, 0.5, tail_s=0.5, filter_s=0.43),
)


def _error(work: str, figure: str, value: float | None, truth: float, uncertainty: float | None = None) -> Line:
    if value is None:
        raise BenchmarkError(f"{work}: no {figure}")
    error = value / truth - 1
    stated = "" if uncertainty is None else f"its uncertainty: {uncertainty:.1%}"
    met = abs(error) <= min(WITHIN, uncertainty or WITHIN)
    return Line(work, f"error in {figure}", f"{error:+.1%}", stated, "", f"within {WITHIN:.0%}", met)


def _simulated(bench: Bench) -> Iterator[Line]:
    state, log, load, record = (bench.scratch / name for name in ("state", "log.csv", "load", "record"))
    load.mkdir()
    shutil.copy(simulated_board.__file__, load)
    for case in CASES:
        rules, task = ("dac-sdc-2022-fpga", "detect") if case.workload == "stills" else ("got10k", "track")
        frames = bench.workload(case.workload, case.frames / 1000)
        state.write_bytes(bytes(simulated_board.STATE.size))
        (load / "submission.toml").write_text(
            f'name = "load"\ntask = "{task}"\nentry = "simulated_board:{"Batched" * case.batched}Load"\n'
            f'deterministic = true\n[arguments]\nstate = "{state}"\nseconds = {case.frame_s}\ntail_s = {case.tail_s}\n'
        )
        habits = (case.accelerator_w, case.interval_s, case.tail_s, case.filter_s)
        sensor = shlex.join(map(str, (sys.executable, simulated_board.__file__, state, log, os.getpid(), *habits)))
        options = ("--overwrite", "--isolation", "none", "--meter", f"command,interval={case.interval_s}:{sensor}")
        ran = wattmark("run", rules, frames, load, "--out", record, *options)
        live, logged = (
            json.loads(run(program).output)["metrics"]
            for program in (ran, wattmark("score", rules, frames, record, "--power-log", log))
        )
        busy_s, _, worked, _, _ = simulated_board.STATE.unpack(state.read_bytes())
        true_s = busy_s / worked
        true_j = (simulated_board.IDLE_W + case.accelerator_w) * true_s
        yield _error(str(case), "time", 1 / live["fps"], true_s)
        for figure, metrics in (("energy", live), ("energy, from a log", logged)):
            yield _error(str(case), figure, metrics["energy_per_frame_j"], true_j, metrics["energy_uncertainty"])


def _virtual(bench: Bench) -> Iterator[Line]:
    count = max(1, round(VIRTUAL_LOADS * bench.scale))
    output = run(python("the virtual board", "benchmarks.virtual_board", count), OMP_NUM_THREADS="1").output
    for sensors, found in zip(("average", "sample an instant"), json.loads(output), strict=True):
        work = f"{found['loads']} loads in virtual time, under sensors that {sensors}"
        # An instant may fall between two quick calls. That noise shows in the uncertainty, so only its cover is held.
        for key, name in _FAILINGS.items():
            held = key == "uncovered" or sensors == "average"
            target, met = ("at most 1%", found[key] <= 0.01 * found["loads"]) if held else ("", None)
            yield Line(work, name, str(found[key]), target=target, met=met)
        stated = f"its uncertainty: {found['median_uncertainty']:.1%}"
        yield Line(work, "median error", f"{found['median_error']:.1%}", stated)
        yield Line(work, "rests and passes", "median {median_added_s:.0f} s, most {most_added_s:.0f} s".format(**found))


ROWS = (
    Row(
        "simulated-board",
        _simulated,
        "`wattmark run` with default settings, unconfined, on a load that sleeps while a pretend accelerator draws its "
        "watts. The board draws 2 W, and 3 W for each busy core, the harness's included. The truth is the load's own "
        "busy time. An energy must also be within its uncertainty. The log holds the same readings; one run each.",
    ),
    Row(
        "virtual-board",
        _virtual,
        "seeded loads of 1 to 300 ms and 0.5 or 8 W, on 20 to 10,000 frames of 640 x 360 or 1080p, with tails of 0.1 "
        "to 2 s. Sensors report every 0.05 to 0.5 s, up to an interval late: a mean, an instant, a quarter of the "
        "time, a filter of 0.43 s, a mean of 1 s, or a counter. Memory is 2 GiB, clocks are pinned, and heat "
        "is left out.",
    ),
)
