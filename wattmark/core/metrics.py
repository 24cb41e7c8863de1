"""A metric: a figure's name, meaning, unit and direction. Each is declared once, beside what computes it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Self

Metrics = Mapping[str, float | None]
"""Figures by their metric's key, in SI units. Shares are fractions, not percent. An undefined figure is None."""

NO_FIGURE = "\N{EN DASH}"
_SMALLEST_IN_FULL = 1e-6


@dataclass(frozen=True)
class Metric:
    key: str
    label: str
    meaning: str
    unit: str = ""
    """The one that people are shown."""
    better: Literal["higher", "lower"] | None = "higher"
    source: Literal["answers", "stated", "target", "meter"] = "answers"
    """What decides the figure. Those of a target or a meter compare only within one target, kind and scope."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    scale: float = 1
    """From the SI value to `unit`."""
    decimals: int = 4
    digits: int = 0
    """The fewest significant digits, for a quantity that may be of any size."""
    minor: bool = False
    """Whether a short table leaves it out."""

    @classmethod
    def fraction(cls, key: str, label: str, meaning: str, *, minor: bool = False) -> Self:
        """An accuracy from 0 to 1."""
        return cls(key, label, meaning, bounds=(0, 1), minor=minor)

    @classmethod
    def count(cls, key: str, label: str, meaning: str) -> Self:
        return cls(key, label, meaning, better=None, source="stated", bounds=(0, math.inf), decimals=0)

    @property
    def sign(self) -> int:
        """Multiplying by this makes the better figure the higher one."""
        return -1 if self.better == "lower" else 1

    @property
    def depends_on_device(self) -> bool:
        return self.source in ("target", "meter")

    @property
    def in_points(self) -> bool:
        """Whether a difference is given in hundredths, as it is for an accuracy that ends at 1."""
        return self.bounds[1] == 1

    @property
    def definition(self) -> str:
        """Its meaning, and which way is better."""
        return f"{self.meaning} {self.better.capitalize()} is better.".strip() if self.better else self.meaning

    def qualifier(self, kind: str | None = None) -> str:
        """What stands in brackets after the label: the unit and, for energy and power, the kind of figure."""
        return ", ".join(filter(None, (self.unit, kind if self.source == "meter" else None)))

    def heading(self, kind: str | None = None) -> str:
        """`IoU`, `Latency p50 (ms)`, `Energy (J, estimated)`."""
        brackets = self.qualifier(kind)
        return f"{self.label} ({brackets})" if brackets else self.label

    def format(self, value: float | None) -> str:
        """The value in the unit of its heading."""
        if value is None or not math.isfinite(value):
            return NO_FIGURE
        if isinstance(value, int) and not self.meaning:
            return f"{value:,}"
        return format_number(value * self.scale, self.decimals, self.digits)


class Glossary(dict[str, Metric]):
    """Metrics by key. A key that nobody declared, such as a column of a user's table, gets a plain one."""

    def __missing__(self, key: str) -> Metric:
        label = key.replace("_", " ").capitalize()
        return Metric(key, label, "", better=None, source="target", decimals=3, digits=4)


def format_number(value: float, decimals: int = 0, digits: int = 3) -> str:
    """Given `digits`, a small figure gains decimals, so as never to read as zero, and one in thousands sheds them."""
    if digits and value:
        if abs(value) < _SMALLEST_IN_FULL:
            return f"{value:.{digits - 1}e}"
        whole_digits = math.floor(math.log10(abs(float(f"{value:.{digits - 1}e}")))) + 1
        decimals = max(0, digits - whole_digits, decimals - max(0, whole_digits - 3))
    return f"{value:z,.{decimals}f}"
