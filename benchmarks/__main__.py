"""Time Wattmark against its peers, and print a Markdown table.

Exits with 1 if a target is missed, a program fails, or two programs disagree on a figure.

Example: python -m benchmarks coco voc --rounds 9
"""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.processes import ROOT, BenchmarkError
from benchmarks.report import markdown
from benchmarks.rows import Bench, Line, Row

# Each is a module here with a tuple `ROWS`.
MODULES = ("scoring", "harness", "energy", "verdicts", "season")


def main(arguments: list[str] | None = None) -> int:
    rows: dict[str, Row] = {row.name: row for name in MODULES for row in import_module(f"benchmarks.{name}").ROWS}
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"only these, of: {', '.join(rows)}")
    parser.add_argument("--scale", type=float, default=1, help="the share of each workload's full size")
    parser.add_argument("--rounds", type=int, default=5, help="timed runs of each quick program")
    parser.add_argument("--cache", type=Path, default=ROOT / "build/benchmarks", help="where workloads are kept")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.rows if name not in rows]:
        parser.error(f"no row is named {', '.join(unknown)}; there are {', '.join(rows)}")
    if not options.scale > 0 or options.rounds < 1:
        parser.error("--scale and --rounds must be above 0")

    chosen = [rows[name] for name in options.rows or rows]
    lines: list[Line] = []
    for row in chosen:
        print(row.name, file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="wattmark-bench-") as scratch:
            try:
                lines += row.measure(Bench(options.scale, options.rounds, options.cache.resolve(), Path(scratch)))
            except BenchmarkError as error:
                print(f"error: {error}", file=sys.stderr)
                lines.append(Line(row.name, "failed: see standard error", "", met=False))
    print(markdown(lines, chosen, options.scale, options.rounds))
    return int(any(line.met is False for line in lines))


if __name__ == "__main__":
    sys.exit(main())
