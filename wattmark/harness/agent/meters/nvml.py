"""NVIDIA GPUs, through the package nvidia-ml-py."""

from typing import Any, Callable, Dict, Optional, Sequence

from ..channel import MeterUnavailableError, SensorAbsentError
from .meter import COUNTER_FROZEN_AFTER_S, Readings, SampledMeter, Settings


class NvmlMeter(SampledMeter):
    """Each GPU gives the rail `gpuN` in watts and, from Volta on, the counter `gpuN_j`, which then makes the total."""

    name = "nvml"
    scope = "gpu"
    interval_s = 0.1
    min_run_s = 1.0
    frozen_after_s = 30.0

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        try:
            import pynvml
        except ImportError:
            raise SensorAbsentError("the package nvidia-ml-py is not installed on the target") from None
        self._nvml = pynvml
        self.choose_total(_counters_first)
        if any(rail.endswith("_j") for rail in self.total):
            self.frozen_after_s = COUNTER_FROZEN_AFTER_S

    def readings(self) -> Readings:
        nvml = self._nvml
        try:
            nvml.nvmlInit()
        except nvml.NVMLError as error:
            raise SensorAbsentError(f"no NVIDIA driver answers: {error}") from None
        try:
            queries = {"_j": nvml.nvmlDeviceGetTotalEnergyConsumption, "": nvml.nvmlDeviceGetPowerUsage}
            gpus = self._gpus()
            sources = {gpu + unit: (query, gpus[gpu]) for gpu in gpus for unit, query in queries.items()}
            rails = self.rails or [rail for rail in sources if self._read(*sources[rail]) is not None]
            if not rails:
                raise SensorAbsentError("no GPU reports its power through NVML")
            silent = [gpu for gpu in gpus if gpu not in rails and gpu + "_j" not in rails]
            if silent:
                raise MeterUnavailableError(f"{', '.join(silent)} reports no power; choose another with nvml,gpu=INDEX")
            for _ in self.ticks():
                yield {rail: self._read(*sources[rail]) for rail in rails}
        finally:
            nvml.nvmlShutdown()

    def _gpus(self) -> Dict[str, Any]:
        """All of them, or the one that is named, to which the submission is then kept."""
        nvml, wanted = self._nvml, self.settings.gpu
        handles = [nvml.nvmlDeviceGetHandleByIndex(index) for index in range(nvml.nvmlDeviceGetCount())]
        if wanted is None:
            return {f"gpu{index}": handle for index, handle in enumerate(handles)}
        uuids = [_text(nvml.nvmlDeviceGetUUID(handle)) for handle in handles]
        for index, uuid in enumerate(uuids):
            if wanted in (str(index), uuid):
                self._keep_to(uuid, [*handles[:index], *handles[index + 1 :]])
                return {f"gpu{index}": handles[index]}
        known = ", ".join(f"{index} ({uuid})" for index, uuid in enumerate(uuids))
        raise MeterUnavailableError(f"there is no GPU {wanted}; found {known or 'none'}")

    def _keep_to(self, uuid: str, others: Sequence[Any]) -> None:
        """By UUID and by minor number, since CUDA, NVML and /dev may each count the GPUs in another order."""
        self.variables = {"CUDA_VISIBLE_DEVICES": uuid}
        try:
            self.unmetered_devices = [f"/dev/nvidia{self._nvml.nvmlDeviceGetMinorNumber(gpu)}" for gpu in others]
        except (AttributeError, self._nvml.NVMLError):
            self.warnings = ["the driver does not say which devices the other GPUs are, so they could not be hidden"]

    def _read(self, query: Callable[[Any], int], handle: Any) -> Optional[float]:
        try:
            return query(handle) / 1000
        except self._nvml.NVMLError:
            return None


def _counters_first(rails: Sequence[str]) -> Sequence[str]:
    return [rail for rail in rails if rail + "_j" not in rails]


def _text(value: Any) -> str:
    """Releases of the package that run on Python 3.6 give bytes."""
    return value.decode() if isinstance(value, bytes) else str(value)
