"""A PC's processors and GPUs together, so that a submission gains nothing by moving its work between them."""

from contextlib import closing

from .meter import MeterUnavailableError, SensorAbsentError
from .nvml import NvmlMeter
from .rapl import RaplMeter
from .sampling import COUNTER_FROZEN_AFTER_S, Readings, SampledMeter
from .settings import Settings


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
        self.scope, self.warnings = f"{self._cpu.scope}+gpu", self._cpu.warnings
        self.choose_total(lambda rails: [*self._cpu.total, *self._gpu.total])

    def readings(self) -> Readings:
        with closing(self._cpu.readings()) as cpu, closing(self._gpu.readings()) as gpu:
            # The GPU goes first: its driver is slow to start, which would put the two paces out of step.
            for of_gpu, of_cpu in zip(gpu, cpu):
                yield {**of_cpu, **of_gpu}
