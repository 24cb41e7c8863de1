"""Seeded pairs of entries whose true figures are known: how often do intervals hold them, and verdicts err?

Example: python -m benchmarks.simulated_entries 1000
"""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.core.leaderboard import Entry, Runs
from wattmark.core.navigation import Drive, Navigations, NavigationTruth
from wattmark.core.rules import Rules
from wattmark.core.runs import Provenance
from wattmark.core.scores import Resampler, Score, Units
from wattmark.ranking.evidence import FEWEST_RUNS, Evidence
from wattmark.ranking.gates import Pair, parse_gates
from wattmark.ranking.ranks import rank_entries
from wattmark.records.figures import rates
from wattmark.tasks.registry import choose_rules, find_rules

Random = np.random.Generator
METER = Provenance("simulated", "measured", "board")
DRONES = find_rules("dac-sdc-2019-gpu")
IOU, FPS, WATTS, FRAMES = 0.6, 8.0, 5.0, 200
RUN_NOISE, METER_UNCERTAINTY = 0.03, 0.04
MEAN_ENERGY_J = WATTS * FRAMES / FPS


@dataclass(frozen=True)
class Case:
    name: str
    rules: Rules
    key: str
    make: Callable[[Random, float], list[Entry]]
    """Two entries on one new dataset, of which the second is truly worse by about the gap."""
    gap: float
    truth: float | None
    """The first one's figure. None stands for the mean over all trials."""


def of_values(name: str, values: Floats, videos: list[str] | None = None) -> Entry:
    units = Units("image", _names(len(values)), videos, in_order=True)
    score = Score({}, resampler=lambda key: Resampler.of_mean(units, values))
    return Entry(name, "", metrics={"iou": float(values.mean())}, score=score)


def with_runs(entry: Entry, seconds: Floats, watts: float = WATTS, uncertainty: float = METER_UNCERTAINTY) -> Entry:
    """As a record is read: the figures are those of the run with the median time."""
    steady = {**entry.metrics, "energy_uncertainty": uncertainty}
    runs = [{**steady, **rates(FRAMES, one, one * watts)} for one in map(float, seconds)]
    metrics = runs[np.argsort(seconds)[len(runs) // 2]]
    shown = Runs(tuple(runs), (), np.empty((0, 0)), len(runs), float(seconds[0]))
    return replace(entry, metrics=metrics, meter=METER, target="local", runs=shown)


@cache
def _names(count: int) -> list[str]:
    return list(map(str, range(count)))


def _frames(videos: int, length: int, named: bool, random: Random, gap: float) -> list[Entry]:
    """Each video has a difficulty that both share, and a part that is each one's own. Their lengths differ."""
    video = np.sort(
        np.r_[np.arange(videos), random.choice(videos, videos * (length - 1), p=random.dirichlet([4] * videos))]
    )
    shared, names = random.normal(0, 0.08, videos), list(map(str, video)) if named else None
    overlaps = (
        IOU + (shared + random.normal(0, 0.05, videos))[video] + random.normal(0, 0.05, len(video)) for _ in "ab"
    )
    return [
        of_values(name, values - lower, names) for name, values, lower in zip("ab", overlaps, (0, gap), strict=True)
    ]


def _drive(random: Random, gap: float) -> list[Entry]:
    def wandering(frames: int = 5_000, kept: float = 0.99) -> Floats:
        steps = random.normal(0, np.sqrt(1 - kept**2), frames + 1000)
        return np.convolve(steps, kept ** np.arange(1001), "valid")

    steering = 0.2 * wandering()
    nothing = np.full(len(steering), np.nan)
    truth = NavigationTruth((Drive("drive", 0, len(steering), (), Path(), ()),), steering, nothing)
    answers = (Navigations(steering + 0.2 * np.sqrt(0.25 + lower) * wandering(), nothing) for lower in (0, gap))
    return _scored(find_rules("dronet"), truth, answers)


def _long_tail(random: Random, gap: float) -> list[Entry]:
    """40 classes, each as common as the inverse of its place, with 3 objects an image on 100 images."""
    classes, image, common = tuple(_names(40)), np.repeat(np.arange(100), 3), 1 / np.arange(1, 41)
    label = random.choice(40, len(image), p=common / common.sum())
    xyxy = np.tile([[0.0, 0, 9, 9], [20, 20, 29, 29], [40, 40, 49, 49]], (100, 1))

    def detections(lower: float) -> Detections:
        hit, stray = (np.flatnonzero(random.random(len(image)) < chance) for chance in (0.8 - lower, 0.5))
        rows = np.r_[hit, stray]
        boxes = Boxes(image[rows], label[rows], np.vstack([xyxy[hit], xyxy[stray] + 100]))
        return Detections(classes, boxes, np.r_[random.normal(1, 1, len(hit)), random.normal(0, 1, len(stray))])

    truth = DetectionTruth("test", tuple(_names(100)), classes, Boxes(image, label, xyxy))
    return _scored(find_rules("voc2010"), truth, map(detections, (0, gap)))


def _scored(rules: Rules, truth: object, answers: Iterable[object]) -> list[Entry]:
    scores = (rules.scorer(truth, one) for one in answers)
    return [Entry(name, "", metrics=score.metrics, score=score) for name, score in zip("ab", scores, strict=True)]


def _timed(random: Random, gap: float) -> list[Entry]:
    """Three runs each. A meter errs in the same way in all the runs of one entry."""
    return [
        with_runs(
            entry,
            FRAMES / FPS * slower * random.lognormal(0, RUN_NOISE, FEWEST_RUNS),
            WATTS * random.lognormal(0, METER_UNCERTAINTY / 1.96),
        )
        for entry, slower in zip(_frames(FRAMES, 1, False, random, 0), (1, 1 + gap), strict=True)
    ]


# The 2019 total of one that has the mean energy is twice its IoU, times its speed over 20 FPS.
CASES = (
    Case("IoU, 200 independent images", DRONES, "iou", partial(_frames, 200, 1, False), 0.03, IOU),
    Case("IoU, 12 named videos", DRONES, "iou", partial(_frames, 12, 100, True), 0.1, IOU),
    Case("IoU, 12 videos in one folder", DRONES, "iou", partial(_frames, 12, 100, False), 0.1, IOU),
    Case("IoU, 50 videos of 52,500 frames in one folder", DRONES, "iou", partial(_frames, 50, 1050, False), 0.05, IOU),
    Case("EVA, 5,000 frames with an autocorrelation of 0.99", find_rules("dronet"), "eva", _drive, 0.5, 0.75),
    Case("mAP, 40 long-tailed classes on 100 images", find_rules("voc2010"), "map", _long_tail, 0.3, None),
    Case("FPS, 3 runs", DRONES, "fps", _timed, 0.2, FPS),
    Case("Energy, 3 runs", DRONES, "energy_j", _timed, 0.25, MEAN_ENERGY_J),
    Case("DAC-SDC's total, 3 runs", DRONES, "total", _timed, 0.2, 2 * IOU * FPS / 20),
    Case(
        "iou / energy_j, 3 runs",
        choose_rules(DRONES, formula="iou / energy_j"),
        "total",
        _timed,
        0.25,
        IOU / MEAN_ENERGY_J,
    ),
)


def shares(case: Case, trials: int) -> dict[str, float]:
    """Of the trials: where the interval holds the truth, where equals are told apart, and where the gap is seen."""
    figures, intervals, verdicts = [], [], {0.0: list[str](), case.gap: []}
    pinned = MEAN_ENERGY_J if case.rules is DRONES else None
    for trial, gap in product(range(trials), verdicts):
        board = rank_entries(case.rules, case.make(np.random.default_rng(trial), gap), title="", mean_energy_j=pinned)
        first, second = ([row.entry.name for row in board.rows].index(name) for name in "ab")
        evidence = Evidence(board)
        verdicts[gap].append(evidence.difference(first, second, case.key).verdict)
        if not gap:
            figures.append(board.rows[first].entry.metrics[case.key])
            intervals.append(evidence.interval(first, case.key))
    truth = np.mean(np.array(figures, float)) if case.truth is None else case.truth
    return {
        "covered": float(np.mean([bool(one and one.low <= truth <= one.high) for one in intervals])),
        "false": 1 - verdicts[0.0].count("unclear") / trials,
        "seen": verdicts[case.gap].count("better") / trials,
    }


def gate_outcomes(slower: float, noise: float, trials: int, most_runs: int = 40) -> dict[str, float]:
    """The shares of `--gate fps:5%` under the rule by which `compare` stops, and the mean number of runs."""
    gates, outcomes, runs = parse_gates(["fps:5%"], DRONES), [], []
    for trial in range(trials):
        seconds = np.random.default_rng(trial).lognormal(0, noise, (2, most_runs)) * [[1], [1 + slower]]
        made, due = 0, FEWEST_RUNS
        while due:
            made += due
            baseline, candidate = (with_runs(Entry("", ""), one[:made]) for one in seconds)
            pair = Pair(DRONES, baseline, candidate, None)
            due = min(pair.further_runs(gates, made), most_runs - made)
        outcomes.append(pair.judge(gates[0]).outcome)
        runs.append(made)
    return {
        **{key: outcomes.count(key) / trials for key in ("passed", "unclear", "failed")},
        "runs": float(np.mean(runs)),
    }


GATE_CASES = {"twins": 0, "exactly 5% fewer FPS": 1 / 0.95 - 1, "a third slower": 1 / 3}

if __name__ == "__main__":
    count = int(sys.argv[1])
    gated = {
        f"{name}, noise of {noise:.0%}": gate_outcomes(slower, noise, count)
        for noise, (name, slower) in product((RUN_NOISE, 0.15), GATE_CASES.items())
    }
    print(
        json.dumps(
            {"cases": {f"{case.name}; gap of {case.gap:g}": shares(case, count) for case in CASES}, "gates": gated}
        )
    )
