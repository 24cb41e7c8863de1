"""The contest's four ways of folding accuracy, speed and energy into a total."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from wattmark.core.rules import Total
from wattmark.core.scores import Metrics

TEST_SET_FRAMES = 52_500
MINIMUM_F1 = 0.25
MINIMUM_MIOU = 0.15

_WORDS = {"iou": "IoU", "f1": "F1", "miou": "mIoU", "fps": "speed", "energy_j": "energy"}
_NEAR_THE_POLE_J = 2.0


class _Formula(ABC):
    needs: ClassVar[tuple[str, ...]]
    uses_energy: ClassVar[bool] = False
    uses_field: ClassVar[bool] = False

    def total(self, metrics: Metrics, mean_energy_j: float | None) -> Total:
        keys = (*self.needs, "energy_j") if self.uses_energy else self.needs
        figures = {key: value for key in keys if (value := metrics.get(key)) is not None and math.isfinite(value)}
        if len(figures) < len(keys):
            *others, last = (_WORDS[key] for key in keys if key not in figures)
            return Total(None, f"there is no figure for its {', '.join(others)}{' or ' * bool(others)}{last}")
        if self.uses_energy and figures["energy_j"] <= 0:
            return Total(None, "its energy is not above 0 J, which no measurement gives")
        return self._total(list(figures.values()), metrics, mean_energy_j)

    @abstractmethod
    def _total(self, figures: list[float], metrics: Metrics, mean_energy_j: float | None) -> Total:
        """`figures` are those of `needs`, then the energy where it is used."""


@dataclass(frozen=True)
class RelativeEnergy(_Formula):
    """2018 to 2020: accuracy, scaled down under a speed floor and up by using less energy than the field."""

    log_base: int
    fps_floor: float
    needs = ("iou", "fps")
    uses_energy = True
    uses_field = True

    def _total(self, figures: list[float], metrics: Metrics, mean_energy_j: float | None) -> Total:
        iou, fps, energy_j = figures
        if mean_energy_j is None:
            return Total(None, "there is no field to compare its energy with, and no mean energy is pinned")
        advantage = math.log(mean_energy_j, self.log_base) - math.log(energy_j, self.log_base)
        energy_score = max(0.0, 1 + 0.2 * advantage)
        return Total(iou * min(fps, self.fps_floor) / self.fps_floor * (1 + energy_score))


@dataclass(frozen=True)
class AbsoluteEnergy(_Formula):
    """2021 and 2022: the energy for the whole test set, with penalties under IoU 0.7 and 30 FPS."""

    needs = ("iou", "fps")
    uses_energy = True

    def _total(self, figures: list[float], metrics: Metrics, mean_energy_j: float | None) -> Total:
        iou, fps, energy_j = figures
        notes = []
        frames = metrics.get("frames") or TEST_SET_FRAMES
        if frames != TEST_SET_FRAMES:
            energy_j *= TEST_SET_FRAMES / frames
            notes.append(f"the total scales the energy of {frames:,.0f} images to the contest's {TEST_SET_FRAMES:,}")
        if energy_j <= 1:
            reason = f"100 / log2(energy) needs more than 1 J, and {TEST_SET_FRAMES:,} images take {energy_j:.3g} J"
            return Total(None, reason, "; ".join(notes) or None)
        if energy_j < _NEAR_THE_POLE_J:
            notes.append("a total for under 2 J means little, since 100 / log2(energy) grows without bound near 1 J")
        iou_factor = max(0.1, 1 - 5 * max(0.0, 0.7 - iou))
        return Total(100 / math.log2(energy_j) * iou_factor * min(1.0, fps / 30), note="; ".join(notes) or None)


@dataclass(frozen=True)
class SpeedByF1(_Formula):
    """2023: speed, weighted by the square of F1."""

    needs = ("f1", "fps")

    def _total(self, figures: list[float], metrics: Metrics, mean_energy_j: float | None) -> Total:
        f1, fps = figures
        return Total(f1**2 * fps)


@dataclass(frozen=True)
class SpeedByF1AndMasks(_Formula):
    """2024. An entry under either minimum keeps its total, and earns no rank."""

    needs = ("f1", "miou", "fps")

    def _total(self, figures: list[float], metrics: Metrics, mean_energy_j: float | None) -> Total:
        f1, miou, fps = figures
        shortfalls = [
            f"its {name} is under the minimum of {minimum}"
            for name, value, minimum in (("F1", f1, MINIMUM_F1), ("mIoU", miou, MINIMUM_MIOU))
            if value < minimum
        ]
        return Total((f1**2 + miou**2) * fps, " and ".join(shortfalls) or None)
