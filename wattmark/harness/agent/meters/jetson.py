"""A Jetson's rails: from the kernel, from `tegrastats` or from the jtop service. Logs are read by the same rules."""

import os
import re
import time
from contextlib import closing
from typing import Any, Dict, Iterator, Optional, Sequence, Tuple

from ..channel import MeterUnavailableError, SensorAbsentError
from .command import find_program, program_lines
from .meter import Reading, Readings, SampledMeter, Settings
from .sysfs import Rail, SysfsMeter, hwmon_chips, microwatts, read_number, required_attribute, sysfs_paths

SCOPE = "module"
# Thor's input feeds the carrier board too.
SCOPE_OF_RAIL = {"VIN": "board"}
NO_MONITOR = "a Nano 2GB has no power monitor, and needs an external meter"
NOT_CONNECTED = "NC"
# Each feeds all the other rails of its module.
INPUT_RAILS = ("VIN", "VDD_IN", "POM_5V_IN")
# Modules without an input rail: the rails to add up, and those that lie inside one of them.
SUMS = (
    (("GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"), ()),  # AGX Xavier
    (("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"), ("VDDQ_VDD2_1V8AO",)),  # AGX Orin
)

# `VDD_IN 3056/3056`, `VDD_IN 5542mW/5542mW`, with a third figure, or `VIN 28548mW`. Only the first is instantaneous.
_RAIL = re.compile(r"(?<!\S)(?!I?RAM\b|SWAP\b)([A-Za-z]\w*)\s+(-?[0-9]{1,9})(?:mW(?:/\S*)?|/-?[0-9]+)(?!\S)")
_STATUS = re.compile(r"\bRAM\s+[0-9]+/")

DRIVERS = "bus/i2c/drivers/ina3221*"
IIO_CHIPS = "bus/i2c/drivers/ina3221x/*/iio*"
HWMON_CHIPS = "bus/i2c/drivers/ina3221/*/hwmon/hwmon*"
THOR_RAIL = "VDD_CPU_SOC_MSS"

# After three silent intervals the client either gives up or hands out its old sample as if it were new.
STALE_AFTER_INTERVALS = 2.5


def jetson_total(rails: Sequence[str]) -> Optional[Tuple[str, ...]]:
    """None where the names match no known module exactly: a guess could count a rail twice or miss one."""
    for rail in INPUT_RAILS:
        if rail in rails:
            return (rail,)
    return next((added for added, inside in SUMS if set(rails) - set(inside) == set(added)), None)


def tegrastats_rails_w(line: str) -> Optional[Dict[str, float]]:
    """The rails on a line, of which there may be none; None where it is no line of tegrastats."""
    rails = {name: int(milliwatts) / 1000 for name, milliwatts in _RAIL.findall(line) if name != NOT_CONNECTED}
    return rails if _STATUS.search(line) or jetson_total(list(rails)) else None


class JetsonMeter(SysfsMeter):
    name = "jetson"
    scope, scope_of_rail = SCOPE, SCOPE_OF_RAIL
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


class TegrastatsMeter(SampledMeter):
    name = "tegrastats"
    scope, scope_of_rail = SCOPE, SCOPE_OF_RAIL
    interval_s = 0.1
    frozen_after_s = 30.0

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        program = find_program("tegrastats", "it comes with a Jetson's system")
        self._arguments = [program, "--interval", str(round(self.interval_s * 1000))]
        self.choose_total(jetson_total)

    def readings(self) -> Readings:
        with closing(program_lines(self._arguments, self.stopping)) as lines:
            for rails_w in map(tegrastats_rails_w, lines):
                if rails_w == {} and not self.rails:
                    raise _no_rails()
                if rails_w is not None:
                    yield dict(rails_w)


def _no_rails() -> MeterUnavailableError:
    """Root would see more only where a chip is bound to the driver, or where we may not look."""
    closed = [folder for folder in sysfs_paths(DRIVERS) if not os.access(str(folder), os.R_OK | os.X_OK)]
    if closed or sysfs_paths(DRIVERS + "/*-00*"):
        return MeterUnavailableError("tegrastats prints no power rails; on this board only root may see them")
    return SensorAbsentError(f"tegrastats prints no power rails, and sysfs has no INA3221; {NO_MONITOR}")


class JtopMeter(SampledMeter):
    name = "jtop"
    scope, scope_of_rail = SCOPE, SCOPE_OF_RAIL
    interval_s = 0.5
    frozen_after_s = 30.0

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        try:
            import jtop
        except ImportError:
            raise SensorAbsentError("the package jetson-stats is not installed on the target") from None
        if not os.path.exists(jtop.service.JTOP_PIPE):
            raise SensorAbsentError("jtop.service is not active; start it with: sudo systemctl start jtop")
        self._connect = jtop.jtop
        self.choose_total(jetson_total)

    def readings(self) -> Readings:
        with self._connect(interval=self.interval_s) as client:
            # Whoever connected first has fixed the service's pace.
            self.interval_s = max(self.interval_s, client.interval)
            last, asked_s = None, time.monotonic()
            while not self.stopping.is_set():
                alive, power = client.ok(), client.power
                if not alive or (
                    power == last and time.monotonic() - asked_s > STALE_AFTER_INTERVALS * self.interval_s
                ):
                    raise MeterUnavailableError("the jtop service stopped sending samples")
                last, asked_s = power, time.monotonic()
                yield _rails_w(power)


def _rails_w(power: Any) -> Reading:
    """jtop's own sum can count a rail twice, and its `avg` is no mean, so neither is used."""
    if not isinstance(power, dict):
        raise MeterUnavailableError("jetson-stats before 4.2 hides which rail is the total; upgrade it")
    rails = dict(power.get("rail", {}))
    if "name" in power.get("tot", {}):
        rails[power["tot"]["name"]] = power["tot"]
    if not rails:
        raise MeterUnavailableError(f"the jtop service reports no power rails; {NO_MONITOR}")
    return {
        name: rail["power"] / 1000 if "power" in rail else None
        for name, rail in rails.items()
        if name != NOT_CONNECTED and not name.startswith("ucsi")
    }
