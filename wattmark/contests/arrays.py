"""Scoring truth and predictions that are already in memory, as in a training loop."""

from dataclasses import replace
from typing import Any

from wattmark.core.errors import InputError
from wattmark.core.rules import ScoreOptions
from wattmark.core.scores import Score
from wattmark.datasets.arrays import detection, navigation, tracking
from wattmark.scorers.rules import find_rules

_READERS = {"detect": detection, "track": tracking, "navigate": navigation}


def score_arrays(rules: str, truth: Any, predictions: Any, *, iou: float | None = None) -> Score:
    """Score arrays, lists or CPU tensors with the scorers that score files.

    Detection takes an item an image, such as `{"xyxy": ..., "label": ..., "score": ...}`; tracking an item a sequence,
    such as a frames x 4 array of x, y, width and height; navigation `{"steering": ..., "collision": ...}`.
    """
    chosen = find_rules(rules)
    if iou is not None and not chosen.takes_iou:
        raise InputError(f"{chosen.name} fixes its own overlap thresholds; iou is for voc2007 and voc2010")
    labels, answers = _READERS[chosen.task].from_arrays(truth, predictions, chosen.family)
    score = chosen.scorer(labels, answers, ScoreOptions(iou))
    return replace(score, warnings=(*answers.warnings, *score.warnings))
