import numpy as np

from tests.scorers.detection.scenes import scene
from wattmark.core.detection import OverlapDetail
from wattmark.scorers.detection.diagnosis import Slice, diagnose_overlaps


def test_mean_iou_by_size_and_category_and_the_worst_images():
    truth_xyxy = np.array([[0, 0, 10, 10], [0, 0, 8, 32], [0, 0, 20, 20]], float)
    predicted_xyxy = np.array([[0, 0, 10, 5], [np.nan] * 4, [0, 0, 20, 20]])
    truth, _ = scene([], [], images=3)
    detail = OverlapDetail(truth, truth_xyxy, predicted_xyxy, np.array([0.5, 0, 1]), ("car", "boat", "car"))
    diagnosis = diagnose_overlaps(detail, worst=3)

    assert diagnosis.by_size == (Slice("under 16 px", 1, 0.5), Slice("16 to 32 px", 2, 0.5))
    assert diagnosis.by_category == (Slice("boat", 1, 0), Slice("car", 2, 0.75))
    worst = [(image.image, image.summary, [mark.xyxy for mark in image.predictions]) for image in diagnosis.worst]
    assert worst == [(1, "no answer", []), (0, "IoU 0.50", [(0, 0, 10, 5)])]
