"""A Jetson's power monitors, read straight from the kernel."""

from typing import Dict, Iterator, Tuple

from .jetson_rails import NOT_CONNECTED, SCOPE, jetson_total
from .meter import SensorAbsentError
from .settings import Settings
from .sysfs import Rail, SysfsMeter, hwmon_chips, microwatts, read_number, required_attribute, sysfs_paths

IIO_CHIPS = "bus/i2c/drivers/ina3221x/*/iio*"
HWMON_CHIPS = "bus/i2c/drivers/ina3221/*/hwmon/hwmon*"
THOR_RAIL = "VDD_CPU_SOC_MSS"


class JetsonMeter(SysfsMeter):
    name = "jetson"
    scope = SCOPE
    frozen_after_s = 30.0

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.sources = _find_rails()
        if not self.sources:
            raise SensorAbsentError("no INA3221 power monitor in sysfs")
        # Polling faster than the chips convert would only repeat values.
        updates_s = [(read_number(path) or 0) / 1000 for path in sysfs_paths(HWMON_CHIPS + "/update_interval")]
        self.interval_s = max([self.interval_s or 0.0, *updates_s])
        self.choose_total(jetson_total)


def _find_rails() -> Dict[str, Rail]:
    rails: Dict[str, Rail] = {}
    for label, rail in _channels():
        if label and label != NOT_CONNECTED:
            rails[f"{label}#{len(rails)}" if label in rails else label] = rail
    if THOR_RAIL in rails:
        for folder in hwmon_chips("ina238"):
            rails["VIN"] = microwatts(folder / "power1_input")
    return rails


def _channels() -> Iterator[Tuple[str, Rail]]:
    for path in sysfs_paths(IIO_CHIPS + "/rail_name_[0-2]"):
        milliwatts = path.with_name(f"in_power{path.name[-1]}_input")
        yield required_attribute(path), Rail((milliwatts,), 1e-3)
    # Channels 4 to 7 are shunt voltages. There is no file for power: it is millivolts times milliamperes.
    for path in sysfs_paths(HWMON_CHIPS + "/in[1-3]_label"):
        files = (path.with_name(f"in{path.name[2]}_input"), path.with_name(f"curr{path.name[2]}_input"))
        yield required_attribute(path), Rail(files, 1e-6)
