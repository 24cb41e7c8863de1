"""The accuracy panels of a detector."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from wattmark.core.detection import Curve, DetectionTruth, MatchDetail, OverlapDetail
from wattmark.core.errors import counted, listed
from wattmark.core.scores import Score
from wattmark.files.images import turned_as_labelled
from wattmark.reports.charts import COLOURS, Chart, Line, axis
from wattmark.reports.panels.parts import (
    GALLERY_SIZE,
    Bar,
    Bars,
    Breakdown,
    Gallery,
    Matrix,
    Outline,
    Panel,
    Pictures,
    Thumbnails,
)
from wattmark.reports.tables import TIMES
from wattmark.scorers.detection.diagnosis import (
    ERROR_KINDS,
    NEAR_IOU,
    Confusion,
    Diagnosis,
    Mark,
    WorstImage,
    diagnose_matches,
    diagnose_overlaps,
)

MATRIX_CLASSES = 20
CURVE_STEPS = 100
GOOD_IOU = 0.5
_LEVELS = np.linspace(0, 1, 101)


def panels(score: Score, pictures: Pictures) -> Iterator[Panel]:
    detail = score.explain and score.explain()
    if isinstance(detail, MatchDetail):
        yield from match_panels(score, detail, pictures)
    elif isinstance(detail, OverlapDetail):
        yield from overlap_panels(detail, pictures)


def summary(score: Score) -> Panel | None:
    detail = score.explain and score.explain()
    if not isinstance(detail, MatchDetail):
        return _fit_panel(detail) if isinstance(detail, OverlapDetail) else None
    names = (detail.truth.classes[label] for label in np.unique(detail.truth.boxes.label[detail.counted]))
    if not (curves := [detail.curves[name] for name in names if name in detail.curves]):
        return None
    # Precision is 0 at a recall that is never reached.
    precision = [np.append(curve.precision, 0)[np.searchsorted(curve.recall, _LEVELS)] for curve in curves]
    line = Line("Classes", _LEVELS, np.mean(precision, axis=0))
    chart = Chart(axis("Recall", 0, 1), axis("Mean precision of the classes", 0, 1), [line])
    return Panel(f"Precision against recall, at IoU {detail.iou_threshold:g}", chart)


def match_panels(score: Score, detail: MatchDetail, pictures: Pictures) -> Iterator[Panel]:
    diagnosis = diagnose_matches(detail, worst=GALLERY_SIZE)
    basis = f"At IoU {detail.iou_threshold:g}"
    if detail.curves:
        yield _curves_panel(detail.curves, f"{basis}.")
    if diagnosis.min_score is not None:
        basis += f", for detections that score {diagnosis.min_score:.3g} or more: the cut with the best F1"
    errors = [(kind, count, ERROR_KINDS[kind]) for kind, count in diagnosis.errors.items()]
    yield Panel("Errors by kind", _count_bars(errors), f"{basis}.")
    yield from _slice_panels(diagnosis, f"{basis}.")
    if score.per_class:
        yield Panel("Classes", Breakdown("Class", score.per_class))
    if diagnosis.confusion:
        matrix = _matrix(diagnosis.confusion)
        note = f"{basis}. A row is a true class and a column a predicted one."
        yield Panel("Confusion matrix", matrix, note, wide=len(matrix.names) > 10)
    if diagnosis.worst:
        yield _gallery(detail.truth, diagnosis.worst, pictures)


def overlap_panels(detail: OverlapDetail, pictures: Pictures) -> Iterator[Panel]:
    diagnosis = diagnose_overlaps(detail, worst=GALLERY_SIZE)
    yield _fit_panel(detail)
    yield Panel("Errors by kind", _count_bars(_overlap_errors(detail)), f"Of {counted(len(detail.iou), 'image')}.")
    yield from _slice_panels(diagnosis)
    if diagnosis.worst:
        yield _gallery(detail.truth, diagnosis.worst, pictures)


def _fit_panel(detail: OverlapDetail) -> Panel:
    line = Line("Images", _LEVELS, (detail.iou > _LEVELS[:, None]).mean(axis=1))
    return Panel(
        "How well the boxes fit", Chart(axis("IoU threshold", 0, 1), axis("Share of images above it", 0, 1), [line])
    )


def _overlap_errors(detail: OverlapDetail) -> list[tuple[str, int, str]]:
    """With one box an image and no classes, these are the only ways to be wrong."""
    answered = ~np.isnan(detail.predicted_xyxy).any(axis=1)
    near, good = detail.iou >= NEAR_IOU, detail.iou >= GOOD_IOU
    return [
        ("poor localisation", int((near & ~good).sum()), f"an IoU from {NEAR_IOU} to under {GOOD_IOU}"),
        ("background", int((answered & ~near).sum()), f"a box on something else: an IoU under {NEAR_IOU}"),
        ("missed", int((~answered).sum()), "no answer"),
    ]


def _count_bars(errors: Sequence[tuple[str, int, str]]) -> Bars:
    """From each kind's name, count and meaning."""
    most = max([1, *(count for _, count, _ in errors)])
    return Bars([Bar(kind.capitalize(), count / most, f"{count:,}", meaning) for kind, count, meaning in errors])


def _curves_panel(curves: Mapping[str, Curve], basis: str) -> Panel:
    x, y = axis("Recall", 0, 1), axis("Precision", 0, 1)
    lines = [_curve_line(name, curve) for name, curve in curves.items()]
    if len(lines) <= len(COLOURS):
        return Panel("Precision against recall", Chart(x, y, lines), basis)
    note = f"{basis} Recall runs across and precision up, each from 0 to 1."
    charts = [Chart(x, y, [Line(line.label, line.x, line.y, filled=True)]) for line in lines]
    return Panel("Precision against recall", Thumbnails(charts), note, wide=True)


def _curve_line(name: str, curve: Curve) -> Line:
    """As steps from recall 0, down to precision 0 where the detections run out."""
    if not len(curve.recall):
        return Line(name, np.array([0.0, 1.0]), np.zeros(2))
    kept = np.unique(np.linspace(0, len(curve.recall) - 1, CURVE_STEPS).round().astype(int))
    return Line(name, np.r_[0, np.repeat(curve.recall[kept], 2)], np.r_[np.repeat(curve.precision[kept], 2), 0])


def _slice_panels(diagnosis: Diagnosis, basis: str = "") -> Iterator[Panel]:
    measure = diagnosis.measure[0].upper() + diagnosis.measure[1:]
    for what, parts in (("target size", diagnosis.by_size), ("category", diagnosis.by_category)):
        bars = [Bar(p.name, p.accuracy, f"{p.accuracy:.3f}", counted(p.objects, "object")) for p in parts]
        if bars:
            yield Panel(f"{measure} by {what}", Bars(bars), basis)


def _matrix(confusion: Confusion) -> Matrix:
    """The commonest classes, with the rest as one."""
    *classes, background = confusion.names
    traffic = confusion.counts.sum(axis=0) + confusion.counts.sum(axis=1)
    kept = sorted(sorted(range(len(classes)), key=lambda index: -traffic[index])[:MATRIX_CLASSES])
    others = ["other classes"] if len(kept) < len(classes) else []
    names = [*(classes[index] for index in kept), *others, background]
    place = np.full(len(confusion.names), len(kept))
    place[kept], place[-1] = range(len(kept)), len(names) - 1
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (place[:, None], place), confusion.counts)
    return Matrix(names, counts.tolist())


def _gallery(truth: DetectionTruth, worst: Sequence[WorstImage], pictures: Pictures) -> Panel:
    cases = []
    for case in worst:
        outlines = [*_outlines("truth", case.truths), *_outlines("prediction", case.predictions)]
        faults = [("Not found", case.truths), ("False", case.predictions)]
        words = [f"{what}: {labels}." for what, marks in faults if (labels := _faulty_labels(marks))]
        caption = " ".join(words) or f"{case.summary[0].upper()}{case.summary[1:]}."
        file, name = truth.image_file(case.image), truth.images[case.image]
        title = file.name if file and file.stem == name else name
        turn = partial(turned_as_labelled, truth_format=truth.format, stated_wh=truth.stated_wh(case.image))
        cases.append(pictures.picture(file, title, caption, outlines, turn))
    return Panel("Worst cases", Gallery(cases), wide=True)


def _outlines(style: str, marks: Sequence[Mark]) -> list[Outline]:
    any_fault = any(mark.correct is not None for mark in marks)
    return [
        Outline(
            mark.xyxy,
            f"{style} faint" if any_fault and mark.correct is not False else style,
            f"{style.capitalize()} {mark.label}".strip() + ("" if mark.score is None else f", score {mark.score:.3g}"),
        )
        for mark in marks
    ]


def _faulty_labels(marks: Sequence[Mark]) -> str:
    labels = Counter(mark.label for mark in marks if mark.correct is False)
    return listed((f"{label} {TIMES}{count}" if count > 1 else label for label, count in labels.most_common()), most=3)
