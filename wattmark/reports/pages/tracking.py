"""The accuracy panels of a tracker."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.scores import Score, TrackDetail, TrackedSequence
from wattmark.reports.breakdowns import breakdown_table
from wattmark.reports.charts.accuracy import summary_chart
from wattmark.reports.charts.chart import Chart, axis, thinned
from wattmark.reports.pages.frames import GALLERY_SIZE, Frames
from wattmark.reports.pages.panels import Gallery, Outline, Panel, Picture, Thumbnails

TRACES_SHOWN = 24


def track_panels(score: Score, detail: TrackDetail, frames: Frames | None) -> Iterator[Panel]:
    if summary := summary_chart([("Success rate", detail)]):
        yield Panel(*summary, "The share of frames whose overlap with the truth is above each threshold.")
    if not frames:
        return
    yield Panel("Sequences", breakdown_table("Sequence", score.per_sequence))
    scored = [sequence for sequence in detail.sequences if np.isfinite(sequence.iou).any()]
    worst = sorted(scored, key=lambda sequence: float(np.nanmean(sequence.iou)))
    note = "Time runs across and overlap up, from 0 to 1. The lowest mean comes first; the first repetition is shown."
    yield Panel("Overlap frame by frame", Thumbnails(list(map(_trace, worst[:TRACES_SHOWN]))), note, wide=True)
    pictures = [_worst_frame(sequence, frames) for sequence in worst[:GALLERY_SIZE]]
    yield Panel("Worst cases", Gallery(pictures), "The worst frame of each of the worst sequences.", wide=True)


def _trace(sequence: TrackedSequence) -> Chart:
    label = f"{sequence.name} ({np.nanmean(sequence.iou):.2f})"
    line = thinned(label, np.linspace(0, 1, len(sequence.iou)), sequence.iou)
    return Chart(axis("Time", 0, 1), axis("Overlap", 0, 1), [line])


def _worst_frame(sequence: TrackedSequence, frames: Frames) -> Picture:
    frame = int(np.nanargmin(sequence.iou))
    boxes = {"truth": sequence.truth_xywh[frame], "prediction": sequence.predicted_xywh[frame]}
    outlines = [_outline(xywh, style) for style, xywh in boxes.items() if np.isfinite(xywh).all()]
    path = Path(sequence.files[frame]) if sequence.files else None
    return frames.picture(path, f"{sequence.name}, frame {frame + 1}", f"IoU {sequence.iou[frame]:.2f}.", outlines)


def _outline(xywh: Floats, style: str) -> Outline:
    x, y, width, height = xywh.tolist()
    return Outline((x, y, x + width, y + height), style, style.capitalize())
