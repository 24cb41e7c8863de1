"""Bounds on metrics, such as `map>=0.7`."""

import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from wattmark.contests.figures import RUN_METRICS
from wattmark.core.errors import InputError, Problems, did_you_mean
from wattmark.core.rules import Rules
from wattmark.core.scores import Metrics

_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_SPELLING = re.compile(r"\s*(\w+)\s*(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", re.ASCII)


@dataclass(frozen=True)
class Requirement:
    metric: str
    comparison: str
    bound: float

    def __str__(self) -> str:
        return f"{self.metric}{self.comparison}{self.bound:.12g}"

    def holds(self, value: float) -> bool:
        # A perfect 11-point AP is 1.0000000000000002: rounding error must not decide.
        level = math.isclose(value, self.bound, rel_tol=1e-12)
        return _COMPARISONS[self.comparison](self.bound if level else value, self.bound)


def parse_requirements(texts: Iterable[str], rules: Rules) -> list[Requirement]:
    known = [*rules.metrics, *RUN_METRICS]
    known += ["total"] * (rules.formula is not None) + ["toolkit_fps"] * (rules.task == "track")
    requirements = []
    with Problems() as problems:
        for text in texts:
            with problems.noting():
                requirements.append(_parse(text, rules, known))
    return requirements


def _parse(text: str, rules: Rules, known: list[str]) -> Requirement:
    match = _SPELLING.fullmatch(text.lower())
    if match is None:
        raise InputError(f"the requirement {text!r} should read like '{rules.accuracy}>=0.7', in quotes")
    if match[1] not in known:
        hint = did_you_mean(match[1], known)
        raise InputError(f"{rules.name} has no metric {match[1]!r}{hint}; it has {', '.join(known)}")
    return Requirement(match[1], match[2], float(match[3]))


def unmet(requirements: Iterable[Requirement], metrics: Metrics) -> list[str]:
    """A sentence for each requirement that is missed. An undefined metric meets none."""
    return [
        f"{requirement} is not met: {requirement.metric} is {'undefined' if value is None else f'{value:.6g}'}"
        for requirement in requirements
        if (value := metrics.get(requirement.metric)) is None or not requirement.holds(value)
    ]
