"""The accuracy panels of a tracker."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.scores import Score
from wattmark.core.tracking import TrackedSequence
from wattmark.reports.charts import Chart, Line, axis, thinned
from wattmark.reports.panels.parts import (
    GALLERY_SIZE,
    Breakdown,
    Gallery,
    Outline,
    Panel,
    Picture,
    Pictures,
    Thumbnails,
)

TRACES_SHOWN = 24


def summary(score: Score) -> Panel | None:
    if not score.explain:
        return None
    line = Line("Success rate", np.array(score.curves["thresholds"]), np.array(score.curves["success"]))
    chart = Chart(axis("Overlap threshold", 0, 1), axis("Success rate", 0, 1), [line])
    return Panel("Success plot", chart, "The share of frames whose overlap with the truth is above each threshold.")


def panels(score: Score, pictures: Pictures) -> Iterator[Panel]:
    if success := summary(score):
        yield success
    if not score.explain:
        return
    yield Panel("Sequences", Breakdown("Sequence", score.per_sequence))
    scored = [sequence for sequence in score.explain() if np.isfinite(sequence.iou).any()]
    worst = sorted(scored, key=lambda sequence: float(np.nanmean(sequence.iou)))
    note = "Time runs across and overlap up, from 0 to 1. The lowest mean comes first; the first repetition is shown."
    yield Panel("Overlap frame by frame", Thumbnails(list(map(_trace, worst[:TRACES_SHOWN]))), note, wide=True)
    cases = [_worst_frame(sequence, pictures) for sequence in worst[:GALLERY_SIZE]]
    yield Panel("Worst cases", Gallery(cases), "The worst frame of each of the worst sequences.", wide=True)


def _trace(sequence: TrackedSequence) -> Chart:
    label = f"{sequence.name} ({np.nanmean(sequence.iou):.2f})"
    line = thinned(label, np.linspace(0, 1, len(sequence.iou)), sequence.iou)
    return Chart(axis("Time", 0, 1), axis("Overlap", 0, 1), [line])


def _worst_frame(sequence: TrackedSequence, pictures: Pictures) -> Picture:
    frame = int(np.nanargmin(sequence.iou))
    boxes = {"truth": sequence.truth_xywh[frame], "prediction": sequence.predicted_xywh[frame]}
    outlines = [_outline(xywh, style) for style, xywh in boxes.items() if np.isfinite(xywh).all()]
    path = Path(sequence.files[frame]) if sequence.files else None
    return pictures.picture(path, f"{sequence.name}, frame {frame + 1}", f"IoU {sequence.iou[frame]:.2f}.", outlines)


def _outline(xywh: Floats, style: str) -> Outline:
    x, y, width, height = xywh.tolist()
    return Outline((x, y, x + width, y + height), style, style.capitalize())
