"""A season's command, given again when nothing is new."""

import json
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.processes import ROOT, BenchmarkError, run, wattmark
from benchmarks.rows import Bench, Figure, Line, Row

TEAMS, UPLOADS, FRAMES = 110, 10, 1000
_CONTEST = """rules = "dac-sdc-2022-fpga"
dataset = "{frames}"
meter = "estimate"
repeats = 3

[[round]]
name = "march"
uploads = "inbox"
"""


def _upload(inbox: Path, team: int, number: int) -> None:
    (inbox / f"team-{team}").mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(inbox / f"team-{team}" / f"{number}.zip", "w") as archive:
        archive.write(ROOT / "benchmarks/idlers.py", "idlers.py")
        archive.writestr("submission.toml", f'name = "{team}.{number}"\ntask = "detect"\nentry = "idlers:Single"\n')


def _nothing_new(bench: Bench) -> Iterator[Line]:
    frames, file, out = bench.workload("frames", FRAMES / 52_500), bench.scratch / "contest.toml", bench.scratch / "out"
    file.write_text(_CONTEST.format(frames=frames))
    contest = wattmark("contest", file, "--out", out)
    _upload(bench.scratch / "inbox", 0, 0)
    run(contest)
    (made,), (checked,) = out.glob("records/march-*"), out.glob("records/checks/*")
    teams = max(2, round(TEAMS * bench.scale))
    for team in range(teams):
        for number in range(not team, UPLOADS):
            _upload(bench.scratch / "inbox", team, number)
    for planned in json.loads(run(wattmark("contest", file, "--out", out, "--dry-run")).output)["runs"]:
        record = Path(planned["record"])
        shutil.copytree(checked if record.parent == checked.parent else made, record)
        # Copies would share one remembered score.
        (record / "record.json").write_text(
            json.dumps(json.loads((record / "record.json").read_text()) | {"split": record.name})
        )
    records = len(list(out.rglob("record.json")))
    first, again = run(contest), run(contest)
    if len(list(out.rglob("record.json"))) != records or len(json.loads(again.output)["rounds"][0]["rows"]) != teams:
        raise BenchmarkError("the season ran something, or lost a team")
    work = f"A season of {TEAMS} teams with {UPLOADS} uploads each"
    yield Figure(work, "finding that nothing is new", again.wall_s, "s").under(60)
    yield Line(work, "peak memory", f"{again.peak_mib:,.0f} MiB")
    yield Line(work, "the first time, taking in and scoring every upload", f"{first.wall_s:.0f} s")


ROWS = (
    Row(
        "season",
        _nothing_new,
        f"`wattmark contest`, with pages and feedback, on {FRAMES:,} frames. Each upload's records, three runs and a "
        "check, are copies of one upload's; one run.",
    ),
)
