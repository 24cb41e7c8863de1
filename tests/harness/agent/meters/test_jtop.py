import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.harness.agent.meters.fakes import energy_of, first_reading, jtop_service, total_w
from wattmark.harness.agent.channel import MeterUnavailableError
from wattmark.harness.agent.meters.choice import choose_meter

jtop = pytest.importorskip("jtop")


def rail(milliwatts):
    return {"power": milliwatts, "avg": 99_999, "volt": 5000, "curr": milliwatts // 5, "online": True}


NANO = {"rail": {"POM_5V_GPU": rail(40), "POM_5V_CPU": rail(204)}, "tot": {"name": "POM_5V_IN", **rail(1022)}}


@pytest.fixture
def serve(monkeypatch):
    """Points the real client at a socket of the test's own, and starts a fake service there when called."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # A socket's path must be short.
        monkeypatch.setitem(sys.modules, "jtop", jtop)
        monkeypatch.setattr(jtop.service, "JTOP_PIPE", str(folder / "socket"))
        yield lambda power: stack.enter_context(jtop_service(folder, power))


def test_the_input_rail_returns_to_the_rails_and_the_running_average_is_ignored(serve):
    serve(NANO)
    meter = choose_meter("jtop", None)
    assert first_reading(meter) == {"POM_5V_GPU": 0.04, "POM_5V_CPU": 0.204, "POM_5V_IN": 1.022}
    assert (meter.total, meter.interval_s) == (("POM_5V_IN",), 0.6)


def test_jtops_double_count_on_an_agx_orin_is_not_repeated(serve):
    rails = {"VDD_GPU_SOC": 2800, "VDD_CPU_CV": 400, "VIN_SYS_5V0": 4500, "VDDQ_VDD2_1V8AO": 600, "ucsi-psy-1": 9000}
    serve({"rail": {name: rail(power) for name, power in rails.items()}, "tot": {"power": 8300, "avg": 8300}})
    assert total_w(choose_meter("jtop", None)) == pytest.approx(7.7)


@pytest.mark.parametrize("mishap", ["stall", "die"])
def test_a_service_that_stops_voids_the_energy_and_its_last_value_is_not_reused(serve, mishap):
    service = serve(NANO)
    meter = choose_meter("jtop", None)
    meter.start()
    start_s = time.monotonic()
    time.sleep(0.2)
    getattr(service, mishap)()
    time.sleep(1.2)
    end_s = time.monotonic()
    meter.stop()
    energy = energy_of(meter, [(start_s, end_s)])
    assert energy.energy_j is None
    assert "the readings stop" in energy.reason
    assert "the meter failed" in energy.reason


@pytest.mark.parametrize(("power", "message"), [({}, "no power rails"), ([{"cur": 1}, {}], "before 4.2")])
def test_power_that_cannot_be_totalled_is_refused(serve, power, message):
    serve(power)
    with pytest.raises(MeterUnavailableError, match=message):
        choose_meter("jtop", None)


def test_a_service_that_is_not_running_is_named(serve):
    with pytest.raises(MeterUnavailableError, match="not active"):
        choose_meter("jtop", None)
    service = serve(NANO)
    service.die()
    service.process.wait()
    with pytest.raises(MeterUnavailableError, match="not active"):
        choose_meter("jtop", None)
