"""Ranks 110 generated teams, each with three runs, and gives them all their intervals and verdicts.

Example: python -m benchmarks.large_field dac-sdc-2019-gpu 52500
"""

import json
import sys
import time
from dataclasses import replace

import numpy as np

from benchmarks.simulated_entries import with_runs
from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.core.leaderboard import Entry
from wattmark.ranking.ranks import rank_entries
from wattmark.ranking.verdicts import with_verdicts
from wattmark.tasks.registry import find_rules

TEAMS = 110


def main(rules_name: str, frames: int) -> None:
    rules, random, image = find_rules(rules_name), np.random.default_rng(0), np.arange(frames)
    names, corners = tuple(map(str, image)), random.uniform(0, 300, (frames, 2))
    objects = Boxes(image, image % 7, np.hstack([corners, corners + 40]))
    truth, entries = DetectionTruth("generated", names, tuple("abcdefg"), objects), []
    for team in range(TEAMS):
        found = replace(objects, xyxy=objects.xyxy + random.normal(0, 2 + team / 20, (frames, 1)))
        score = rules.scorer(truth, Detections(truth.classes, found, random.random(frames)))
        entry = with_runs(Entry(str(team), "", metrics=score.metrics, score=score), random.lognormal(2, 0.03, 3))
        assert entry.runs
        seconds = random.lognormal(0, 0.1, (3, frames)).astype(np.float32)
        entries.append(replace(entry, runs=replace(entry.runs, frames=names, frame_seconds=seconds)))
    start = time.perf_counter()
    rows = with_verdicts(rank_entries(rules, entries, title="", baseline="0")).rows
    bounded = sum(rules.ranked_by in row.intervals for row in rows)
    print(json.dumps({"seconds": time.perf_counter() - start, "intervals": bounded}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
