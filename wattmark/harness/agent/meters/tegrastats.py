"""A Jetson's rails as NVIDIA's `tegrastats` prints them."""

from contextlib import closing

from .jetson_rails import SCOPE, jetson_total, tegrastats_rails_w
from .meter import MeterUnavailableError
from .programs import find_program, program_lines
from .sampling import Readings, SampledMeter
from .settings import Settings


class TegrastatsMeter(SampledMeter):
    name = "tegrastats"
    scope = SCOPE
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
                    raise MeterUnavailableError("tegrastats prints no power rails; on some boards only root sees them")
                if rails_w is not None:
                    yield dict(rails_w)
