"""The reader of the `dronet` rules."""

from collections.abc import Sequence

from wattmark.core.errors import Problems, counted
from wattmark.core.navigation import Navigations, NavigationTruth
from wattmark.core.workload import Answers, NavigatorAnswer, Workload
from wattmark.datasets.navigation.frames import prepare
from wattmark.datasets.navigation.labels import read_truth
from wattmark.datasets.navigation.named import NamedAnswer, join
from wattmark.datasets.navigation.results import read_results

__all__ = ["from_answers", "read_results", "read_truth", "workload"]


def workload(truth: NavigationTruth) -> Workload:
    with Problems() as problems:
        for drive in truth.drives:
            if not drive.files:
                labels = counted(drive.stop - drive.start, "label")
                problems.add(f"{drive.folder}: {labels} for 0 frames; a run needs the images, so download them")
    ids = tuple(f"{drive.name}/{file.name}" for drive in truth.drives for file in drive.files)
    return Workload("navigate", ids, tuple(file for drive in truth.drives for file in drive.files), prepare=prepare)


def from_answers(truth: NavigationTruth, repetitions: Sequence[Answers[NavigatorAnswer]]) -> Navigations:
    (answers,) = repetitions
    named = (
        NamedAnswer(f"the record's {frame}", frame.partition("/")[0], frame.partition("/")[2], *answer)
        for frame, answer in answers.values.items()
    )
    return join(truth, named, "the record")
