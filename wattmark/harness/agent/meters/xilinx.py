"""The Ultra96's and the Kria's power monitors, read from the kernel as PYNQ does through libsensors."""

import re
from pathlib import Path
from typing import Dict, Iterator, Tuple

from ..channel import MeterUnavailableError, SensorAbsentError
from .meter import Settings
from .sysfs import Rail, SysfsMeter, hwmon_chips, microwatts, read_attribute, sysfs_paths

# Version 2's regulators by I2C address, and the rail on each channel. The kernel gives them no such names.
V2_RAILS = {
    "43": {2: "AUX", 3: "1V2", 4: "PSDDR", 5: "INT", 6: "3V3_D"},
    "44": {2: "PSAUX", 3: "PSINT_LP", 4: "3V3", 5: "PSINT_FP", 6: "PSPLL"},
    "45": {1: "5V"},
}
# Editions of DAC-SDC that counted something other than the board's input.
EDITION_RAILS = {"2022": ("1V2", "PSDDR", "INT", "PSINT_LP", "PSINT_FP", "PSPLL")}
EDITION_SCOPE = "core-rails"
KRIA_CHIP = "ina260_u14"


class Ultra96Meter(SysfsMeter):
    name = "ultra96"
    scope = "board"
    frozen_after_s = 60.0

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        files = dict(_v2_files())
        total: Tuple[str, ...] = ("5V",)
        for folder in hwmon_chips("ina226_u35"):
            files, total = {"VSYS": folder / "power1_input"}, ("VSYS",)
        if not files:
            raise SensorAbsentError("no Ultra96 power monitor (INA226 or IRPS5401) in sysfs")
        if settings.rails_edition in EDITION_RAILS:
            if "VSYS" in files:
                self.warnings = [f"an Ultra96 v1 lacks the rails of {settings.rails_edition}: VSYS was used instead"]
            else:
                total, self.scope = EDITION_RAILS[settings.rails_edition], EDITION_SCOPE
        self.sources: Dict[str, Rail] = {name: microwatts(path) for name, path in files.items() if path.exists()}
        missing = [rail for rail in settings.total or total if rail not in self.sources]
        if missing:
            raise MeterUnavailableError(
                f"no power reading for {', '.join(missing)} (found: {', '.join(self.sources) or 'voltages only'}); "
                "an Ultra96 v2 needs PYNQ image 2.6 or later"
            )
        self.choose_total(lambda rails: total)


class KriaMeter(SysfsMeter):
    name = "kria"
    scope = "module"
    frozen_after_s = 60.0

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        chips = hwmon_chips(KRIA_CHIP) or (hwmon_chips("ina260") if _may_be_a_kria() else {})
        if not chips:
            raise SensorAbsentError("no Kria power monitor (INA260) in sysfs")
        self.sources = {
            f"{name}#{number}" if number else name: microwatts(folder / "power1_input")
            for number, (folder, name) in enumerate(chips.items())
        }
        self.choose_total(lambda rails: rails if len(rails) == 1 else None)


def _may_be_a_kria() -> bool:
    """On another board, an INA260 is something that its owner has wired up, and may measure anything."""
    models = map(read_attribute, sysfs_paths("firmware/devicetree/base/model"))
    return all(re.search(r"kria|zynqmp|\bk[vrd]?2[46]", model or "", re.IGNORECASE) for model in models)


def _v2_files() -> Iterator[Tuple[str, Path]]:
    if not hwmon_chips("irps5401"):
        return
    for folder in hwmon_chips("irps5401", "ir3806", "pmbus"):
        address = re.fullmatch(r"[0-9]+-00([0-9a-f]{2})", (folder / "device").resolve().name)
        for channel, rail in V2_RAILS.get(address.group(1) if address else "", {}).items():
            yield rail, folder / f"power{channel}_input"
