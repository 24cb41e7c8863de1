"""A row is one experiment. It is given the settings of the run, and yields lines of the table."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import ROOT, python, run


@dataclass(frozen=True)
class Bench:
    scale: float
    """The share of each workload's full size. The targets are set for 1."""
    rounds: int
    cache: Path
    scratch: Path
    """An empty folder, removed after the row."""

    def workload(self, kind: str, times: float = 1) -> Path:
        """The folder that `benchmarks.workloads.KIND` writes, kept until that package's source changes."""
        source = b"".join(path.read_bytes() for path in sorted((ROOT / "benchmarks/workloads").glob("*.py")))
        name = f"{kind}-{self.scale * times:g}"
        folder = self.cache / f"{name}-{hashlib.sha256(source).hexdigest()[:8]}"
        if not folder.exists():
            for stale in self.cache.glob(f"{name}-{'?' * 8}"):
                shutil.rmtree(stale)
            draft = self.cache / f"{name}-drafting"
            run(python(f"writing {name}", "benchmarks.workloads", kind, draft, self.scale * times))
            draft.rename(folder)
        return folder


@dataclass(frozen=True)
class Line:
    work: str
    figure: str
    ours: str
    against: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None
    """None where a line only informs."""


@dataclass(frozen=True)
class Row:
    name: str
    """By which it is picked on the command line."""
    measure: Callable[[Bench], Iterable[Line]]
    method: str
    """A sentence or two to stand under the table."""


@dataclass(frozen=True)
class Figure:
    """One of Wattmark's figures, of which less is better, and the lines that can be made of it."""

    work: str
    name: str
    value: float
    unit: str

    def against(self, peer: str, theirs: float, *, at_most: float | None = None) -> Line:
        ratio = self.value / theirs
        target, met = ("", None) if at_most is None else (f"at most {at_most:g}x", ratio <= at_most)
        return self._line(f"{peer}: {self._shown(theirs)}", f"{_rounded(ratio)}x", target, met)

    def faster_than(self, peer: str, theirs: float, *, at_least: float | None = None) -> Line:
        ratio = theirs / self.value
        target, met = ("", None) if at_least is None else (f"{at_least:g}x faster", ratio >= at_least)
        return self._line(f"{peer}: {self._shown(theirs)}", f"{_rounded(ratio)}x faster", target, met)

    def under(self, limit: float) -> Line:
        return self._line("", "", f"under {limit:,g} {self.unit}", self.value < limit)

    def _line(self, against: str, ratio: str, target: str, met: bool | None) -> Line:
        return Line(self.work, self.name, self._shown(self.value), against, ratio, target, met)

    def _shown(self, value: float) -> str:
        return f"{_rounded(value)} {self.unit}"


def _rounded(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"
