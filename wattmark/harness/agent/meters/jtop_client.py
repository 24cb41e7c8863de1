"""A Jetson's rails from the jtop service, through the client of the package jetson-stats."""

import os
import time
from typing import Any

from .jetson_rails import NOT_CONNECTED, SCOPE, jetson_total
from .meter import MeterUnavailableError, SensorAbsentError
from .sampling import Reading, Readings, SampledMeter
from .settings import Settings

# After three silent intervals the client either gives up or hands out its old sample as if it were new.
STALE_AFTER_INTERVALS = 2.5


class JtopMeter(SampledMeter):
    name = "jtop"
    scope = SCOPE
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
        raise MeterUnavailableError("the jtop service reports no power rails")
    return {
        name: rail["power"] / 1000 if "power" in rail else None
        for name, rail in rails.items()
        if name != NOT_CONNECTED and not name.startswith("ucsi")
    }
