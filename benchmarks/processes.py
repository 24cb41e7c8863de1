"""Timing whole processes. This one stays small, since on Linux a child's peak memory starts at its parent's."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
REAL_FRAMES = ROOT.parent / "shared/dac-sdc/data/sample300"
# An installed package comes compiled, as the peers do. A checkout must not be compiled again at every start.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class BenchmarkError(Exception):
    """A program failed, or two that should agree do not. Their times then mean nothing."""


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str, ...]


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    """Of all its threads, and of the children that it waited for."""
    peak_mib: float
    output: str


def python(name: str, module: str, *arguments: object) -> Program:
    return Program(name, (sys.executable, "-m", module, *map(str, arguments)))


def wattmark(*arguments: object) -> Program:
    return python("Wattmark", "wattmark", *arguments, "--json")


def run(program: Program, **variables: str) -> Usage:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(program.command, cwd=ROOT, env=ENVIRONMENT | variables, stdout=output, stderr=errors)
        _, status, used = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise BenchmarkError(f"{program.name} exited with {process.returncode}:\n{errors.read()[-2000:]}")
        peak_mib = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        usage = Usage(wall_s, used.ru_utime + used.ru_stime, peak_mib, output.read())
    print(f"  {program.name}: {wall_s:.2f} s, {usage.cpu_s:.2f} s of CPU, {peak_mib:,.0f} MiB", file=sys.stderr)
    return usage


def interleaved(*programs: Program, rounds: int, warm_up: bool = True) -> list[Usage]:
    """Each program's median times and highest peak. They take turns, so that a busy spell slows them all alike."""
    for program in programs if warm_up else ():
        run(program)
    runs = zip(*([run(program) for program in programs] for _ in range(rounds)), strict=True)
    return [
        Usage(
            median(usage.wall_s for usage in usages),
            median(usage.cpu_s for usage in usages),
            max(usage.peak_mib for usage in usages),
            usages[-1].output,
        )
        for usages in runs
    ]
