"""Following one target through a video: the task `track`, and the rules of GOT-10k, OTB and LaSOT."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wattmark.core.columns import Box
from wattmark.core.detection import MAX_COORDINATE
from wattmark.core.metrics import Metric
from wattmark.core.rules import Formats, Rules, Upload
from wattmark.core.scores import Score
from wattmark.core.tasks import Clip, Delivery, Request, Task, Workload
from wattmark.core.tracking import TrackerAnswer
from wattmark.datasets import samples
from wattmark.datasets.tracking import arrays, clips, got10k, lasot, otb, results
from wattmark.datasets.tracking.boxes import slip_of
from wattmark.scorers.tracking.got10k import GOT10K_METRICS, score_got10k
from wattmark.scorers.tracking.one_pass import LASOT_METRICS, OTB_METRICS, score_lasot, score_otb
from wattmark.scorers.tracking.toolkit import TOOLKIT_FPS

if TYPE_CHECKING:
    from wattmark.reports.panels.parts import Panel
    from wattmark.reports.panels.pictures import Pictures


class Tracking(Task):
    def requests(self, workload: Workload, batches: Iterable[Sequence[int]], batched: bool) -> Iterator[Request]:
        first_boxes = {clip.start: clip.first_xywh for clip in workload.clips}
        for (frame,) in batches:
            fields = {"op": "init", "box": first_boxes[frame]} if frame in first_boxes else {"op": "update"}
            yield Request([frame], fields)

    def generated_clips(self, frames: int, marked_xywh: Box) -> tuple[Clip, ...]:
        return (Clip("generated", 0, frames, marked_xywh),)

    def accept(self, answer: TrackerAnswer, request: Request, labels: Mapping[str, str]) -> TrackerAnswer:
        """A tracker that has lost its target may diverge. That is a miss, and no breach of the contract."""
        is_box = answer and all(value is not None and abs(value) <= MAX_COORDINATE for value in answer)
        return answer if is_box and request.fields["op"] == "update" else None

    def slips(self, answers: Sequence[TrackerAnswer], rules: Rules | None) -> Iterator[str]:
        from wattmark.harness.frames import marked_xywh

        boxes = np.array([answer for answer in answers if answer], float).reshape(-1, 4)
        if not len(boxes):
            yield "it gave no box for a target that stands still; `update` returns x, y, width, height"
        elif slip := slip_of(np.array(marked_xywh(*self.trial_wh)), boxes):
            yield slip

    def panels(self, score: Score, pictures: "Pictures") -> "Iterable[Panel]":
        from wattmark.reports.panels import tracking

        return tracking.panels(score, pictures)

    def against(self, score: Score, other: Score, names: tuple[str, str], pictures: "Pictures") -> "Iterable[Panel]":
        from wattmark.reports.panels import tracking

        return tracking.against(score, other, names, pictures)

    def together(self, scores: Sequence[tuple[str, Score]], accuracy: Metric) -> "Iterable[Panel]":
        from wattmark.reports.panels import tracking

        return tracking.together(scores, accuracy)


def _write_practice(folder: Path) -> None:
    from wattmark.datasets.generated.sequences import write_tracking_scenes

    write_tracking_scenes(folder, seed=0)


TRACK = Tracking(
    "track",
    TrackerAnswer,
    "a tracker answers with four numbers: x, y, width, height",
    Delivery("update", order="in turn", first_method="init"),
    repetitions=3,
    pools_repetitions=True,
    starter="template",
    write_practice=_write_practice,
)

_formats = partial(
    Formats,
    workload=clips.workload,
    from_answers=clips.from_answers,
    read_results=results.read_results,
    results_from_arrays=arrays.results_from_arrays,
    sample=samples.of_sequences,
    upload=Upload(
        "a folder for each sequence with `NAME_001.txt`, or `NAME.txt`: one `x,y,width,height` row a frame. "
        "Every sequence and frame must be there."
    ),
)

RULES = (
    Rules(
        name="got10k",
        summary="GOT-10k: average overlap and success rates, pooled over every visible frame after the first, in all "
        "sequences and repetitions.",
        task=TRACK,
        formats=_formats(got10k.read_truth, from_arrays=partial(arrays.from_arrays, needs_size=True)),
        scorer=score_got10k,
        metrics=(*GOT10K_METRICS, TOOLKIT_FPS),
        accuracy="ao",
    ),
    Rules(
        name="otb",
        summary="OTB, one pass: the mean of the success curve, which is 20/21 for a perfect tracker, and precision at "
        "20 pixels, averaged over whole sequences.",
        task=TRACK,
        formats=_formats(otb.read_truth, from_arrays=partial(arrays.from_arrays, needs_size=False)),
        scorer=score_otb,
        metrics=(*OTB_METRICS, TOOLKIT_FPS),
        accuracy="auc",
    ),
    Rules(
        name="lasot",
        summary="LaSOT, as pysot scores it: the mean of the success curve, precision at 20 pixels and normalised "
        "precision at 0.20, averaged over whole sequences. A frame without the target is a miss.",
        task=TRACK,
        formats=_formats(lasot.read_truth, from_arrays=partial(arrays.from_arrays, needs_size=False)),
        scorer=score_lasot,
        metrics=(*LASOT_METRICS, TOOLKIT_FPS),
        accuracy="auc",
    ),
)
