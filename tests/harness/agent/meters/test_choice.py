import json
import os
import subprocess
from pathlib import Path

import pytest

import wattmark.harness
from tests.harness.agent.meters.fakes import energy_of, install_nvml
from wattmark.harness.agent.channel import MeterUnavailableError
from wattmark.harness.agent.meters.choice import choose_meter, survey_meters


def test_without_a_sensor_auto_estimates_by_the_documented_model():
    meter = choose_meter("auto", None)
    assert (meter.name, meter.kind, meter.warnings) == ("estimate", "estimated", [])
    windows = [(10, 12), (12, 12.5), (700, 700.001), (701, 701)]
    for window, cpu_seconds in zip(windows, [3, 0, 0.01, 0], strict=True):
        meter.timed(*window, cpu_seconds)
    assert energy_of(meter, windows).energy_j == pytest.approx(2 * 2.501 + 3 * 3.01)
    assert meter.take() == []


def test_the_estimates_trace_grows_with_the_time_and_not_with_the_calls():
    meter, twin = choose_meter("estimate", None), choose_meter("estimate", None)
    windows = [(call / 10_000, (call + 0.5) / 10_000) for call in range(20_000)]
    for call, window in enumerate(windows):
        for estimate in (meter, twin):
            estimate.timed(*window, 1e-4 * (call % 2))
    assert len(twin.take()) == 40
    assert energy_of(meter, windows).energy_j == pytest.approx(2 * 1 + 3 * 1)


def test_auto_prefers_whatever_covers_more(machine, monkeypatch):
    install_nvml(monkeypatch, {"power_mw": 50_000})
    assert choose_meter("auto", None).scope == "gpu"
    machine.rapl("intel-rapl:0", "package-0")
    both = choose_meter("auto", None)
    assert (both.name, both.scope, list(both.total)) == ("rapl+nvml", "cpu+gpu", ["package-0_j", "gpu0"])
    machine.ina3221_iio("6-0040", {"POM_5V_IN": 1022})
    assert choose_meter("auto", None).name == "jetson"


def test_auto_says_why_it_passed_over_a_sensor_that_is_there(machine):
    machine.ina3221_iio("0-0040", {"ALPHA": 1, "BETA": 2})
    meter = choose_meter("auto", None)
    assert meter.name == "estimate"
    (warning,) = meter.warnings
    assert "jetson" in warning
    assert "ALPHA, BETA" in warning


def test_the_survey_explains_every_meter(machine):
    machine.hwmon("ina260_u14", "1-0040", power1_input=3_500_000)
    rows = {row["name"]: row for row in survey_meters()}
    assert [name for name, row in rows.items() if row["available"]] == ["kria", "estimate", "command"]
    assert rows["kria"]["detail"] == "scope module: ina260_u14, every 0.05 s"
    assert "jetson-stats" in rows["jtop"]["detail"]
    assert "nvidia-ml-py" in rows["nvml"]["detail"]
    assert all(row["detail"] for row in rows.values())


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "no meter is named ''"),
        ("wattsup", "choose from auto, jetson"),
        ("jetson:fast", "nothing after a colon"),
        ("jetson,gpu=0", "takes each of scope, total, interval, frozen once"),
        ("jetson,scope", "cannot use the setting 'scope'"),
        ("jetson,scope=a,scope=b", "cannot use the setting 'scope=b'"),
        ("estimate,scope=wall", "takes no settings"),
        ("jetson,frozen=0", "frozen=0 is not a number of seconds from 0.1"),
        ("auto,interval=1", "takes no settings"),
        *((f"rapl,interval={text}", "not a number of seconds") for text in ("0", "-1", "nan", "50", "5ms")),
    ],
)
def test_a_bad_spec_names_its_fault(spec, message):
    with pytest.raises(MeterUnavailableError, match=message):
        choose_meter(spec, None)


def test_surveying_leaves_nothing_open(machine, monkeypatch):
    nvml = install_nvml(monkeypatch, {"power_mw": 50_000})
    machine.rapl("intel-rapl:0", "package-0")
    machine.program("tegrastats", "echo 'RAM 1/2MB VDD_IN 3/3'; exec sleep 60")
    before = set(os.listdir("/proc/self/fd"))
    assert sum(row["available"] for row in survey_meters()) == 6
    assert set(os.listdir("/proc/self/fd")) <= before
    assert nvml.sessions == []


SAMPLE_EVERY_METER = """
import json, sys
sys.path.insert(0, sys.argv[1])
sys.modules["jtop"] = None
from agent.machine import read_conditions
from agent.meters.choice import choose_meter, survey_meters

totals = {"temperature_c": read_conditions()["temperature_c"]}
for spec in [row["name"] for row in survey_meters()[:-1] if row["available"]] + ["command:yes 7"]:
    meter = choose_meter(spec, None)
    meter.start()
    meter.timed(1, 2, 1)
    meter.stop()
    reading = dict(zip(meter.rails, meter.take()[-1][1]))
    totals[meter.name] = meter.fault or sum(reading[rail] for rail in meter.facts()["total"])
print(json.dumps(totals))
"""
FAKE_PYNVML = """
NVMLError = KeyError
nvmlInit = nvmlShutdown = lambda: None
nvmlDeviceGetCount = lambda: 1
nvmlDeviceGetHandleByIndex = nvmlDeviceGetUUID = str
nvmlDeviceGetPowerUsage = nvmlDeviceGetTotalEnergyConsumption = lambda gpu: 9000
"""


def test_the_meters_sample_under_python_36(machine, python36, shared):
    machine.ina3221_hwmon("1-0040", {"VDD_IN": (5000, 400)})
    machine.hwmon("ina226_u35", "2-0040", power1_input=3_000_000)
    machine.hwmon("ina260_u14", "3-0040", power1_input=4_000_000)
    machine.rapl("intel-rapl:0", "package-0", 123)
    machine.write("class/thermal/thermal_zone0", temp=41_500)
    machine.program("tegrastats", "while :; do echo 'RAM 1/2MB VDD_IN 6000/1'; sleep 0.02; done")
    machine.program("vcgencmd", f"cat '{shared}/power/data/boards/rpi5_pmic_read_adc.txt'")
    (machine.bin / "pynvml.py").write_text(FAKE_PYNVML)
    arguments = [python36, "-B", "-c", SAMPLE_EVERY_METER, Path(wattmark.harness.__file__).parent]
    done = subprocess.run(arguments, cwd=machine.bin, stdout=subprocess.PIPE, check=True)
    expected = {"jetson": 2, "ultra96": 3, "kria": 4, "estimate": 5, "tegrastats": 6, "command": 7, "rpi5": 10.7999}
    expected |= {"rapl": 0, "nvml": 9, "rapl+nvml": 9, "temperature_c": 41.5}
    assert json.loads(done.stdout) == pytest.approx(expected, abs=1e-4)
