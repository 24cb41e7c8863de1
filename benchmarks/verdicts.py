"""How often verdicts are right: in simulations, and with real runs on a quiet and on a busy machine."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.processes import ENVIRONMENT, ROOT, BenchmarkError, python, run, wattmark
from benchmarks.rows import Bench, Figure, Line, Row

TRIALS, COMPARISONS = 1000, 20
STEPS, TWINS_BUDGET_S = 60_000, 5
_SPELLS = """
import random, time
while True:
    end = time.monotonic() + random.uniform(0.5, 3)
    while time.monotonic() < end: pass
    time.sleep(random.uniform(0, 1))
"""


def _simulated(bench: Bench) -> Iterator[Line]:
    trials = max(1, round(TRIALS * bench.scale))
    found = json.loads(run(python("the simulations", "benchmarks.simulated_entries", trials)).output)
    for case, shares in found["cases"].items():
        covered, false, seen = shares["covered"], shares["false"], shares["seen"]
        yield Line(case, "intervals that hold the truth", f"{covered:.1%}", target="at least 92%", met=covered >= 0.92)
        yield Line(case, "equals told apart", f"{false:.1%}", target="at most 6.5%", met=false <= 0.065)
        yield Line(case, "gaps seen", f"{seen:.1%}", target="at least 80%", met=seen >= 0.8)
    for case, shares in found["gates"].items():
        words = "{failed:.1%} failed, {unclear:.1%} unclear, after {runs:.0f} runs".format(**shares)
        target, met = (
            ("all fail", shares["failed"] == 1) if "third" in case else ("at most 5% fail", shares["failed"] <= 0.05)
        )
        yield Line(case, "`--gate fps:5%`", words, target=target, met=met)


def _worker(folder: Path, steps: int) -> Path:
    folder.mkdir()
    shutil.copy(ROOT / "benchmarks/idlers.py", folder)
    manifest = (
        f'name = "{folder.name}"\ntask = "detect"\nentry = "idlers:Counting"\narguments = {{ steps = {steps} }}\n'
    )
    (folder / "submission.toml").write_text(manifest)
    return folder


@contextmanager
def _others_at_work(processes: int) -> Iterator[None]:
    others = [subprocess.Popen([sys.executable, "-c", _SPELLS]) for _ in range(processes)]
    try:
        yield
    finally:
        for other in others:
            other.kill()
            other.wait()


def _gate_outcome(frames: Path, baseline: Path, candidate: Path, *options: object) -> str:
    program = wattmark("compare", "dac-sdc-2022-fpga", frames, baseline, candidate, "--gate", "fps:5%", *options)
    done = subprocess.run(program.command, cwd=ROOT, env=ENVIRONMENT, capture_output=True, text=True)
    if done.returncode > 1:
        raise BenchmarkError(f"compare exited with {done.returncode}:\n{done.stderr[-2000:]}")
    return str(json.loads(done.stdout)["gates"][0]["outcome"])


def _gates(bench: Bench) -> Iterator[Line]:
    frames, count = bench.workload("frames", 0.001 / bench.scale), max(1, round(COMPARISONS * bench.scale))
    first, twin, slow = (
        _worker(bench.scratch / name, steps) for name, steps in {"a": STEPS, "b": STEPS, "c": STEPS * 4 // 3}.items()
    )
    for machine, others in (("A quiet machine", 0), ("A busy machine", 2 * len(os.sched_getaffinity(0)))):
        with _others_at_work(others):
            twins = [_gate_outcome(frames, first, twin, "--seconds", TWINS_BUDGET_S) for _ in range(count)]
            slower = [_gate_outcome(frames, first, slow) for _ in range(count)]
        passed, failed = count - twins.count("failed"), slower.count("failed")
        unclear = f"{twins.count('unclear')} of them unclear"
        yield Line(
            machine, "twins that pass", f"{passed} of {count}", unclear, target="19 in 20", met=passed >= 0.95 * count
        )
        yield Line(machine, "a third slower, and fails", f"{failed} of {count}", target="all", met=failed == count)


def _large_field(bench: Bench) -> Iterator[Line]:
    for rules in ("dac-sdc-2019-gpu", "voc2010"):
        used = run(python(rules, "benchmarks.large_field", rules, max(100, round(52_500 * bench.scale))))
        found, work = json.loads(used.output), f"110 teams on 52,500 frames, `{rules}`"
        if found["intervals"] != 110:
            raise BenchmarkError(f"only {found['intervals']} of 110 teams got an interval")
        yield Figure(work, "intervals and verdicts", found["seconds"], "s").under(60)
        yield Figure(work, "peak memory, with the scores", used.peak_mib, "MiB").under(2048)


ROWS = (
    Row(
        "simulated-verdicts",
        _simulated,
        f"{TRIALS:,} seeded datasets a case, so a share of 5% has a standard error of 0.7%. Runs have 3% of noise and "
        "meters 4% of uncertainty. A gap is in the metric, or for speed, energy and totals a share of the time. "
        "For mAP the truth is the mean over the datasets, and the gap is in recall. Gates stop at 40 runs.",
    ),
    Row(
        "gate",
        _gates,
        f"`wattmark compare --gate fps:5%` on a model that counts, for 52 frames. "
        f"Twins get `--seconds {TWINS_BUDGET_S}`, and the slower one the default. "
        "On the busy machine, two programs a core work in random spells.",
    ),
    Row("large-field", _large_field, "generated boxes, one a frame, and three runs a team; one run each."),
)
