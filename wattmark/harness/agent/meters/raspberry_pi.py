"""The branches of a Raspberry Pi 5's power management chip. USB devices, HATs and NVMe drives bypass it."""

import re
from typing import Optional, Sequence

from ..channel import SensorAbsentError
from .command import find_program, program_output
from .meter import Reading, Readings, SampledMeter, Settings

BRANCHES = (
    *("3V7_WL_SW", "3V3_SYS", "1V8_SYS", "DDR_VDD2", "DDR_VDDQ", "1V1_SYS"),
    *("0V8_SW", "VDD_CORE", "3V3_DAC", "3V3_ADC", "0V8_AON", "HDMI"),
)
_MEASUREMENT = re.compile(r"(\w+_[AV]) (?:current|volt)\([0-9]+\)=(-?[0-9]+\.?[0-9]*)[AV]")


class RaspberryPiMeter(SampledMeter):
    name = "rpi5"
    scope = "pmic"
    # Each reading starts a program, which a faster pace would make show in the figures.
    interval_s = 0.5
    frozen_after_s = 10.0

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._arguments = [find_program("vcgencmd", "it comes with Raspberry Pi OS"), "pmic_read_adc"]
        self.choose_total(_total)

    def readings(self) -> Readings:
        for _ in self.ticks():
            reading = _branches_w(program_output(self._arguments))
            if not reading:
                raise SensorAbsentError("vcgencmd reports no currents; only a Raspberry Pi 5 measures them")
            yield reading


def _branches_w(text: str) -> Reading:
    """Currents and voltages come in different orders, so they are paired by name."""
    values = {name: float(value) for name, value in _MEASUREMENT.findall(text)}
    names = [name[:-2] for name in values if name.endswith("_A")]
    return {name: values[name + "_A"] * values[name + "_V"] if name + "_V" in values else None for name in names}


def _total(rails: Sequence[str]) -> Optional[Sequence[str]]:
    return BRANCHES if set(rails) == set(BRANCHES) else None
