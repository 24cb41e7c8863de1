"""The `dronet` rules: steering and collision, each pooled over the frames that have its label."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import counted
from wattmark.core.navigation import Navigations, NavigationTruth
from wattmark.core.rules import ScoreOptions
from wattmark.core.scores import Metrics, NavigatedSequence, NavigationDetail, Resampler, Score
from wattmark.scorers.navigation.metrics import (
    COLLISION_METRICS,
    STEERING_METRICS,
    collision_counts,
    collision_metrics,
    f1,
    steering_metrics,
)

FULL_LOCK = 1.0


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


def score_dronet(truth: NavigationTruth, predictions: Navigations, options: ScoreOptions) -> Score:
    opposite_lock = np.where(truth.steering < 0, FULL_LOCK, -FULL_LOCK)
    steering = _Output("steering", truth.steering, predictions.steering, opposite_lock, steering_metrics)
    collision = _Output("collision", truth.collision, predictions.collision, 1 - truth.collision, collision_metrics)
    metrics: dict[str, float | None] = dict.fromkeys((*STEERING_METRICS, *COLLISION_METRICS))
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
    resampler = None
    if eva is not None:
        resampler = partial(_eva_by_block, truth, steering)
    elif metrics["f1"] is not None:
        resampler = partial(_f1_by_sequence, truth, collision)
    return Score(
        metrics,
        per_sequence=per_sequence,
        warnings=tuple(warnings),
        explain=partial(_explain, truth, predictions),
        resampler=resampler,
    )


def _explain(truth: NavigationTruth, predictions: Navigations) -> NavigationDetail:
    columns = truth.steering, truth.collision, predictions.steering, predictions.collision
    return NavigationDetail(
        tuple(
            NavigatedSequence(drive.name, tuple(map(str, drive.files)), *(column[drive.rows] for column in columns))
            for drive in truth.drives
        )
    )


def _eva_by_block(truth: NavigationTruth, steering: _Output) -> Resampler:
    """The test set is one drive, and neighbouring frames err alike: so the unit is a stretch of frames."""
    labelled = ~np.isnan(steering.labels)
    length = math.isqrt(int(labelled.sum()))
    drives = [drive for drive in truth.drives if labelled[drive.start]]
    starts = [start for drive in drives for start in range(drive.start, drive.stop, length)]
    # Centred first, so that a variance is not the small difference of two large sums.
    label, error = (column - np.nanmean(column) for column in (steering.labels, steering.labels - steering.filled))
    moments = np.nan_to_num(np.column_stack([labelled, label, label**2, error, error**2]))
    sums = np.add.reduceat(moments, starts)

    def eva(weights: Floats) -> Floats:
        frames, labels, label_squares, errors, error_squares = (weights @ sums).T
        with np.errstate(divide="ignore", invalid="ignore"):
            spread = label_squares - labels**2 / frames
            varies = spread > 1e-12 * label_squares
            return np.where(varies, 1 - (error_squares - errors**2 / frames) / spread, np.nan)

    return Resampler("block", len(starts), eva)


def _f1_by_sequence(truth: NavigationTruth, collision: _Output) -> Resampler:
    counts = collision_counts(collision.labels, collision.filled)
    sums = np.array([counts[d.rows].sum(axis=0) for d in truth.drives if not np.isnan(collision.labels[d.start])])
    return Resampler("sequence", len(sums), lambda weights: f1(*(weights @ sums).T))
