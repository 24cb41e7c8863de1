import math
import shlex
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.harness.agent.meters.fakes import jtop_service

FAKE_PYNVML = """
import time
NVMLError = KeyError
nvmlInit = nvmlShutdown = lambda: None
nvmlDeviceGetCount = lambda: 1
nvmlDeviceGetHandleByIndex = nvmlDeviceGetUUID = str
nvmlDeviceGetPowerUsage = lambda gpu: 90_000
nvmlDeviceGetTotalEnergyConsumption = lambda gpu: int(60_000 * time.monotonic())
"""


def assert_only_energy_is_lost(result, frames, reason):
    """The box is the whole frame, so its IoU is the target's share of that."""
    boxes = [ElementTree.parse(path).find(".//bndbox") for path in frames.glob("*.xml")]
    sides = [[int(box.findtext(f"{axis}max")) - int(box.findtext(f"{axis}min")) + 1 for axis in "xy"] for box in boxes]
    metrics = result["metrics"]
    assert metrics["iou"] == pytest.approx(sum(map(math.prod, sides)) / len(sides) / (640 * 360))
    assert (result["status"], metrics["frames"], metrics["fps"]) == ("ok", 12, pytest.approx(12 / metrics["seconds"]))
    assert [metrics[key] for key in ("energy_j", "power_w", "energy_per_frame_j", "total")] == [None] * 4
    assert any(line.startswith("energy is undefined") and reason in line for line in result["warnings"]), result


# 2 W, and 8 W more for the share of the time in which the file was there.
SENSOR = """
import os, time
while True:
    print(2 + sum(time.sleep(0.002) or os.path.exists({flag!r}) for _ in range(16)) / 2)
"""
WORK = "write({flag!r}); time.sleep(0.1); pathlib.Path({flag!r}).unlink()"


@pytest.fixture
def loaded(bench, tmp_path):
    """A meter that shows a load, and the action that is that load."""
    flag = str(tmp_path / "flag")
    return shlex.join([sys.executable, "-c", SENSOR.format(flag=flag)]), WORK.format(flag=flag)


def test_a_known_load_is_found_within_its_uncertainty_and_scores_the_same_again(bench, loaded):
    sensor, work = loaded
    result = bench.run("--meter", f"command,scope=wall:{sensor}", action=work, call_s=0)
    metrics = result["metrics"]
    assert metrics["power_w"] == pytest.approx(10, rel=metrics["energy_uncertainty"])
    assert 0 < metrics["energy_uncertainty"] < 0.5
    assert result["meter"] == {"name": "command", "kind": "measured", "scope": "wall"}
    assert bench.score("--json").json == result


def test_a_gpus_sensor_gives_a_figure_where_it_saw_the_work(bench, loaded):
    sensor, work = loaded
    result = bench.run("--meter", f"command,scope=gpu:{sensor}", action=work, call_s=0)
    assert result["metrics"]["power_w"] == pytest.approx(10, rel=0.2)
    assert any("GPU alone" in warning for warning in result["warnings"])


def nano(machine):
    machine.ina3221_iio("6-0040", {"POM_5V_IN": 3100, "POM_5V_GPU": 900, "POM_5V_CPU": 700})


def agx_orin(machine):
    machine.ina3221_hwmon(
        "1-0040", {"VDD_GPU_SOC": (20_000, 140), "VDD_CPU_CV": (20_000, 20), "VIN_SYS_5V0": (5000, 900)}
    )
    machine.ina3221_hwmon("1-0041", {"NC": (0, 0), "VDDQ_VDD2_1V8AO": (5000, 120)})


def ultra96_v2(machine):
    for address in ("6-0043", "6-0044"):
        machine.hwmon("irps5401", address, **{f"power{channel}_input": 250_000 for channel in range(1, 7)})
    machine.hwmon("ir38060", "6-0045", power1_input=5_250_000)


def kria(machine):
    machine.hwmon("ina260_u14", "1-0040", power1_input=3_560_000)


def jetson_with_tegrastats_alone(machine):
    machine.program("tegrastats", "while :; do echo 'RAM 1/2MB VDD_IN 6000mW/1mW VDD_SOC 900mW/1mW'; sleep .05; done")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "rules", "name", "scope", "rails", "watts"),
    [
        (nano, "dac-sdc-2019-gpu", "jetson", "module", 3, 3.1),
        (agx_orin, "dac-sdc-2019-gpu", "jetson", "module", 4, 7.7),
        (jetson_with_tegrastats_alone, "dac-sdc-2019-gpu", "tegrastats", "module", 2, 6),
        (ultra96_v2, "dac-sdc-2020-fpga", "ultra96", "board", 11, 5.25),
        (ultra96_v2, "dac-sdc-2022-fpga", "ultra96", "core-rails", 11, 1.5),
        (kria, "dac-sdc-2022-fpga", "kria", "module", 1, 3.56),
    ],
)
def test_auto_totals_each_board_and_records_every_rail(bench, machine, board, rules, name, scope, rails, watts):
    board(machine)
    result = bench.run(rules=rules, call_s=0.09)
    assert result["meter"] == {"name": name, "kind": "measured", "scope": scope}
    assert result["metrics"]["energy_j"] == pytest.approx(watts * result["metrics"]["seconds"])
    assert (bench.record / "power.csv").read_text().partition("\n")[0].count(",") == rails


def test_a_board_is_measured_under_python_36(bench, machine, python36):
    agx_orin(machine)
    metrics = bench.run("--python", python36, idle_s=0.3)["metrics"]
    assert (metrics["power_w"], metrics["idle_power_w"]) == pytest.approx((7.7, 7.7))


@pytest.mark.slow
def test_a_model_on_the_cpu_gets_no_energy_from_an_idle_gpu(bench, machine, frames):
    (machine.bin / "pynvml.py").write_text(FAKE_PYNVML)
    result = bench.run(action="sum(range(1_000_000))", call_s=0.1)
    assert result["meter"] == {"name": "nvml", "kind": "measured", "scope": "gpu"}
    assert_only_energy_is_lost(result, frames, "the submission did not run on it")


@pytest.mark.slow
def test_jtops_real_client_measures_a_run(bench, machine):
    pytest.importorskip("jtop")
    power = {"rail": {"VDD_SOC": {"power": 900}}, "tot": {"name": "VDD_IN", "power": 4200, "avg": 1}}
    (machine.bin / "jtop.py").unlink()
    (machine.bin / "pynvml.py").unlink()
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder, jtop_service(Path(folder), power):
        (machine.bin / "sitecustomize.py").write_text(f"import jtop; jtop.service.JTOP_PIPE = {folder!r} + '/socket'")
        result = bench.run("--meter", "jtop", call_s=0.25)
    assert (result["meter"]["scope"], result["metrics"]["power_w"]) == ("module", pytest.approx(4.2))


def test_unknown_rails_are_not_summed_on_a_guess(bench, machine):
    machine.ina3221_iio("0-0040", {"ALPHA": 1000, "BETA": 2000})
    result = bench.run(call_s=0)
    assert result["meter"]["kind"] == "estimated"
    assert any("found ALPHA, BETA" in warning for warning in result["warnings"])


def test_a_sensor_that_is_asked_for_and_absent_stops_the_run_before_it_starts(bench, cli, frames):
    done = cli("run", "dac-sdc-2019-gpu", frames, bench.submission("A"), "--out", bench.record, "--meter", "jetson")
    assert (done.status, bench.record.exists()) == (2, False)
    assert "the meter jetson cannot be used: no INA3221" in done.err


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        ("echo unplugged >&2; exit 3", "the meter failed: sh ended with status 3: unplugged"),
        ("sleep 0.7", "the readings have 1 gap"),
        ("echo nan", "missing or not a finite number"),
        ("echo -2", "negative (-2)"),
    ],
)
def test_a_meter_that_fails_mid_run_costs_only_the_energy(bench, frames, tmp_path, mishap, reason):
    flag = tmp_path / "flag"
    script = f"while :; do echo 5; sleep 0.02; if [ -e '{flag}' ]; then rm '{flag}'; {mishap}; fi; done"
    result = bench.run("--meter", bench.shell_meter(script), action=f"if self.calls == 2: write({str(flag)!r})")
    assert_only_energy_is_lost(result, frames, reason)


@pytest.mark.parametrize(
    ("script", "settings", "call_s", "reason"),
    [
        ("exit 1", "", 0, "0 readings, too few to integrate; the meter failed: sh ended with status 1"),
        ("while :; do echo 0; sleep 0.02; done", "", 0.03, "shows 0 J"),
        ("while :; do echo 5; sleep 0.02; done", ",frozen=0.3", 0.06, "the sensor is frozen"),
    ],
)
def test_a_dead_or_frozen_meter_costs_only_the_energy(bench, frames, script, settings, call_s, reason):
    assert_only_energy_is_lost(bench.run("--meter", bench.shell_meter(script, settings), call_s=call_s), frames, reason)


def test_a_counter_that_stands_still_is_frozen(bench, machine, frames):
    machine.rapl("intel-rapl:0", "package-0", 123_456)
    assert_only_energy_is_lost(bench.run(call_s=0.2), frames, "frozen: package-0_j did not change")
