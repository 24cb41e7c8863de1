"""The state of the target that bears on speed and power: temperature, power mode, clocks and throttling."""

import re
import shutil
from typing import Any, Dict, Optional

from .meters.meter import MeterUnavailableError
from .meters.programs import program_output
from .meters.sysfs import read_attribute, read_number, sysfs_paths

# Folders, and the files in each that hold a setting.
SETTINGS = {
    "devices/system/cpu": ("online",),
    "devices/system/cpu/cpufreq": ("boost",),
    "devices/system/cpu/intel_pstate": ("no_turbo",),
    "devices/system/cpu/cpufreq/policy*": ("scaling_governor", "scaling_min_freq", "scaling_max_freq"),
    "class/devfreq/*": ("governor", "min_freq", "max_freq"),
    "class/hwmon/*": ("update_interval", "samples"),
}
# A Jetson's sleeping sensor reads -256 C.
PLAUSIBLE_C = (-60.0, 150.0)


def read_conditions() -> Dict[str, Any]:
    """The record's `Conditions`. What cannot be read is None or left out."""
    return {
        "temperature_c": _temperature_c(),
        "power_mode": _power_mode(),
        "settings": _settings(),
        "throttle_count": _throttle_count(),
    }


def _temperature_c() -> Optional[float]:
    """The hottest zone, leaving out a Jetson's PMIC, which reports a constant."""
    readings = [
        read_number(zone / "temp")
        for zone in sysfs_paths("class/thermal/thermal_zone*")
        if "pmic" not in (read_attribute(zone / "type") or "").lower()
    ]
    degrees = [reading / 1000 for reading in readings if reading is not None]
    return max((value for value in degrees if PLAUSIBLE_C[0] < value < PLAUSIBLE_C[1]), default=None)


def _power_mode() -> Optional[str]:
    nvpmodel = shutil.which("nvpmodel") or shutil.which("/usr/sbin/nvpmodel")
    if nvpmodel is None:
        return next(map(read_attribute, sysfs_paths("firmware/acpi/platform_profile")), None)
    try:
        mode = re.search(r"Power Mode: *(\S+)", program_output([nvpmodel, "-q"]))
    except MeterUnavailableError:
        return None
    return mode.group(1) if mode else None


def _settings() -> Dict[str, str]:
    values = {
        f"{folder.name}/{name}": read_attribute(folder / name)
        for pattern, names in SETTINGS.items()
        for folder in sysfs_paths(pattern)
        for name in names
    }
    return {name: value for name, value in values.items() if value}


def _throttle_count() -> Optional[int]:
    """Thermal events on x86, and over-current events on a Jetson."""
    paths = sysfs_paths("devices/system/cpu/cpu*/thermal_throttle/*_throttle_count")
    counts = [read_number(path) for path in paths + sysfs_paths("class/hwmon/*/oc*_event_cnt")]
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
