"""The findings as Markdown, with the method and the machine."""

import os
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks.rows import Line, Row

PACKAGES = (
    "wattmark", "numpy", "msgspec", "ultrafast-pycocotools", "hotcoco", "pycocotools", "object-detection-metrics",
    "got10k",
)  # fmt: skip
_HEADER = ("Work", "Figure", "Wattmark", "Against", "Ratio", "Target", "Verdict")
_VERDICTS = {True: "met", False: "**missed**", None: ""}


def markdown(lines: Sequence[Line], rows: Sequence[Row], scale: float, rounds: int) -> str:
    table = [_HEADER, ("---", "---", "--:", "---", "--:", "---", "---")]
    for above, line in zip([None, *lines], lines, strict=False):
        work = "" if above and above.work == line.work else line.work
        table.append((work, line.figure, line.ours, line.against, line.ratio, line.target, _VERDICTS[line.met]))
    resized = "" if scale == 1 else f" **Workloads are at {scale:g} of the size for which the targets are set.**"
    return "\n".join(
        [
            *(f"| {' | '.join(cells)} |" for cells in table),
            "",
            f"Machine: {_processor()}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}. "
            f"Python {platform.python_version()}, {', '.join(_versions())}.",
            "",
            "Method: whole processes from start to exit, on seeded, generated files. Programs take turns. Unless a "
            f"row says otherwise, a time is the median of {rounds} runs after one to warm the file cache, and peak "
            f"memory is the highest resident size of any one process in those runs.{resized}",
            "",
            *(f"- `{row.name}`: {row.method}" for row in rows),
        ]
    )


def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"^(?:model name|Model)\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return model[1]
    return platform.processor() or "an unnamed processor"


def _versions() -> Iterator[str]:
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            yield f"{package} {version(package)}"
