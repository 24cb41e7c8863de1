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


def with_copies(truth, detections, times):
    """The dataset in which each image really occurs that many times."""
    sources = np.repeat(np.arange(len(times)), times)

    def copied(boxes):
        image, rows = np.nonzero(sources[:, None] == boxes.image)
        return Boxes(image, boxes.label[rows], boxes.xyxy[rows], boxes.wh[rows]), rows

    (objects, rows), (found, found_rows) = copied(truth.boxes), copied(detections.boxes)
    columns = {name: getattr(truth, name)[rows] for name in ("difficult", "crowd", "area", "occluded_percent")}
    return (
        replace(truth, images=tuple(map(str, range(len(sources)))), boxes=objects, **columns),
        replace(detections, boxes=found, score=detections.score[found_rows]),
    )


def headline(rules, truth, detections):
    value = scored(rules, truth, detections).metrics[find_rules(rules).accuracy]
    return pytest.approx(np.nan if value is None else value, abs=1e-12, nan_ok=True)


@all_rules
@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_a_draw_scores_as_the_dataset_with_those_copies_of_its_images(rules, seed):
    truth, detections = random_scene(seed, CLASSES, ties=False)
    times = np.random.default_rng(seed).integers(0, 4, (3, len(truth.images)))
    drawn = scored(rules, truth, detections).resampler().accuracy(times.astype(float))
    assert drawn.tolist() == [headline(rules, *with_copies(truth, detections, row)) for row in times]


@all_rules
@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_weights_of_one_give_the_score_even_with_ties(rules, seed):
    both = random_scene(seed, CLASSES)
    resampler = scored(rules, *both).resampler()
    assert resampler.accuracy(np.ones((1, resampler.count))).tolist() == [headline(rules, *both)]


@all_rules
def test_the_frames_of_a_sequence_are_drawn_together(rules):
    truth, detections = random_scene(4, CLASSES, ties=False)
    odd = np.arange(len(truth.images)) % 2
    video = replace(truth, sequences=tuple("ab"[k] for k in odd))
    resampler = scored(rules, video, detections).resampler()
    assert (resampler.unit, resampler.count) == ("sequence", 2)
    expected = headline(rules, *with_copies(truth, detections, np.where(odd, 1, 3)))
    assert resampler.accuracy(np.array([[3.0, 1.0]])).tolist() == [expected]
    assert 0 < expected.expected < 1
