"""`pack`: a tracker's results, checked and written as the zip that the GOT-10k server takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wattmark.contests.benchmark import open_benchmark
from wattmark.contests.scoring import AnyPath, read_predictions, with_recorded_split
from wattmark.core.errors import InputError, counted, listed
from wattmark.core.tracking import TrackingTruth, Tracks
from wattmark.core.writing import require_new_zip, write_atomically
from wattmark.datasets.family import ReadOptions
from wattmark.datasets.tracking.upload import server_zip
from wattmark.scorers.rules import find_rules

# Trackers that count from 1, or that round, restate the first box a little differently.
FIRST_BOX_WITHIN_PX = 2.0


@dataclass(frozen=True)
class Packed:
    path: str
    sequences: int
    frames: int
    repetitions: int
    """The most that a sequence has."""
    warnings: tuple[str, ...]


def pack(rules: str, dataset: AnyPath, results: AnyPath, out: AnyPath, *, split: str | None = None) -> Packed:
    """Check a record, or a folder or zip of results, against any split, and write `out`, which must be new."""
    found, out = find_rules(rules), Path(out)
    if found.family != "got10k":
        raise InputError(f"{found.name} has no server to pack for; `wattmark pack` is for got10k")
    require_new_zip(out)
    options = with_recorded_split(ReadOptions(split=split), Path(results))
    with open_benchmark(found, Path(dataset), options) as benchmark:
        truth: TrackingTruth = benchmark.truth
        predictions: Tracks = read_predictions(found, truth, Path(results), options)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, server_zip(truth, predictions))
    return Packed(
        path=str(out),
        sequences=len(truth.videos),
        frames=sum(track.xywh.shape[1] for track in predictions.tracks),
        repetitions=max(len(track.xywh) for track in predictions.tracks),
        warnings=(*truth.warnings, *predictions.warnings, *_warnings(truth, predictions)),
    )


def _warnings(truth: TrackingTruth, predictions: Tracks) -> Iterator[str]:
    pairs = list(zip(truth.videos, predictions.tracks, strict=True))
    if lost := sum(int(np.isnan(track.xywh).any(axis=-1).sum()) for _, track in pairs):
        yield f"{counted(lost, 'NaN box', 'NaN boxes')} written as 0,0,0,0, which the server can score as a miss"
    if untimed := [video.name for video, track in pairs if track.frame_seconds is None]:
        yield f"times written as 0, since there is no time file, for {listed(untimed)}"
    # Without truth, the first row is the only sign of corners in place of sizes, or of another dataset's results.
    if moved := [v.name for v, track in pairs if (abs(track.xywh[:, 0] - v.xywh[0]) > FIRST_BOX_WITHIN_PX).any()]:
        yield f"the first row is not the given box in {listed(moved)}; check that rows are x,y,width,height"
