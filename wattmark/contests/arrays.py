"""Scoring truth and predictions that are already in memory, as in a training loop."""

from dataclasses import replace
from typing import Any

from wattmark.contests.benchmark import score_options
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
    options = score_options(chosen, iou)
    labels, answers = _READERS[chosen.task].from_arrays(truth, predictions, chosen.family)
    score = chosen.scorer(labels, answers, options)
    return replace(score, warnings=(*answers.warnings, *score.warnings))
