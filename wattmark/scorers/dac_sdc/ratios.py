"""Resampling an accuracy that is one sum over another, as mean IoU and pooled F1 both are."""

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.detection import DetectionTruth
from wattmark.core.scores import Resampler


def ratio_resampler(truth: DetectionTruth, numerators: Floats, denominators: Floats) -> Resampler:
    """The arrays have a row an image. Frames of one video are not independent, so videos are drawn whole."""
    if truth.sequences is not None:
        video = np.unique(truth.sequences, return_inverse=True)[1]
        numerators, denominators = (np.bincount(video, part).astype(float) for part in (numerators, denominators))

    def accuracy(weights: Floats) -> Floats:
        whole = weights @ denominators
        ratios: Floats = np.divide(weights @ numerators, whole, out=np.full(len(whole), np.nan), where=whole > 0)
        return ratios

    return Resampler("image" if truth.sequences is None else "sequence", len(numerators), accuracy)
