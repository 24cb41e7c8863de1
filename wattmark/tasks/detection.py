"""Finding objects in an image: the task `detect`, and the rules of PASCAL VOC, COCO and Tsinghua-Daimler."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wattmark.core.detection import DetectorAnswer, Found
from wattmark.core.errors import InputError
from wattmark.core.metrics import Metric
from wattmark.core.rules import Formats, Ranking, Rules, Timing, Upload
from wattmark.core.scores import Score
from wattmark.core.tasks import Delivery, Request, Task
from wattmark.datasets import samples
from wattmark.datasets.detection import reader
from wattmark.datasets.detection.arrays import as_answer, many_objects
from wattmark.datasets.detection.in_memory import results_from_arrays
from wattmark.datasets.detection.pairing import from_answers
from wattmark.datasets.images import upright_workload
from wattmark.scorers.detection import coco, precision, tdcb, voc

if TYPE_CHECKING:
    from wattmark.reports.panels.parts import Panel
    from wattmark.reports.panels.pictures import Pictures

DETECTIONS_LIMIT = 10_000


class Detection(Task):
    def reshaped(self, reply: Any) -> Any:
        """Whatever `score` takes for one image."""
        return None if reply is None else as_answer(reply)

    def accept(self, answer: DetectorAnswer, request: Request, labels: Mapping[str, str]) -> DetectorAnswer:
        if len(answer) > DETECTIONS_LIMIT:
            raise InputError(f"gave more than the limit of {DETECTIONS_LIMIT:,} detections per image")
        if not labels:
            return answer
        kept = (found for found in answer if str(found.label) in labels)
        return [Found(found.xyxy, found.score, labels[str(found.label)], found.polygons) for found in kept]

    def slips(self, answers: Sequence[DetectorAnswer], rules: Rules | None) -> Iterator[str]:
        found, (width, height) = [one for answer in answers for one in answer], self.trial_wh
        boxes = [one.xyxy for one in found if one.xyxy]
        if not found:
            yield "every answer was empty; that may be right for generated frames, so try a few of your own"
        if any(xmax < xmin or ymax < ymin for xmin, ymin, xmax, ymax in boxes):
            yield "a box ends before it begins: xyxy must be xmin, ymin, xmax, ymax in that order, and not a size"
        if boxes and all(0 <= value <= 1 for box in boxes for value in box) and any(any(box) for box in boxes):
            yield "every coordinate lies between 0 and 1: answer in pixels, not in fractions of the image"
        if any(xmin >= width or ymin >= height for xmin, ymin, _, _ in boxes):
            yield f"a box lies outside the {width} x {height} frame: x and y may be swapped, or the scale wrong"
        if rules and "score" in rules.formats.needed_in_answers and any(one.score is None for one in found):
            yield f"a detection has no score, and {rules.name} ranks detections by it"
        if rules and "label" in rules.formats.needed_in_answers and any(one.label is None for one in found):
            yield f"a detection has no label, which {rules.name} needs on a dataset of several classes"

    def panels(self, score: Score, pictures: "Pictures") -> "Iterable[Panel]":
        from wattmark.reports.panels import detection

        return detection.panels(score, pictures)

    def losses(self, score: Score, rules: Ranking) -> "Iterable[Panel]":
        from wattmark.reports.panels import detection

        return detection.losses(score, rules)

    def against(self, score: Score, other: Score, names: tuple[str, str], pictures: "Pictures") -> "Iterable[Panel]":
        from wattmark.reports.panels import detection

        return detection.against(score, other, names, pictures)

    def together(self, scores: Sequence[tuple[str, Score]], accuracy: Metric) -> "Iterable[Panel]":
        from wattmark.reports.panels import detection

        return detection.together(scores, accuracy)


def _write_practice(folder: Path) -> None:
    from wattmark.datasets.generated.drones import write_drone_scenes

    write_drone_scenes(folder, count=20, seed=0)


DETECT = Detection(
    "detect",
    DetectorAnswer,
    'a detector answers with a list like [{"xyxy": [10, 20, 50, 90], "score": 0.9, "label": "person"}]',
    Delivery("detect"),
    starter="saliency",
    write_practice=_write_practice,
)


_FORMATS = Formats(
    reader.read_truth,
    upright_workload,
    from_answers,
    reader.read_results,
    many_objects,
    results_from_arrays=partial(results_from_arrays, from_answers),
    sample=samples.of_images,
    needed_in_answers=("score", "label"),
    upload=Upload(
        "your detections: a COCO results file, VOC `comp` files, or one text file an image. A left-out image is a miss."
    ),
)
_rules = partial(
    Rules, task=DETECT, formats=_FORMATS, breakdown=precision.CLASS_METRICS, timing=Timing(batch_frames=1000)
)

RULES = (
    _rules(
        name="voc2007",
        summary="PASCAL VOC mean average precision, from 11 recall levels.",
        scorer=partial(voc.score_voc, recall_levels=precision.ELEVEN_LEVELS),
        metrics=voc.METRICS,
        accuracy="map",
        takes_iou=True,
    ),
    _rules(
        name="voc2010",
        summary="PASCAL VOC mean average precision, from the whole precision-recall curve.",
        scorer=partial(voc.score_voc, recall_levels=None),
        metrics=voc.METRICS,
        accuracy="map",
        takes_iou=True,
    ),
    _rules(
        name="coco",
        summary="COCO box average precision, over IoU thresholds from 0.50 to 0.95.",
        scorer=coco.score_coco,
        metrics=coco.METRICS,
        accuracy="ap",
    ),
    _rules(
        name="tdcb",
        summary="Tsinghua-Daimler cyclist average precision, at the moderate level with other road users ignored.",
        scorer=tdcb.score_tdcb,
        metrics=tdcb.METRICS,
        accuracy=tdcb.HEADLINE,
    ),
)
