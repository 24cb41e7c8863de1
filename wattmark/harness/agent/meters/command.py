"""Any program that prints one reading in watts a line."""

import re
import shlex
from contextlib import closing

from .meter import MeterUnavailableError
from .programs import find_program, program_lines
from .sampling import Readings, SampledMeter
from .settings import Settings

_WATTS = re.compile(r"\s*([+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|nan|inf))\s*W?\s*", re.IGNORECASE)


class CommandMeter(SampledMeter):
    name = "command"
    rails = total = ("power",)
    interval_s = None

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.scope = settings.scope
        try:
            words = shlex.split(settings.program)
        except ValueError as error:
            raise MeterUnavailableError(f"cannot split {settings.program!r} into words: {error}") from None
        if not words:
            raise MeterUnavailableError("name a program that prints watts, one reading a line: command:PROGRAM")
        self._arguments = [find_program(words[0], "give its path on the target and make it executable"), *words[1:]]

    def readings(self) -> Readings:
        begun, heading = False, None
        try:
            with closing(program_lines(self._arguments, self.stopping)) as lines:
                for line in lines:
                    watts = _WATTS.fullmatch(line)
                    if watts or begun:
                        begun = True
                        yield {"power": float(watts.group(1)) if watts else None}
                    else:
                        heading = line
        except MeterUnavailableError as error:
            self.fault = self.fault or str(error)
            raise
        finally:
            if heading and self.fault and not begun:
                self.fault += f"; it printed {heading[:80]!r}, which is not a number of watts"
