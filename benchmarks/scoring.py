"""Scoring at contest scale, from files to numbers: against a peer, at ten times the size, and on one crowded image."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from benchmarks.processes import REAL_FRAMES, BenchmarkError, Program, Usage, interleaved, python, run, wattmark
from benchmarks.rows import Bench, Figure, Line, Row

TOLERANCE = 1e-9
GROWTH, GROWTH_LIMIT = 10, 12

Figures = Mapping[str, float | None]


def score_coco(folder: Path, scratch: Path, rules: str = "coco") -> Program:
    return wattmark("score", rules, folder / "instances.json", folder / "detections.json")


def score_voc(folder: Path, scratch: Path) -> Program:
    kit = folder / "VOCdevkit"
    return wattmark("score", "voc2010", kit / "VOC2007", kit / "results/VOC2007/Main", "--split", "test")


def _rank(folder: Path, scratch: Path) -> Program:
    return wattmark("contest", folder / "contest.toml", "--out", scratch / folder.name, "--no-pages")


def _run_mini(folder: Path, scratch: Path) -> Program:
    return wattmark("run", "dac-sdc-2022-fpga", folder, "skynet-mini")


def _power(folder: Path, scratch: Path) -> Program:
    return wattmark("power", folder / "log.csv")


def _peer(name: str, module: str, *arguments: object) -> Program:
    return python(name, f"benchmarks.peers.{module}", *arguments)


def _run(bench: Bench) -> Iterator[Line]:
    folder, name, model = bench.workload("drone_frames"), "a plain loop", bench.scratch / "model"
    run(wattmark("export", "submission", "skynet-mini", "--out", model))
    loop = _peer(name, "plain_loop", folder, model)
    ours, theirs = interleaved(_run_mini(folder, bench.scratch), loop, rounds=bench.rounds)
    check_agreement(ours, name, theirs)
    frames = "real" if REAL_FRAMES.is_dir() else "generated"
    yield from _no_slower(f"`run` of a light detector on 3,000 {frames} drone frames", ours, name, theirs, 1.1)


def _power_log(bench: Bench) -> Iterator[Line]:
    folder, name = bench.workload("power"), "numpy.loadtxt"
    loadtxt = _peer(name, "power", folder / "log.csv")
    ours, theirs = interleaved(_power(folder, bench.scratch), loadtxt, rounds=bench.rounds)
    check_agreement(ours, name, theirs)
    yield from _no_slower("`power` on a CSV of 500,000 readings", ours, name, theirs, 4)


def _coco(bench: Bench) -> Iterator[Line]:
    folder, work = bench.workload("coco"), "COCO, 5,000 images, 500,000 detections"
    names = ("ultrafast-pycocotools", "hotcoco", "pycocotools")
    *quick, slow = (_peer(name, "coco", name, folder) for name in names)
    ours, *usages = *interleaved(score_coco(folder, bench.scratch), *quick, rounds=bench.rounds), run(slow)
    peers = dict(zip(names, usages, strict=True))
    for name, theirs in peers.items():
        check_agreement(ours, name, theirs)

    wall, cpu, peak = _figures(work, ours)
    for name, theirs in peers.items():
        yield wall.against(name, theirs.wall_s, at_most=1.15 if name == names[0] else None)
    for name, theirs in peers.items():
        yield cpu.against(name, theirs.cpu_s, at_most=1.25 if name == names[0] else None)
    yield peak.under(300)
    for name, theirs in peers.items():
        yield peak.against(name, theirs.peak_mib)


def _voc(bench: Bench) -> Iterator[Line]:
    folder, name = bench.workload("voc"), "object-detection-metrics"
    ours, theirs = interleaved(score_voc(folder, bench.scratch), _peer(name, "voc", name, folder), rounds=bench.rounds)
    check_agreement(ours, "the kit's rule", run(_peer("the kit's rule", "voc", "kit", folder)))
    yield from _faster("VOC, 4,952 files, 248,000 detections", ours, name, theirs, 6)


def _dac_sdc(bench: Bench) -> Iterator[Line]:
    folder, name = bench.workload("dac_sdc"), "an ElementTree script"
    rank = _rank(folder, bench.scratch)
    run(rank)
    ours, theirs = interleaved(rank, _peer(name, "dac_sdc", folder), rounds=min(bench.rounds, 2), warm_up=False)
    check_agreement(ours, name, theirs)
    yield from _faster("DAC-SDC, 52,500 images, 20 teams", ours, name, theirs, 9)


def _got10k(bench: Bench) -> Iterator[Line]:
    folder, name = bench.workload("got10k"), "the got10k toolkit"
    toolkit = _peer(name, "got10k", folder, bench.scratch)
    ours, theirs = interleaved(_rank(folder, bench.scratch), toolkit, rounds=bench.rounds)
    check_agreement(ours, name, theirs)
    yield from _faster("GOT-10k, 180 sequences, 3 repetitions, 10 trackers", ours, name, theirs, 6)


def _growth(
    title: str, kind: str, program: Callable[[Path, Path], Program], rounds: int, bench: Bench
) -> Iterator[Line]:
    small, large = (program(bench.workload(kind, times), bench.scratch) for times in (1, GROWTH))
    before, after = interleaved(small, large, rounds=min(bench.rounds, rounds), warm_up=False)
    work = f"{title} at {GROWTH} times the size"
    for grown, base in zip(_figures(work, after), _figures(work, before), strict=True):
        yield grown.against("at the first size", base.value, at_most=GROWTH_LIMIT)


def _crowded(bench: Bench) -> Iterator[Line]:
    folder = bench.workload("crowded")
    for rules in ("coco", "voc2010", "tdcb"):
        usage = run(score_coco(folder, bench.scratch, rules))
        work = "One image, 2,000 objects, 10,000 detections"
        yield Figure(work, f"peak memory, `{rules}`", usage.peak_mib, "MiB").under(1024)


def _figures(work: str, usage: Usage) -> tuple[Figure, Figure, Figure]:
    return (
        Figure(work, "wall time", usage.wall_s, "s"),
        Figure(work, "CPU time", usage.cpu_s, "s"),
        Figure(work, "peak memory", usage.peak_mib, "MiB"),
    )


def _no_slower(work: str, ours: Usage, peer: str, theirs: Usage, at_most: float) -> Iterator[Line]:
    wall, cpu, peak = _figures(work, ours)
    yield wall.against(peer, theirs.wall_s, at_most=at_most)
    yield cpu.against(peer, theirs.cpu_s)
    yield peak.against(peer, theirs.peak_mib)


def _faster(work: str, ours: Usage, peer: str, theirs: Usage, at_least: float) -> Iterator[Line]:
    wall, cpu, peak = _figures(work, ours)
    yield wall.faster_than(peer, theirs.wall_s, at_least=at_least)
    yield cpu.faster_than(peer, theirs.cpu_s)
    yield peak.against(peer, theirs.peak_mib)


def check_agreement(ours: Usage, peer: str, theirs: Usage) -> None:
    """Wattmark must give every figure that the peer gives. An entry's figures are named `ENTRY KEY`."""
    document = json.loads(ours.output)
    found: Figures = document.get("metrics") or {
        f"{row['name']} {key}": value
        for row in document["rows"]
        for key, value in {**row["metrics"], "rank": row["rank"]}.items()
    }
    expected: Figures = json.loads(theirs.output.splitlines()[-1])
    if not expected:
        raise BenchmarkError(f"{peer} gave no figure")
    for key, value in expected.items():
        own = found.get(key)
        if key not in found or not (own is value if own is None or value is None else abs(own - value) <= TOLERANCE):
            raise BenchmarkError(f"{key} is {own} from Wattmark, and {value} from {peer}")


def _growth_row(name: str, title: str, kind: str, program: Callable[[Path, Path], Program], rounds: int) -> Row:
    runs = "one run" if rounds == 1 else f"up to {rounds} runs"
    method = f"the command of `{name}`, on ten times as much; {runs} at each size, with none to warm up."
    return Row(f"{name}-growth", partial(_growth, title, kind, program, rounds), method)


ROWS = (
    Row(
        "run",
        _run,
        "`wattmark run dac-sdc-2022-fpga FRAMES skynet-mini`, isolated and with no sensor, against a loop that decodes "
        "each frame with Pillow, calls the same model and reads the frame's label. The 300 real frames are copied "
        "ten times and decoded anew. The mean IoU agrees to 1e-9.",
    ),
    Row("power", _power_log, "`wattmark power` on the columns `time_s` and `power_w`. The mean power agrees to 1e-9."),
    Row("coco", _coco, "`wattmark score coco`. Each peer gives the same 12 figures to 1e-9. pycocotools runs once."),
    Row(
        "voc",
        _voc,
        "`wattmark score voc2010`. The peer is fed by a plain ElementTree reader. It knows no difficult objects, so "
        "mAP is checked to 1e-9 against the kit's rule written as a loop.",
    ),
    Row(
        "dac-sdc",
        _dac_sdc,
        "`wattmark contest --no-pages` on each team's `results.xml`, against a script that reads the labels and one "
        "team's file, called for each team within one process; up to 2 runs. IoU, totals and ranks agree.",
    ),
    Row(
        "got10k",
        _got10k,
        "`wattmark contest --no-pages` against `ExperimentGOT10k.report`, which also draws one plot. AO, success rate "
        "and speed agree to 1e-9.",
    ),
    _growth_row("run", "`run`", "drone_frames", _run_mini, 1),
    _growth_row("power", "`power`", "power", _power, 3),
    _growth_row("coco", "COCO", "coco", score_coco, 3),
    _growth_row("voc", "VOC", "voc", score_voc, 3),
    _growth_row("dac-sdc", "DAC-SDC", "dac_sdc", _rank, 1),
    _growth_row("got10k", "GOT-10k", "got10k", _rank, 1),
    Row("crowded", _crowded, "`wattmark score` on boxes of one class that are heaped on each other; one run each."),
)
