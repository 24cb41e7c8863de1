"""The energy counters of Intel and AMD processors."""

from contextlib import closing
from pathlib import Path
from typing import Dict, Optional

from ..channel import SensorAbsentError
from .meter import COUNTER_FROZEN_AFTER_S, Readings, Settings
from .sysfs import Rail, SysfsMeter, read_number, required_attribute, sysfs_paths

# The colon keeps out `intel-rapl-mmio:*`, which repeats the same domains.
DOMAINS = "class/powercap/intel-rapl:*"


class Counter:
    """Joules since the first reading of a counter that wraps around."""

    def __init__(self, range_j: float) -> None:
        self._range_j = range_j
        self._last_j: Optional[float] = None
        self._total_j = 0.0

    def advance(self, raw_j: Optional[float]) -> Optional[float]:
        """None where the step is unknown: the range is, or the counter was reset instead of wrapping."""
        if raw_j is None:
            return None
        step_j = 0.0 if self._last_j is None else raw_j - self._last_j
        self._last_j = raw_j
        if step_j < 0:
            step_j += self._range_j
            if not 0 <= step_j <= self._range_j / 2:
                return None
        self._total_j += step_j
        return self._total_j


class RaplMeter(SysfsMeter):
    name = "rapl"
    frozen_after_s = COUNTER_FROZEN_AFTER_S

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        folders = {_domain(folder) + "_j": folder for folder in sysfs_paths(DOMAINS)}
        if not folders:
            raise SensorAbsentError("no RAPL counters in sysfs; ARM boards and most virtual machines have none")
        self.sources = {rail: Rail((folder / "energy_uj",), 1e-6) for rail, folder in folders.items()}
        self._ranges_j: Dict[str, float] = {
            rail: (read_number(folder / "max_energy_range_uj") or 0) * 1e-6 for rail, folder in folders.items()
        }
        # Cores lie inside their package, and the packages inside psys, which is implausible on some laptops.
        packages = [rail for rail in folders if rail.startswith("package") and "." not in rail]
        self.scope = "cpu" if packages else "platform"
        self.choose_total(lambda rails: packages or [rail for rail in rails if rail == "psys_j"])
        self.warnings = [
            f"the range of the counter {rail} cannot be read, so the run has no energy if it wraps around"
            for rail in self.total
            if not self._ranges_j[rail]
        ]

    def readings(self) -> Readings:
        counters = {rail: Counter(range_j) for rail, range_j in self._ranges_j.items()}
        with closing(super().readings()) as raw_readings:
            for raw in raw_readings:
                yield {rail: counter.advance(raw[rail]) for rail, counter in counters.items()}


def _domain(folder: Path) -> str:
    """`package-0`, or `package-0.dram` for a domain that is listed under it."""
    name, parent = required_attribute(folder / "name"), folder.name.rpartition(":")[0]
    return f"{_domain(folder.with_name(parent))}.{name}" if ":" in parent else name
