"""DroNet's accuracy: steering and collision, each pooled over the frames that have its label."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import counted
from wattmark.core.metrics import Metric, Metrics
from wattmark.core.navigation import NavigatedSequence, Navigations, NavigationTruth
from wattmark.core.scores import Resampler, Score, Units
from wattmark.scorers.overlap import share

COLLISION_FROM = 0.5
METRICS = (
    Metric(
        "eva",
        "EVA",
        "Explained variance of the steering: 1 is perfect, and 0 no better than a constant.",
        bounds=(-math.inf, 1),
    ),
    Metric("rmse", "RMSE", "The root of the mean squared steering error.", better="lower", bounds=(0, math.inf)),
    Metric.fraction("accuracy", "Accuracy", "The share of frames whose collision answer is right.", minor=True),
    Metric.fraction("precision", "Precision", "The share of the alarms that were collisions.", minor=True),
    Metric.fraction("recall", "Recall", "The share of the collisions that raised an alarm.", minor=True),
    Metric.fraction("f1", "F1", "How well it foresees collisions: the harmonic mean of precision and recall."),
)
FULL_LOCK = 1.0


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


@dataclass(frozen=True)
class _Output:
    """One of the network's two outputs beside its labels, a row a frame."""

    name: str
    labels: Floats
    answers: Floats
    misses: Floats
    """The worst answer in the output's range, which stands for one that was left out."""
    measure: Callable[[Floats, Floats], Metrics]

    @property
    def filled(self) -> Floats:
        return np.where(np.isnan(self.answers), self.misses, self.answers)

    def warnings(self) -> list[str]:
        labelled = ~np.isnan(self.labels)
        left_out = int(np.isnan(self.answers[labelled]).sum())
        if not left_out:
            return []
        if left_out == labelled.sum():
            return [f"no frame with a {self.name} label was answered, so the {self.name} metrics are undefined"]
        return [
            f"{left_out:,} of {counted(int(labelled.sum()), 'frame')} with a {self.name} label had no answer; "
            "each is scored as the worst answer in the range"
        ]


def score_dronet(truth: NavigationTruth, predictions: Navigations) -> Score:
    opposite_lock = np.where(truth.steering < 0, FULL_LOCK, -FULL_LOCK)
    steering = _Output("steering", truth.steering, predictions.steering, opposite_lock, steering_metrics)
    collision = _Output("collision", truth.collision, predictions.collision, 1 - truth.collision, collision_metrics)
    metrics: dict[str, float | None] = dict.fromkeys(metric.key for metric in METRICS)
    per_sequence = {drive.name: {"frames": drive.stop - drive.start, **metrics} for drive in truth.drives}
    for output in (steering, collision):
        labelled = ~np.isnan(output.labels)
        if np.isnan(output.answers[labelled]).all():
            continue
        filled = output.filled
        metrics |= output.measure(output.labels[labelled], filled[labelled])
        for drive in truth.drives:
            if labelled[drive.start]:
                per_sequence[drive.name] |= output.measure(output.labels[drive.rows], filled[drive.rows])

    warnings = [*steering.warnings(), *collision.warnings()]
    if (eva := metrics["eva"]) is not None and round(eva, 9) < 0:
        warnings.append(
            f"the explained variance over {counted(int(np.isfinite(truth.steering).sum()), 'frame')} is below 0, "
            "which is worse than never steering; check that the labels belong to these frames, and the steering's sign"
        )
    return Score(
        metrics,
        per_sequence=per_sequence,
        warnings=tuple(warnings),
        explain=partial(_explain, truth, predictions),
        resampler=partial(_resampler, truth, steering, collision),
    )


def _explain(truth: NavigationTruth, predictions: Navigations) -> list[NavigatedSequence]:
    columns = truth.steering, truth.collision, predictions.steering, predictions.collision
    return [
        NavigatedSequence(drive.name, tuple(map(str, drive.files)), *(column[drive.rows] for column in columns))
        for drive in truth.drives
    ]


def _resampler(truth: NavigationTruth, steering: _Output, collision: _Output, key: str) -> Resampler:
    """Steering is tested on one long drive, so the data say how many frames err alike. Collisions come in clips."""
    output = steering if key in ("eva", "rmse") else collision
    labelled = ~np.isnan(output.labels)
    drives = [drive for drive in truth.drives if labelled[drive.start]]
    frames = [(drive.name, name) for drive in drives for name in drive.frame_names or range(drive.stop - drive.start)]
    videos = [video for video, _ in frames] if output is collision and len(drives) > 1 else None
    units = Units("frame", [f"{video}/{name}" for video, name in frames], videos, in_order=True)
    labels, answers = output.labels[labelled], output.filled[labelled]
    errors, ones = labels - answers, np.ones(len(labels))
    if key == "rmse":
        return Resampler.of_sums(units, [errors**2, ones], lambda squares, frames: np.sqrt(squares / frames))
    if key == "eva":
        # Centred first, so that a variance is not the small difference of two large sums.
        labels, errors = labels - labels.mean(), errors - errors.mean()
        return Resampler.of_sums(units, [ones, labels, labels**2, errors, errors**2], _eva)
    hits, alarms, collisions = collision_counts(labels, answers).T
    ratios = {
        "accuracy": ((alarms == collisions).astype(float), ones),
        "precision": (hits, alarms),
        "recall": (hits, collisions),
        "f1": (2 * hits, alarms + collisions),
    }
    return Resampler.of_sums(units, ratios[key], share)


def _eva(frames: Floats, labels: Floats, label_squares: Floats, errors: Floats, error_squares: Floats) -> Floats:
    spread = label_squares - labels**2 / frames
    return np.where(spread > 1e-12 * label_squares, 1 - (error_squares - errors**2 / frames) / spread, np.nan)
