"""The table of meters, and the choice among them."""

from contextlib import closing
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Tuple

from ..channel import MeterUnavailableError, SensorAbsentError
from .command import CommandMeter
from .estimate import EstimateMeter, ExternalMeter
from .jetson import JetsonMeter, JtopMeter, TegrastatsMeter
from .meter import COUNTER_FROZEN_AFTER_S, Meter, Readings, SampledMeter, Settings, meter_name, parse_settings
from .nvml import NvmlMeter
from .rapl import RaplMeter
from .raspberry_pi import RaspberryPiMeter
from .xilinx import KriaMeter, Ultra96Meter

_SENSOR = ("scope", "total", "interval", "frozen")


class CpuAndGpuMeter(SampledMeter):
    name = "rapl+nvml"
    interval_s = NvmlMeter.interval_s
    min_run_s = NvmlMeter.min_run_s
    frozen_after_s = COUNTER_FROZEN_AFTER_S

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        shared = Settings(interval_s=self.interval_s, gpu=settings.gpu)
        try:
            self._cpu, self._gpu = RaplMeter(shared), NvmlMeter(shared)
        except MeterUnavailableError as error:
            raise SensorAbsentError(f"needs both rapl and nvml: {error}") from None
        self._cpu.stopping = self._gpu.stopping = self.stopping
        self.scope, self.warnings = f"{self._cpu.scope}+gpu", [*self._cpu.warnings, *self._gpu.warnings]
        self.variables, self.unmetered_devices = self._gpu.variables, self._gpu.unmetered_devices
        self.choose_total(lambda rails: [*self._cpu.total, *self._gpu.total])

    def readings(self) -> Readings:
        with closing(self._cpu.readings()) as cpu, closing(self._gpu.readings()) as gpu:
            # The GPU goes first: its driver is slow to start, which would put the two paces out of step.
            for of_gpu, of_cpu in zip(gpu, cpu):
                yield {**of_cpu, **of_gpu}


class Row(NamedTuple):
    build: Callable[[Settings], Meter]
    settings: Tuple[str, ...] = _SENSOR


# Best first: `auto` takes the first that works.
METERS = {
    "jetson": Row(JetsonMeter),
    "tegrastats": Row(TegrastatsMeter),
    "jtop": Row(JtopMeter),
    "ultra96": Row(Ultra96Meter),
    "kria": Row(KriaMeter),
    "rpi5": Row(RaspberryPiMeter),
    "rapl+nvml": Row(CpuAndGpuMeter, (*_SENSOR, "gpu")),
    "rapl": Row(RaplMeter),
    "nvml": Row(NvmlMeter, (*_SENSOR, "gpu")),
    "estimate": Row(EstimateMeter, ()),
    "external": Row(ExternalMeter, ("interval",)),
    "command": Row(CommandMeter, ("scope", "interval", "frozen", "program")),
}
_SELF_SUFFICIENT = [name for name in METERS if name not in ("external", "command")]


def choose_meter(spec: str, rails_edition: Optional[str]) -> Meter:
    """The meter that `spec` names, probed but not started. Raises MeterUnavailableError."""
    name = meter_name(spec)
    if name == "auto":
        return _best(parse_settings(spec, (), rails_edition))
    if name not in METERS:
        raise MeterUnavailableError(f"no meter is named {name!r}; choose from auto, {', '.join(METERS)}")
    settings = parse_settings(spec, METERS[name].settings, rails_edition)
    try:
        return _build(name, settings)
    except MeterUnavailableError as error:
        raise MeterUnavailableError(f"the meter {name} cannot be used: {error} (see wattmark doctor)") from None


def survey_meters() -> List[Dict[str, Any]]:
    """Each meter's `name`, whether it is `available`, and a `detail`: what it measures, or why it cannot."""
    rows = []
    for name in _SELF_SUFFICIENT:
        try:
            rows.append({"name": name, "available": True, "detail": _describe(_build(name, Settings()))})
        except MeterUnavailableError as error:
            rows.append({"name": name, "available": False, "detail": str(error)})
    return [*rows, {"name": "command", "available": True, "detail": "your own program: --meter command:PROGRAM"}]


def _best(settings: Settings) -> Meter:
    passed_over: List[str] = []
    for name in _SELF_SUFFICIENT:
        try:
            meter = _build(name, settings)
            break
        except SensorAbsentError:
            continue
        except MeterUnavailableError as error:
            passed_over.append(f"the meter {name} is present but could not be used: {error}")
    meter.warnings = [*passed_over, *meter.warnings]
    return meter


def _build(name: str, settings: Settings) -> Meter:
    try:
        return METERS[name].build(settings)
    except MeterUnavailableError:
        raise
    except Exception as error:  # Vendors' packages raise their own kinds, whose messages say what is wrong.
        raise MeterUnavailableError(" ".join(str(error).split()) or type(error).__name__) from error


def _describe(meter: Meter) -> str:
    if meter.kind == "estimated":
        return "no sensor: energy is estimated from CPU time"
    return f"scope {meter.scope}: {' + '.join(meter.total)}, every {meter.interval_s:g} s"
