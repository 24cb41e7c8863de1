"""What the target is, and the state of it that bears on speed and power."""

import os
import platform
import re
import shutil
from contextlib import suppress
from typing import Any, Dict, Optional, Tuple

from .channel import MeterUnavailableError
from .meters.command import program_output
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


def _first(path: str, pattern: str) -> Optional[str]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            match = re.search(pattern, file.read(), re.MULTILINE)
    except OSError:
        return None
    return match.group(1).strip() if match else None


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def kernel_memory_kills() -> Optional[int]:
    """None on a kernel that does not count them, such as JetPack 4's."""
    count = _first("/proc/vmstat", r"^oom_kill (\d+)")
    return None if count is None else int(count)


def machine_facts() -> Dict[str, Any]:
    distribution = _first("/etc/os-release", r'^PRETTY_NAME="?([^"\n]*)') or "Linux"
    return {
        "hostname": platform.node(),
        "system": f"{distribution}, kernel {platform.release()}",
        "architecture": platform.machine(),
        "cpu": _first("/proc/cpuinfo", r"^model name\s*:(.*)"),
        "cores": len(os.sched_getaffinity(0)),
        "memory_bytes": memory_bytes(),
        "board": _first("/proc/device-tree/model", r"([^\0]+)"),
        "python": platform.python_version(),
    }


def read_conditions() -> Dict[str, Any]:
    """The record's `Conditions`. What cannot be read is None or left out."""
    return {
        "temperature_c": _temperature_c(),
        "power_mode": _power_mode(),
        "settings": _settings(),
        "throttle_count": _throttle_count(),
    }


def core_seconds() -> Tuple[float, float]:
    """How long the cores that we may use have been busy, and idle. Time that a hypervisor took counts as busy."""
    ours = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    with suppress(OSError), open("/proc/stat") as lines:
        rows = [[int(ticks) for ticks in line.split()[1:9]] for line in lines if line.partition(" ")[0] in ours]
        idle = sum(sum(row[3:5]) for row in rows)
        return (sum(map(sum, rows)) - idle) / os.sysconf("SC_CLK_TCK"), idle / os.sysconf("SC_CLK_TCK")
    return 0.0, 0.0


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
