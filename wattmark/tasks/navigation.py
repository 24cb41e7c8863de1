"""Steering and foreseeing a collision from one frame: the task `navigate`, and DroNet's rules."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from wattmark.core.navigation import NavigatorAnswer
from wattmark.core.rules import Formats, Rules, Upload
from wattmark.core.scores import Score
from wattmark.core.tasks import Delivery, Task
from wattmark.datasets import samples
from wattmark.datasets.navigation import arrays, dronet, results
from wattmark.datasets.navigation.preprocessing import SIDE, prepare
from wattmark.scorers.navigation.dronet import METRICS, score_dronet

if TYPE_CHECKING:
    from wattmark.reports.panels.parts import Panel
    from wattmark.reports.panels.pictures import Pictures


class Navigation(Task):
    def panels(self, score: Score, pictures: "Pictures") -> "Iterable[Panel]":
        from wattmark.reports.panels import navigation

        return navigation.panels(score, pictures)

    def against(self, score: Score, other: Score, names: tuple[str, str], pictures: "Pictures") -> "Iterable[Panel]":
        from wattmark.reports.panels import navigation

        return navigation.against(score, other, names, pictures)


def _write_practice(folder: Path) -> None:
    from wattmark.datasets.generated.sequences import write_navigation_scenes

    write_navigation_scenes(folder, seed=0)


NAVIGATE = Navigation(
    "navigate",
    NavigatorAnswer,
    "a navigator answers with two numbers: steering, and a collision probability from 0 to 1",
    Delivery("navigate", colour="L", order="in turn", flat_answer=True),
    trial_wh=(SIDE, SIDE),
    starter="centroid",
    write_practice=_write_practice,
)

_FORMATS = Formats(
    dronet.read_truth,
    dronet.workload,
    results.from_answers,
    results.read_results,
    arrays.from_arrays,
    results_from_arrays=arrays.results_from_arrays,
    sample=samples.of_frames,
    prepare_unlabelled=prepare,
    upload=Upload(
        "one CSV file with the columns `sequence`, `file`, `steering` and `collision`. A left-out image is a miss.",
        # DroNet's JSON files carry labels that are checked against the truth, and so would test guesses at it.
        refused_suffixes=(".json",),
    ),
)

RULES = (
    Rules(
        name="dronet",
        summary="DroNet: explained variance and RMSE of the steering, and how well a probability of 0.5 or more "
        "predicts a collision, each pooled over frames.",
        task=NAVIGATE,
        formats=_FORMATS,
        scorer=score_dronet,
        metrics=METRICS,
        accuracy="eva",
        fallback_accuracy="f1",
    ),
)
