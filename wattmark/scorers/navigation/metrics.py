"""DroNet's metrics, from columns of labels and outputs."""

import math

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.scores import Metrics
from wattmark.scorers.overlap import share

COLLISION_FROM = 0.5
STEERING_METRICS = ("eva", "rmse")
COLLISION_METRICS = ("accuracy", "precision", "recall", "f1")


def steering_metrics(truth: Floats, predicted: Floats) -> Metrics:
    """Explained variance, which a constant truth leaves undefined, and the root of the mean squared error."""
    with np.errstate(over="ignore", invalid="ignore"):
        error = truth - predicted
        eva = 1 - error.var() / truth.var() if np.ptp(truth) else math.nan
        rmse = np.sqrt(np.mean(error**2))
    return {key: float(value) if math.isfinite(value) else None for key, value in [("eva", eva), ("rmse", rmse)]}


def collision_metrics(truth: Floats, probability: Floats) -> Metrics:
    """With collision as the positive class. A ratio of nothing to nothing is 0, as in DroNet's script."""
    hits, alarms, collisions = collision_counts(truth, probability).sum(axis=0)
    return {
        "accuracy": float(np.mean((probability >= COLLISION_FROM) == (truth == 1))),
        "precision": float(share(hits, alarms)),
        "recall": float(share(hits, collisions)),
        "f1": float(f1(hits, alarms, collisions)),
    }


def collision_counts(truth: Floats, probability: Floats) -> Floats:
    """For each frame, 1 or 0 for: a collision that was foreseen, an alarm, a collision."""
    alarm, collision = probability >= COLLISION_FROM, truth == 1
    return np.column_stack([alarm & collision, alarm, collision]).astype(np.float64)


def f1(hits: Floats, alarms: Floats, collisions: Floats) -> Floats:
    return share(2 * hits, alarms + collisions)
