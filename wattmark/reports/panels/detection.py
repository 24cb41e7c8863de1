"""The accuracy panels of a detector."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.detection import Curve, DetectionTruth, MatchDetail, OverlapDetail
from wattmark.core.errors import counted, listed
from wattmark.core.metrics import Metric
from wattmark.core.rules import Ranking, Rules
from wattmark.core.scores import Score
from wattmark.files.images import turned_as_labelled
from wattmark.reports.charts import Chart, Line, axis
from wattmark.reports.panels.differences import counts_panel, largest_differences
from wattmark.reports.panels.parts import Bar, Bars, Breakdown, Facts, Matrix, Panel
from wattmark.reports.panels.pictures import GALLERY_SIZE, Gallery, Outline, Picture, Pictures
from wattmark.reports.tables import TIMES
from wattmark.scorers.detection.diagnosis import (
    GOOD_IOU,
    Confusion,
    Diagnosis,
    Mark,
    WorstImage,
    diagnose_overlaps,
    overlap_errors,
    overlap_image,
)
from wattmark.scorers.detection.examination import ERROR_KINDS, Examination, mended

MATRIX_CLASSES = 30
CLASSES_IN_ONE_CHART = 6
WORST_OF_A_CLASS = 4
CURVE_STEPS = 100
_LEVELS = np.linspace(0, 1, 101)
_RECALL = axis("Recall: the share of objects found", 0, 1)
_FIT = axis("IoU threshold", 0, 1), axis("Share of images above it", 0, 1)


def _detail(score: Score) -> MatchDetail | OverlapDetail | None:
    return score.explain() if score.explain else None


def losses(score: Score, rules: Ranking) -> Iterator[Panel]:
    detail, now = _detail(score), score.metrics.get(rules.accuracy)
    label = next((metric.label for metric in rules.metrics if metric.key == rules.accuracy), rules.accuracy)
    note = f"The points of {label} that fixing only this kind of error would gain. A point is 0.01."
    if isinstance(detail, OverlapDetail):
        kinds = overlap_errors(detail)
        gains = {kind: float((1 - detail.iou[flags]).sum()) / len(flags) for kind, (flags, _) in kinds.items()}
        notes = {kind: f"{counted(int(flags.sum()), 'image')}: {meaning}" for kind, (flags, meaning) in kinds.items()}
        note += " Together they add up to all the points that were lost."
    elif detail and now is not None and isinstance(rules, Rules):
        rescored = {kind: rules.scorer(detail.truth, found).metrics[rules.accuracy] for kind, found in mended(detail)}
        gains, examined = (
            {kind: (now if value is None else value) - now for kind, value in rescored.items()},
            Examination(detail),
        )
        notes = {kind: f"{count:,} {TIMES} {ERROR_KINDS[kind]}" for kind, count in examined.errors().items()}
        note += (
            " They come from scoring all the detections again, and need not add up. Fixing localisation also "
            f"makes every true detection fit exactly. The counts are at {_basis(examined)}"
        )
    else:
        return
    if (most := max(gains.values())) > 0:
        order = sorted(gains, key=lambda kind: -gains[kind])
        bars = [
            Bar(kind.capitalize(), max(0, gains[kind]) / most, f"{100 * gains[kind]:+z.1f}", notes[kind])
            for kind in order
        ]
        yield Panel(f"Errors by kind: their cost in points of {label}", Bars(bars), note)


def _basis(examined: Examination) -> str:
    cut = "" if examined.min_score is None else f", for scores from {examined.min_score:.3g}: the cut with the best F1"
    return f"IoU {examined.detail.iou_threshold:g}{cut}."


def panels(score: Score, pictures: Pictures) -> Iterator[Panel]:
    detail = _detail(score)
    if isinstance(detail, MatchDetail):
        yield from match_panels(score, detail, pictures)
    elif detail:
        yield from overlap_panels(score, detail, pictures)


def together(scores: Sequence[tuple[str, Score]], accuracy: Metric) -> Iterator[Panel]:
    lines = []
    for name, score in scores:
        label, detail = f"{name} [{accuracy.format(score.metrics.get(accuracy.key))}]", _detail(score)
        if isinstance(detail, OverlapDetail):
            title, axes = "How well the boxes fit", _FIT
            lines.append(_fit_line(label, detail.iou))
        elif detail and (line := _mean_precision(label, detail)):
            title = f"Precision against recall, at IoU {detail.iou_threshold:g}"
            axes = _RECALL, axis("Mean precision of the classes", 0, 1)
            lines.append(line)
    if lines:
        note = f"Higher is better. Each entry's {accuracy.label} is in brackets."
        yield Panel(title, Chart(*axes, lines, legend=True), note)


def _mean_precision(label: str, detail: MatchDetail) -> Line | None:
    names = (detail.truth.classes[number] for number in np.unique(detail.truth.boxes.label[detail.counted]))
    curves = [detail.curves[name] for name in names if name in detail.curves]
    # Precision is 0 at a recall that is never reached.
    precision = [np.append(curve.precision, 0)[np.searchsorted(curve.recall, _LEVELS)] for curve in curves]
    return Line(label, _LEVELS, np.mean(precision, axis=0)) if curves else None


def match_panels(score: Score, detail: MatchDetail, pictures: Pictures) -> Iterator[Panel]:
    examined = Examination(detail)
    diagnosis, basis = examined.diagnosis(GALLERY_SIZE), f"At {_basis(examined)}"
    if len(detail.curves) > CLASSES_IN_ONE_CHART:
        yield from _curves_panel(detail, [line] if (line := _mean_precision("Mean of the classes", detail)) else [])
    else:
        yield from _curves_panel(detail, [_curve_line(name, curve) for name, curve in detail.curves.items()])
    yield from _slice_panels(diagnosis, basis)
    confusion = diagnosis.confusion
    if score.per_class and confusion:
        names = [name for name in confusion.names[:-1] if name in score.per_class and len(score.per_class) > 1]
        views = {name: partial(_class_panels, examined, confusion, name, pictures) for name in names}
        note = "A class's name leads to its curve, its errors and its worst cases." * bool(views)
        yield Panel("Classes", Breakdown("Class", score.per_class, views), note)
    if confusion and len(confusion.names) > 1:
        matrix = _matrix(confusion)
        note = f"{basis} A row is a true class and a column a predicted one, so the diagonal is what was right."
        if len(matrix.names) < len(confusion.names):
            note += f" It shows the {MATRIX_CLASSES} of {len(confusion.names) - 1} classes that have the most errors."
        yield Panel("Confusion matrix", matrix, note, wide=len(matrix.names) > 10)
    yield from _gallery(
        detail, diagnosis.worst, f"{counted(diagnosis.faulty_images, 'image')} with a fault. {basis}", pictures
    )


def _class_panels(examined: Examination, confusion: Confusion, name: str, pictures: Pictures) -> Iterator[Panel]:
    detail, basis, place = examined.detail, f"At {_basis(examined)}", confusion.names.index(name)
    label = detail.detections.classes.index(name)
    yield from _curves_panel(detail, [_curve_line(name, detail.curves[name])] if name in detail.curves else [])
    facts = [
        (kind.capitalize(), f"{n:,} {TIMES} {ERROR_KINDS[kind]}") for kind, n in examined.errors(label).items() if n
    ]
    for title, counts in (
        ("Its objects were taken for", confusion.counts[place]),
        ("Objects mistaken for it", confusion.counts[:, place]),
    ):
        others = Counter(
            {other: n for other, n in zip(confusion.names[:-1], counts.tolist(), strict=False) if n and other != name}
        )
        facts += [(title, _tally(others, most=10))] if others else []
    yield Panel("Errors by kind", Facts(facts, [] if facts else ["There are none."]), basis)
    among = f"{counted(int(np.count_nonzero(examined.faults(label))), 'image')} with a fault in this class."
    yield from _gallery(detail, examined.worst(WORST_OF_A_CLASS, label), among, pictures)


def overlap_panels(score: Score, detail: OverlapDetail, pictures: Pictures) -> Iterator[Panel]:
    diagnosis = diagnose_overlaps(detail, worst=GALLERY_SIZE)
    yield _fit_panel(detail.iou)
    yield from _slice_panels(diagnosis)
    if score.per_class:
        views = {name: partial(_category_panels, detail, name, pictures) for name in score.per_class}
        note = "A category's name leads to its curve and its worst cases."
        yield Panel("Categories", Breakdown("Category", score.per_class, views), note)
    yield from _gallery(detail, diagnosis.worst, _of_images(detail.iou), pictures)


def _category_panels(detail: OverlapDetail, name: str, pictures: Pictures) -> Iterator[Panel]:
    images = np.flatnonzero(np.array(detail.categories) == name)
    yield _fit_panel(iou := detail.iou[images])
    kinds = ((kind, int(flags[images].sum()), meaning) for kind, (flags, meaning) in overlap_errors(detail).items())
    if facts := [
        (kind.capitalize(), f"{counted(count, 'image')}: {meaning}") for kind, count, meaning in kinds if count
    ]:
        yield Panel("Errors by kind", Facts(facts))
    lowest = images[np.argsort(iou, kind="stable")[:WORST_OF_A_CLASS]].tolist()
    yield from _gallery(
        detail, [overlap_image(detail, one) for one in lowest if detail.iou[one] < 1], _of_images(iou), pictures
    )


def _of_images(iou: Floats) -> str:
    return f"{counted(len(iou), 'image')}. The IoU is under {GOOD_IOU} on {np.sum(iou < GOOD_IOU):,}."


def _fit_line(label: str, iou: Floats) -> Line:
    return Line(label, _LEVELS, (iou > _LEVELS[:, None]).mean(axis=1))


def _fit_panel(iou: Floats) -> Panel:
    return Panel("How well the boxes fit", Chart(*_FIT, [_fit_line("Images", iou)]), "Higher is better.")


def _curves_panel(detail: MatchDetail, lines: Sequence[Line]) -> Iterator[Panel]:
    if lines:
        note = f"At IoU {detail.iou_threshold:g}. Precision is the share of detections that are true. Up is better."
        yield Panel("Precision against recall", Chart(_RECALL, axis("Precision", 0, 1), lines, legend=True), note)


def _curve_line(name: str, curve: Curve) -> Line:
    """As steps from recall 0, down to precision 0 where the detections run out."""
    if not len(curve.recall):
        return Line(name, np.array([0.0, 1.0]), np.zeros(2))
    kept = np.unique(np.linspace(0, len(curve.recall) - 1, CURVE_STEPS).round().astype(int))
    return Line(name, np.r_[0, np.repeat(curve.recall[kept], 2)], np.r_[np.repeat(curve.precision[kept], 2), 0])


def _slice_panels(diagnosis: Diagnosis, basis: str = "") -> Iterator[Panel]:
    measure = diagnosis.measure[0].upper() + diagnosis.measure[1:]
    by_category = sorted(diagnosis.by_category, key=lambda part: part.accuracy)
    for what, parts in (("target size", diagnosis.by_size), ("category", by_category)):
        bars = [Bar(p.name, p.accuracy, f"{p.accuracy:.3f}", counted(p.objects, "object")) for p in parts]
        if len(bars) > 1:
            yield Panel(f"{measure} by {what}", Bars(bars), basis)


def _matrix(confusion: Confusion) -> Matrix:
    """The classes with the most errors. Folding the rest into one would put their confusions on the diagonal."""
    counts = confusion.counts
    errors = (counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal())[:-1]
    kept = [*sorted(np.argsort(-errors, kind="stable")[:MATRIX_CLASSES].tolist()), len(errors)]
    return Matrix([confusion.names[index] for index in kept], counts[np.ix_(kept, kept)].tolist())


def against(score: Score, other: Score, names: tuple[str, str], pictures: Pictures) -> Iterator[Panel]:
    ours, theirs = _detail(score), _detail(other)
    if isinstance(ours, OverlapDetail) and isinstance(theirs, OverlapDetail):
        gain, basis = ours.iou - theirs.iou, "IoU"
        views: Sequence[Callable[[int], WorstImage]] = [partial(overlap_image, one) for one in (ours, theirs)]
    elif isinstance(ours, MatchDetail) and isinstance(theirs, MatchDetail):
        first, second = Examination(ours), Examination(theirs)
        gain, views = (second.faults() - first.faults()).astype(float), [first.image, second.image]
        basis = (
            f"the objects not found plus the false detections, at IoU {ours.iou_threshold:g} and each one's best cut"
        )
    else:
        return

    def picture(image: int) -> Picture:
        case, rival = (view(image) for view in views)
        # What only one of the two found comes first, since the crop shows the first.
        truths = sorted(
            zip(case.truths, rival.truths, strict=True), key=lambda pair: pair[0].correct == pair[1].correct
        )
        marks = {"truth": [mark for mark, _ in truths], "prediction": case.predictions, "rival": rival.predictions}
        outlines = [_outline(ours, style, mark) for style, some in marks.items() for mark in some]
        caption = f"{names[0]}: {case.summary}. {names[1]}: {rival.summary}."
        return _picture(ours.truth, image, caption, outlines, pictures)

    yield counts_panel(gain, names, "image", basis)
    yield from largest_differences(gain, names, picture)


def _gallery(
    detail: MatchDetail | OverlapDetail, worst: Sequence[WorstImage], among: str, pictures: Pictures
) -> Iterator[Panel]:
    cases = []
    for case in worst:
        outlines, words = [], []
        for style, fault, marks in (("truth", "Not found", case.truths), ("prediction", "False", case.predictions)):
            judged = any(mark.correct is not None for mark in marks)
            outlines += [
                _outline(detail, style + " faint" * (judged and mark.correct is not False), mark) for mark in marks
            ]
            if faulty := Counter(mark.label for mark in marks if mark.correct is False):
                words.append(f"{fault}: {_tally(faulty, most=3)}.")
        caption = " ".join(words) or f"{case.summary[0].upper()}{case.summary[1:]}."
        cases.append(_picture(detail.truth, case.image, caption, outlines, pictures))
    if cases:
        yield Panel("Worst cases", Gallery(cases), f"The worst {len(cases)} of {among}", wide=True)


def _picture(
    truth: DetectionTruth, image: int, caption: str, outlines: Sequence[Outline], pictures: Pictures
) -> Picture:
    file, name = truth.image_file(image), truth.images[image]
    turn = partial(turned_as_labelled, truth_format=truth.format, stated_wh=truth.stated_wh(image))
    return pictures.picture(file, file.name if file and file.stem == name else name, caption, outlines, turn)


def _outline(detail: MatchDetail | OverlapDetail, style: str, mark: Mark) -> Outline:
    """Where a box includes its last pixel, the outline goes round that, as a crop shows."""
    (xmin, ymin, xmax, ymax), last = mark.xyxy, isinstance(detail, OverlapDetail) or detail.inclusive_pixels
    score = "" if mark.score is None else f", score {mark.score:.3g}"
    return Outline(
        (xmin, ymin, xmax + last, ymax + last), style, f"{style.split()[0].capitalize()} {mark.label}".strip() + score
    )


def _tally(labels: Counter[str], most: int) -> str:
    return listed(
        (f"{label} {TIMES}{count}" if count > 1 else label for label, count in labels.most_common()), most=most
    )
