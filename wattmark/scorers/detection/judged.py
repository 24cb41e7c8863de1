"""What the three kinds of rules make of their matches in the same way: counts, warnings, detail and resampling."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wattmark.core.columns import Flags, Indices
from wattmark.core.detection import Detections, DetectionTruth
from wattmark.core.errors import counted, listed
from wattmark.core.scores import MatchDetail, Outcome
from wattmark.scorers.detection.order import slices_by_value
from wattmark.scorers.detection.precision import curve


@dataclass(frozen=True)
class Judged:
    """Detections judged at one IoU threshold."""

    truth: DetectionTruth
    detections: Detections
    counted: Flags
    """For each object, whether failing to find it is a miss."""
    rows: Indices
    """The detections that were judged, in ranked order. `outcome` and `partner` follow it."""
    outcome: Indices
    partner: Indices

    def rankings(self) -> Iterator[tuple[str, Flags, int]]:
        """For each class: its name, whether each detection that is not ignored is true, and its counted objects."""
        classes = self.detections.classes
        truths = np.bincount(self.truth.boxes.label[self.counted], minlength=len(classes)).tolist()
        parts = slices_by_value(self.detections.boxes.label[self.rows], len(classes))
        for name, part, count in zip(classes, parts, truths, strict=True):
            outcome = self.outcome[part]
            yield name, outcome[outcome != Outcome.IGNORED] == Outcome.MATCHED, count

    def detail(self, iou_threshold: float, *, inclusive_pixels: bool, interpolated: bool = True) -> MatchDetail:
        outcome = np.full(len(self.detections.boxes), Outcome.IGNORED)
        partner = np.full(len(self.detections.boxes), -1)
        outcome[self.rows], partner[self.rows] = self.outcome, self.partner
        curves = {
            name: curve(is_true, truths, interpolated=interpolated)
            for name, is_true, truths in self.rankings()
            if truths
        }
        return MatchDetail(
            self.truth, self.detections, iou_threshold, inclusive_pixels, outcome, partner, self.counted, curves
        )

    def warnings(self) -> tuple[str, ...]:
        found = []
        scores = self.detections.score[self.rows]
        if len(scores) > 1 and scores.min() == scores.max():
            found.append(
                f"all {len(scores):,} detections have the same score, so AP depends on the order in which they are "
                "listed; give each detection its confidence"
            )
        # A class that the truth does not even name has been reported by the reader, with the near match.
        known = set(self.truth.classes)
        unjudged = [name for name, is_true, truths in self.rankings() if name in known and len(is_true) and not truths]
        if not self.counted.any():
            found.append("the truth holds no object that these rules count, so AP is undefined")
        elif unjudged:
            found.append(
                f"left out of the mean: {counted(len(unjudged), 'class', 'classes')} with detections but no object "
                f"that counts ({listed(unjudged)})"
            )
        return tuple(found)


def tally(is_true: Flags, truths: int) -> dict[str, int]:
    true = int(np.count_nonzero(is_true))
    return {"tp": true, "fp": len(is_true) - true, "truths": truths}


def flags_or_false(flags: Flags | None, rows: int) -> Flags:
    return np.zeros(rows, bool) if flags is None else flags
