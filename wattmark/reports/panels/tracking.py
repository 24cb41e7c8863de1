"""The accuracy panels of a tracker, and the figures that set several side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import counted
from wattmark.core.metrics import Metric
from wattmark.core.scores import Score
from wattmark.core.tracking import TrackedSequence
from wattmark.reports.charts import Chart, Guide, Line, axis, thinned
from wattmark.reports.panels.differences import counts_panel, largest_differences
from wattmark.reports.panels.parts import Breakdown, Panel
from wattmark.reports.panels.pictures import GALLERY_SIZE, Gallery, Outline, Picture, Pictures
from wattmark.reports.tables import Cell, Figure, TextTable

TRACES_SHOWN = 6
LOST_UNDER_IOU = 0.1
LOST_FOR_FRAMES = 3
PERFECT_FROM_IOU = 0.995
# By the key of a score's curve: its title, the key and the label of its x, and the label of its y.
_PLOTS = {
    "success": ("Success plot", "thresholds", "Overlap threshold", "Share of frames above it"),
    "precision": (
        "Precision plot",
        "distances_px",
        "Distance between the centres (pixels)",
        "Share of frames within it",
    ),
    "normalised_precision": (
        "Normalised precision plot",
        "normalised_distances",
        "Distance between the centres, over the target's size",
        "Share of frames within it",
    ),
}
_ATTRIBUTES = {
    "Scale variation": "in some frame, the box's area is under half or over twice the first frame's",
    "Aspect ratio change": "in some frame, its width over its height is under half or over twice the first frame's",
    "Fast motion": "its centre moves by over 20 pixels in a frame",
    "Low resolution": "it covers under 400 pixels in some frame",
    "Target absent": "some frame after the first does not show it",
}
_MEAN_IOU = Metric.fraction("mean_iou", "Mean overlap", "The mean IoU of the sequence's scored frames.")


def together(scores: Sequence[tuple[str, Score]], accuracy: Metric) -> Iterator[Panel]:
    """The figures of a tracking paper. Each plot's legend runs from its best score down."""
    for key, (title, x_key, x_label, y_label) in _PLOTS.items():
        measure = accuracy.key if key == "success" else key
        having = [(place, name, one) for place, (name, one) in enumerate(scores) if {key, x_key} <= one.curves.keys()]
        having.sort(key=lambda tracker: -(tracker[2].metrics.get(measure) or 0))
        lines = [
            Line(
                f"{name} [{one.metrics[measure]:.3f}]",
                np.array(one.curves[x_key]),
                np.array(one.curves[key]),
                style=place,
            )
            for place, name, one in having
        ]
        if lines:
            chart = Chart(axis(x_label, 0, lines[0].x[-1]), axis(y_label, 0, 1), lines, legend=True)
            label = accuracy.label if key == "success" else key.replace("_", " ")
            yield Panel(title, chart, f"Higher is better. Each tracker's {label} is in brackets.")
    yield from _by_attribute([(name, score) for name, score in scores if score.explain], accuracy)


def _attributes(sequence: TrackedSequence) -> list[bool]:
    """A flag for each of `_ATTRIBUTES`."""
    seen = np.isfinite(sequence.iou)
    seen[0] = True
    xywh = np.where(
        seen[:, None] & (sequence.truth_xywh[:, 2:] > 0).all(axis=1, keepdims=True), sequence.truth_xywh, np.nan
    )
    area, aspect, centre = xywh[:, 2] * xywh[:, 3], xywh[:, 2] / xywh[:, 3], xywh[:, :2] + xywh[:, 2:] / 2
    changes = [abs(np.log2(values / values[0])) > 1 for values in (area, aspect)]
    return [bool(flags.any()) for flags in (*changes, np.hypot(*np.diff(centre, axis=0).T) > 20, area < 400, ~seen)]


def _by_attribute(scores: Sequence[tuple[str, Score]], accuracy: Metric) -> Iterator[Panel]:
    if not (sequences := _sequences(scores[0][1]) if scores else []):
        return
    flags, names = np.array(list(map(_attributes, sequences))).T, np.array([one.name for one in sequences])
    groups = {"All": names, **{what: names[has] for what, has in zip(_ATTRIBUTES, flags, strict=True) if has.any()}}
    plain = replace(accuracy, meaning="", better=None)
    rows: list[list[Cell]] = [
        [
            name,
            *(
                Figure(plain, fmean(score.per_sequence[one][accuracy.key] or 0 for one in group))
                for group in groups.values()
            ),
        ]
        for name, score in scores
    ]
    notes = [
        f"The mean {accuracy.label} of the sequences that have each attribute, with their number. Higher is better.",
        "Attributes are worked out from the true boxes, so they may differ from a dataset's own labels.",
        *(f"{what}: {meaning}." for what, meaning in _ATTRIBUTES.items() if what in groups),
    ]
    columns = ["Tracker", *(f"{what} ({len(group)})" for what, group in groups.items())]
    yield Panel(f"{accuracy.label} by attribute", TextTable("", columns, rows, notes), wide=True)


def _sequences(score: Score) -> list[TrackedSequence]:
    """Some rules count a frame without a true box as a miss, but no tracker is lost there."""
    explained: list[TrackedSequence] = score.explain() if score.explain else []
    shown = [replace(one, iou=np.where((one.truth_xywh[:, 2:] > 0).all(axis=1), one.iou, np.nan)) for one in explained]
    return [one for one in shown if np.isfinite(one.iou).any()]


def lost_at(iou: Floats) -> int | None:
    """The index of the frame from which the tracker never finds its target again."""
    scored = np.flatnonzero(np.isfinite(iou))
    lost = scored[scored > np.flatnonzero(iou >= LOST_UNDER_IOU).max(initial=-1)]
    return int(lost[0]) if len(lost) >= LOST_FOR_FRAMES else None


def panels(score: Score, pictures: Pictures) -> Iterator[Panel]:
    if not (sequences := sorted(_sequences(score), key=lambda sequence: float(np.nanmean(sequence.iou)))):
        return
    for key, (title, x_key, x_label, y_label) in _PLOTS.items():
        if {key, x_key} <= score.curves.keys():
            line = Line(y_label, np.array(score.curves[x_key]), np.array(score.curves[key]))
            yield Panel(title, Chart(axis(x_label, 0, line.x[-1]), axis(y_label, 0, 1), [line]), "Higher is better.")
    yield from _losses(sequences)
    faulty = [sequence for sequence in sequences if np.nanmin(sequence.iou) < PERFECT_FROM_IOU]
    for place, sequence in enumerate(faulty[:TRACES_SHOWN], start=1):
        note = f"Number {place} from the worst of {counted(len(sequences), 'sequence')}, in its first repetition."
        yield Panel(f"Overlap frame by frame: {sequence.name}", _trace(sequence), note)
    yield Panel("Sequences", Breakdown("Sequence", score.per_sequence), wide=True)
    if cases := [_worst_frame(sequence, pictures) for sequence in faulty[:GALLERY_SIZE]]:
        among = f"{len(cases)} of {counted(len(sequences), 'sequence')}"
        note = f"The worst {among}: where each was lost for good, or else its worst frame."
        yield Panel("Worst cases", Gallery(cases), note, wide=True)


def _losses(sequences: Sequence[TrackedSequence]) -> Iterator[Panel]:
    rows: list[list[Cell]] = [
        [
            one.name,
            lost + 1,
            int(np.argmax(one.iou < LOST_UNDER_IOU)) + 1,
            len(one.iou),
            Figure(_MEAN_IOU, float(np.nanmean(one.iou))),
        ]
        for one in sequences
        if (lost := lost_at(one.iou)) is not None
    ]
    if rows:
        columns = ["Sequence", "Lost for good at frame", "First slip at frame", "Frames", _MEAN_IOU.label]
        note = (
            f"It lost {len(rows)} of {counted(len(sequences), 'sequence')} for good, in the first repetition. "
            f"A slip is an overlap under {LOST_UNDER_IOU}. A loss is one that lasts to the end, and for "
            f"{LOST_FOR_FRAMES} frames or more."
        )
        yield Panel("Where the target was lost", TextTable("", columns, rows, [note]), wide=True)


def _trace(sequence: TrackedSequence) -> Chart:
    frames, lost = len(sequence.iou), lost_at(sequence.iou)
    line = thinned("Overlap", np.arange(1.0, frames + 1), sequence.iou)
    guides = [] if lost is None else [Guide("x", lost + 1, f"Lost for good at frame {lost + 1}")]
    return Chart(axis("Frame", 0, frames, whole=True), axis("Overlap (IoU)", 0, 1), [line], guides=guides)


def _worst_frame(sequence: TrackedSequence, pictures: Pictures) -> Picture:
    lost = lost_at(sequence.iou)
    frame = int(np.nanargmin(sequence.iou)) if lost is None else lost
    caption = f"{'Its worst frame' if lost is None else 'Lost for good from here'}: IoU {sequence.iou[frame]:.2f}."
    return _picture(pictures, sequence, frame, caption)


def _picture(
    pictures: Pictures, sequence: TrackedSequence, frame: int, caption: str, rival: TrackedSequence | None = None
) -> Picture:
    boxes = {"truth": sequence.truth_xywh[frame], "prediction": sequence.predicted_xywh[frame]}
    boxes |= {"rival": rival.predicted_xywh[frame]} if rival else {}
    known = {style: xywh.tolist() for style, xywh in boxes.items() if np.isfinite(xywh).all()}
    outlines = [Outline((x, y, x + w, y + h), style, style.capitalize()) for style, (x, y, w, h) in known.items()]
    path = Path(sequence.files[frame]) if sequence.files else None
    return pictures.picture(path, f"{sequence.name}, frame {frame + 1}", caption, outlines)


def against(score: Score, other: Score, names: tuple[str, str], pictures: Pictures) -> Iterator[Panel]:
    theirs = {sequence.name: sequence for sequence in _sequences(other)}
    if not (pairs := [(one, theirs[one.name]) for one in _sequences(score) if one.name in theirs]):
        return
    gains = [ours.iou - rival.iou for ours, rival in pairs]
    gain, video = np.concatenate(gains), np.repeat(np.arange(len(gains)), list(map(len, gains)))

    def picture(index: int) -> Picture:
        (ours, rival), frame = pairs[video[index]], index - int(np.searchsorted(video, video[index]))
        return _picture(pictures, ours, frame, f"IoU {ours.iou[frame]:.2f} against {rival.iou[frame]:.2f}.", rival)

    yield counts_panel(gain, names, "frame", "overlap with the truth in the first repetition")
    yield counts_panel(
        np.array(list(map(np.nanmean, gains))), names, "sequence", "mean overlap in the first repetition"
    )
    yield from largest_differences(gain, names, picture, video)
