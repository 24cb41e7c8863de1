"""A navigation network's outputs in memory: a column of steering values and one of collision probabilities."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.navigation import OUTPUTS, Drive, Navigations, NavigationTruth
from wattmark.datasets.arrays import check_keys, numbers, require


def from_arrays(truth: Any, predictions: Any) -> tuple[NavigationTruth, Navigations]:
    """The frames that have a steering label become one sequence, and those with a collision label another."""
    for side, columns in (("the truth", truth), ("the predictions", predictions)):
        if not isinstance(columns, Mapping):
            raise InputError(f"{side}: got {type(columns).__name__}; give a dict of steering and collision columns")
        check_keys(columns, OUTPUTS, side)
    pairs = []
    with Problems() as problems:
        for output in OUTPUTS:
            with problems.noting():
                pairs.append(_labelled(truth, predictions, output))
    steering, collision = pairs
    split, frames = steering.shape[1], steering.shape[1] + collision.shape[1]
    if not frames:
        raise InputError("the truth holds no steering or collision label")

    spans = zip(OUTPUTS, (0, split), (split, frames), strict=True)
    drives = tuple(Drive(name, start, stop, (), Path(), ()) for name, start, stop in spans if start < stop)
    steering = np.pad(steering, [(0, 0), (0, frames - split)], constant_values=np.nan)
    collision = np.pad(collision, [(0, 0), (split, 0)], constant_values=np.nan)
    return NavigationTruth(drives, steering[0], collision[0]), Navigations(steering[1], collision[1])


def results_from_arrays(truth: NavigationTruth, predictions: Any) -> Navigations:
    """Against a truth from files: columns with a value for each of its frames, sequence after sequence."""
    if not isinstance(predictions, Mapping):
        raise InputError(f"the predictions: got {type(predictions).__name__}; give a dict of steering and collision")
    check_keys(predictions, OUTPUTS, "the predictions")
    steering, collision = (_answers(predictions, output, len(truth.steering)) for output in OUTPUTS)
    order = listed(drive.name for drive in truth.drives)
    return Navigations(steering, collision, (f"the results were taken in the truth's order: {order}",))


def _answers(predictions: Mapping[str, Any], output: str, frames: int) -> Floats:
    place = f"the predicted {output}"
    answers = numbers(predictions.get(output, np.full(frames, np.nan)), (frames,), place, gaps=True)
    if output == "collision":
        require(~((answers < 0) | (answers > 1)), answers, place, "a probability from 0 to 1")
    return answers


def _labelled(truth: Mapping[str, Any], predictions: Mapping[str, Any], output: str) -> Floats:
    """Two rows, labels and answers, for the frames that have this label."""
    if output not in truth:
        return np.empty((2, 0))
    labels = numbers(truth[output], (None,), place := f"the truth's {output}", gaps=True)
    if output == "collision":
        require(np.isnan(labels) | (labels == 0) | (labels == 1), labels, place, "0 or 1")
    answers = _answers(predictions, output, len(labels))
    return np.array([labels, answers])[:, ~np.isnan(labels)]
