"""Diagnosis where each image holds one object."""

import numpy as np

from wattmark.core.scores import OverlapDetail
from wattmark.scorers.diagnosis.findings import WORST_IMAGES, Diagnosis, Mark, WorstImage, from_zero
from wattmark.scorers.diagnosis.slices import by_label, by_size


def diagnose_overlaps(detail: OverlapDetail, *, worst: int = WORST_IMAGES) -> Diagnosis:
    names, category = np.unique(detail.categories, return_inverse=True)
    lowest = np.argsort(detail.iou, kind="stable")[:worst]
    return Diagnosis(
        measure="mean IoU",
        by_size=by_size(detail.truth_xyxy, detail.iou),
        by_category=by_label(names.tolist(), category, detail.iou),
        worst=tuple(_worst_image(detail, image) for image in lowest.tolist() if detail.iou[image] < 1),
    )


def _worst_image(detail: OverlapDetail, image: int) -> WorstImage:
    origin, predicted = detail.truth.origin, detail.predicted_xyxy[image]
    truths = (Mark(from_zero(detail.truth_xyxy[image], origin), detail.categories[image], None),)
    if np.isnan(predicted).any():
        return WorstImage(image, "no answer", truths, ())
    return WorstImage(image, f"IoU {detail.iou[image]:.2f}", truths, (Mark(from_zero(predicted, origin), "", None),))
