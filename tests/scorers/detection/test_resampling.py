from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scorers.detection.scenes import random_scene, scored
from wattmark.core.detection import Boxes
from wattmark.tasks.registry import find_rules

all_rules = pytest.mark.parametrize("rules", ["voc2007", "voc2010", "coco", "tdcb"])
CLASSES = ("cyclist", "pedestrian")


def only(kept, truth, detections):
    """The dataset of those images alone."""
    sources = np.flatnonzero(kept)

    def picked(boxes):
        image, rows = np.nonzero(sources[:, None] == boxes.image)
        return Boxes(image, boxes.label[rows], boxes.xyxy[rows], boxes.wh[rows]), rows

    (objects, rows), (found, found_rows) = picked(truth.boxes), picked(detections.boxes)
    columns = {name: getattr(truth, name)[rows] for name in ("difficult", "crowd", "area", "occluded_percent")}
    return (
        replace(truth, images=tuple(map(str, range(len(sources)))), boxes=objects, **columns),
        replace(detections, boxes=found, score=detections.score[found_rows]),
    )


@all_rules
@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_leaving_a_part_out_gives_every_metric_of_the_dataset_without_it(rules, seed):
    both = random_scene(seed, CLASSES, ties=False)
    part, whole = np.arange(len(both[0].images)) % 3, scored(rules, *both)
    rests = [scored(rules, *only(part != left_out, *both)).metrics for left_out in range(part.max() + 1)]
    for key in (key for key, value in whole.metrics.items() if value is not None):
        expected = [np.nan if rest[key] is None else rest[key] for rest in rests]
        assert whole.resampler(key).without_each(part) == pytest.approx(expected, abs=1e-12, nan_ok=True), key


@all_rules
@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_leaving_nothing_out_gives_the_score_even_with_ties(rules, seed):
    both, key = random_scene(seed, CLASSES), find_rules(rules).accuracy
    whole = scored(rules, *both)
    if whole.metrics[key] is not None:
        nothing_in_the_first_part = np.ones(len(both[0].images), int)
        assert whole.resampler(key).without_each(nothing_in_the_first_part)[0] == pytest.approx(whole.metrics[key])
