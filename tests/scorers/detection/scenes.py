"""Detection scenes for tests: written out by hand, or drawn so that ties and borderline overlaps are common."""

import numpy as np

from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.tasks.registry import choose_rules


def scored(rules, truth, detections, iou=None):
    return choose_rules(rules, iou=iou).scorer(truth, detections)


def scene(objects, found, *, images=1, classes=("cat",), **columns):
    """Objects are (image, class, xyxy), and detections (image, class, xyxy, score)."""

    def boxes(rows):
        return Boxes(
            np.array([row[0] for row in rows], int),
            np.array([classes.index(row[1]) for row in rows], int),
            np.array([row[2] for row in rows], float).reshape(-1, 4),
        )

    columns = {name: np.array(value) if isinstance(value, list) else value for name, value in columns.items()}
    truth = DetectionTruth("test", tuple(map(str, range(images))), classes, boxes(objects), **columns)
    return truth, Detections(classes, boxes(found), np.array([row[3] for row in found], float))


def random_scene(seed, classes=("a", "b", "c"), *, ties=True):
    """Boxes on a coarse grid, so that IoUs tie and land on thresholds, and areas on the ends of COCO's ranges."""
    rng = np.random.default_rng(seed)
    images, step = int(rng.integers(1, 7)), rng.choice([8, 16, 15, 10.1])

    def boxes(count):
        corner, wh = rng.integers(0, 3, (count, 2)) * step, rng.integers(1, 9, (count, 2)) * step
        return rng.integers(0, images, count), rng.integers(0, len(classes), count), np.hstack([corner, wh])

    def columns(image, label, xywh):
        xywh = xywh.astype(float)
        return Boxes(image, label, np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]]), xywh[:, 2:])

    count = int(rng.choice([0, 3, 20, 60], p=[0.04, 0.16, 0.4, 0.4]))
    image, label, xywh = boxes(count)
    objects = columns(image, label, xywh)
    echoes = rng.permutation(np.repeat(np.arange(count), rng.integers(0, 4, count)))
    near = image[echoes], label[echoes], xywh[echoes] + rng.choice([0, 0, 0, step / 2, step], (len(echoes), 4))
    clutter = boxes(int(rng.choice([1, 30, 150])))
    if rng.random() < 0.2:
        clutter[0][:] = clutter[1][:] = 0
    found = columns(*map(np.concatenate, zip(near, clutter, strict=True)))
    truth = DetectionTruth(
        "test",
        tuple(map(str, range(images + 1))),
        classes,
        objects,
        difficult=rng.random(count) < 0.2,
        crowd=rng.random(count) < 0.15,
        area=objects.wh.prod(axis=1) * rng.choice([1, 1, 0.5], count),
        occluded_percent=rng.choice([0, 0, 0, 10, 40, 80], count),
    )
    score = rng.random(len(found))
    return truth, Detections(classes, found, score.round(1) if ties else score)
