"""What the harness adds to a submission's figures, and what it uses itself."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.processes import ENVIRONMENT, ROOT, BenchmarkError, Program, Usage, python, run, wattmark
from benchmarks.rows import Bench, Figure, Line, Row

# Times the model call alone, and allows batches of 1,000.
RULES = "dac-sdc-2022-fpga"
RAILS = ("VDD_IN", "VDD_CPU_GPU_CV", "VDD_SOC")
SAMPLED_S, SAMPLES_PER_S = 30, 20


def _run_idler(bench: Bench, frames: Path, kind: str, meter: str = "estimate", arguments: str = "") -> Program:
    folder, (rules, task) = bench.scratch / kind, ("got10k", "track") if kind == "Tracker" else (RULES, "detect")
    folder.mkdir(exist_ok=True)
    shutil.copy(ROOT / "benchmarks/idlers.py", folder)
    manifest = f'name = "{kind}"\ntask = "{task}"\nentry = "idlers:{kind}"\narguments = {{ {arguments} }}\n'
    (folder / "submission.toml").write_text(manifest)
    options = ("--out", bench.scratch / "record", "--overwrite", "--meter", meter, "--idle", 0)
    return wattmark("run", rules, frames, folder, *options)


def _metric(usage: Usage, key: str) -> float:
    value = json.loads(usage.output)["metrics"][key]
    if value is None:
        raise BenchmarkError(f"the run gave no {key}: {usage.output}")
    return value


def _round_trip(bench: Bench) -> Iterator[Line]:
    tiny, stills, video = bench.workload("frames", 0.2), bench.workload("stills", 2), bench.workload("video_1080", 0.3)
    calls = {
        "a call with an array of 32 x 32": (_run_idler(bench, tiny, "Single"), 2),
        "a call with an array of 640 x 360": (_run_idler(bench, stills, "Single"), 8),
        "a call with a Pillow image of 1080p": (_run_idler(bench, video, "Tracker"), 8),
        "a frame of 640 x 360, in batches of 1,000": (_run_idler(bench, stills, "Batched"), 0.25),
    }
    bare = python("a bare round trip", "benchmarks.peers.round_trip", len(list(tiny.glob("*.jpg"))))
    programs = (*(program for program, _ in calls.values()), bare)
    rounds = [[1e6 / _metric(run(program), "fps") for program in programs] for _ in range(bench.rounds)]
    *ours, theirs = map(median, zip(*rounds, strict=True))
    for (name, (_, at_most)), value in zip(calls.items(), ours, strict=True):
        yield Figure("A submission that does nothing", name, value, "µs").against(bare.name, theirs, at_most=at_most)


def _fake_jetson(sysfs: Path) -> None:
    chip = sysfs / "bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1"
    chip.mkdir(parents=True)
    (chip / "name").write_text("ina3221\n")
    for channel, rail in enumerate(RAILS, start=1):
        for name, value in {"in{}_label": rail, "in{}_input": 5000, "curr{}_input": 1000}.items():
            (chip / name.format(channel)).write_text(f"{value}\n")


def _sampling(bench: Bench) -> Iterator[Line]:
    frames, sysfs = bench.workload("frames", 0.0005 / bench.scale), bench.scratch / "sys"
    _fake_jetson(sysfs)
    sleep = f"seconds = {max(1, SAMPLED_S * bench.scale) / len(list(frames.glob('*.jpg')))}"
    unmetered = _run_idler(bench, frames, "Sleeping", "estimate", sleep)
    metered = _run_idler(bench, frames, "Sleeping", f"jetson,interval={1 / SAMPLES_PER_S},frozen=600", sleep)
    shares = []
    for _ in range(min(bench.rounds, 3)):
        without, with_meter = run(unmetered), run(metered, WATTMARK_SYSFS=str(sysfs))
        seconds = _metric(with_meter, "seconds")
        if len((bench.scratch / "record/power.csv").read_text().splitlines()) < 0.95 * SAMPLES_PER_S * seconds:
            raise BenchmarkError(f"the meter fell short of {SAMPLES_PER_S} Hz")
        shares.append(100 * (with_meter.cpu_s - without.cpu_s) / seconds)
    yield Figure(
        f"Sampling at {SAMPLES_PER_S} Hz", "CPU over a run with no meter", median(shares), "% of a core"
    ).under(1)


def _resident_mib(host: int) -> float:
    """Of the host and the agent, which is its one child."""
    agents = Path(f"/proc/{host}/task/{host}/children").read_text().split()
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in (host, *agents))
    return sum(map(int, re.findall(r"VmRSS:\s+(\d+)", statuses))) / 1024


def _flat_memory(bench: Bench) -> Iterator[Line]:
    frames, calls = bench.workload("frames"), bench.scratch / "record/calls.jsonl"
    count, seen = len(list(frames.glob("*.jpg"))), []
    command = _run_idler(bench, frames, "Single").command
    with subprocess.Popen(command, cwd=ROOT, env=ENVIRONMENT, stdout=subprocess.DEVNULL) as host:
        while host.poll() is None and not calls.with_name("record.json").exists():
            if calls.exists():
                # In this order, so that no reading is taken after the last answer.
                resident_mib = _resident_mib(host.pid)
                seen.append((calls.read_bytes().count(b"\n") / count, resident_mib))
            time.sleep(0.05)
    early, late = ([mib for done, mib in seen if low < done < low + 0.2] for low in (0, 0.8))
    if host.returncode or not (early and late):
        raise BenchmarkError("the run failed, or was too short to watch")
    figure = Figure("A run of 52,500 frames", "harness's memory in the last fifth", max(late), "MiB")
    yield figure.against("in the first fifth", max(early), at_most=1.05)


ROWS = (
    Row(
        "round-trip",
        _round_trip,
        "the time on the clock of `wattmark run`, isolated, on 10,500, 2,000 and 300 frames, against two Python "
        "processes that pass a JSON line with a file name and one with a box; no run to warm up.",
    ),
    Row(
        "sampling",
        _sampling,
        f"a submission sleeps for {SAMPLED_S} s while the `jetson` meter reads three rails from plain files, which "
        "leaves out a real driver's time; less the CPU time of the same run with `estimate`; up to 3 pairs.",
    ),
    Row("flat-memory", _flat_memory, "the resident size of host and agent together, one frame a call; one run."),
)
