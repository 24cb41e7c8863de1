import json
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.harness.agent.meters.fakes import energy_of, first_reading, total_w
from wattmark.harness.agent.channel import MeterUnavailableError
from wattmark.harness.agent.meters.choice import choose_meter
from wattmark.harness.agent.meters.jetson import jetson_total, tegrastats_rails_w

ORIN = {"VDD_GPU_SOC": (20_000, 140), "VDD_CPU_CV": (20_000, 20), "VIN_SYS_5V0": (5000, 900)}


@pytest.mark.parametrize("folder", ["iio:device0", "iio_device"])
def test_a_nanos_total_is_its_input_rail_alone(machine, folder):
    machine.ina3221_iio("6-0040", {"POM_5V_IN": 1022, "POM_5V_GPU": 40, "POM_5V_CPU": 204}, folder)
    meter = choose_meter("jetson", None)
    assert first_reading(meter) == pytest.approx({"POM_5V_IN": 1.022, "POM_5V_GPU": 0.04, "POM_5V_CPU": 0.204})
    assert (meter.total, meter.scope) == (("POM_5V_IN",), "module")


def test_a_tx2_has_its_input_on_the_second_chip(machine):
    machine.ina3221_iio("0-0040", {"VDD_SYS_GPU": 152, "VDD_SYS_SOC": 687, "VDD_4V0_WIFI": 0})
    machine.ina3221_iio("0-0041", {"VDD_IN": 3056, "VDD_SYS_CPU": 152, "VDD_SYS_DDR": 883}, "iio:device1")
    meter = choose_meter("jetson", None)
    assert (len(meter.rails), total_w(meter)) == (6, pytest.approx(3.056))


def test_an_agx_orin_sums_three_rails_and_keeps_the_fourth(machine):
    machine.ina3221_hwmon("1-0040", ORIN, update_interval=140)
    machine.ina3221_hwmon("1-0041", {"NC": (0, 0), "VDDQ_VDD2_1V8AO": (5000, 120)})
    meter = choose_meter("jetson", None)
    assert meter.rails == (*ORIN, "VDDQ_VDD2_1V8AO")
    assert total_w(meter) == pytest.approx(2.8 + 0.4 + 4.5)
    assert (meter.interval_s, meter.facts()["min_run_s"]) == pytest.approx((0.14, 1.4))


def test_a_thor_uses_its_input_sensor_and_not_usb_negotiation(machine):
    machine.ina3221_hwmon("2-0040", {"VDD_GPU": (20_000, 9), "VDD_CPU_SOC_MSS": (20_000, 9), "VIN_SYS_5V0": (5000, 9)})
    with pytest.raises(MeterUnavailableError, match="cannot tell which rails"):
        choose_meter("jetson", None)
    machine.hwmon("ina238", "2-0044", power1_input=28_548_000)
    machine.write("class/power_supply/ucsi-source-psy-1", voltage_now=20_000_000, current_now=5_000_000)
    meter = choose_meter("jetson", None)
    assert (len(meter.rails), meter.total, total_w(meter)) == (4, ("VIN",), pytest.approx(28.548))
    assert meter.scope == "board"


def test_unknown_rails_are_summed_only_when_named_and_then_rank_apart(machine):
    machine.ina3221_iio("0-0040", {"MAIN_IN": 1000, "B": 200, "A": 30})
    with pytest.raises(MeterUnavailableError, match=r"found MAIN_IN, B, A; .* jetson,total=A\+B"):
        choose_meter("jetson", None)
    with pytest.raises(MeterUnavailableError, match="no such rail"):
        choose_meter("jetson,total=C", None)
    meter = choose_meter("jetson,total=B+A+B", None)
    assert (total_w(meter), meter.scope) == (pytest.approx(0.23), "A+B")
    assert choose_meter("jetson,total=MAIN_IN,scope=board", None).scope == "board"


@pytest.mark.parametrize("rails", [["VDD_GPU_SOC", "VDD_CPU_CV"], [*ORIN, "VDD_NEW"], ["GPU", "CPU", "SOC"], []])
def test_a_known_sum_with_a_rail_more_or_less_is_unknown(rails):
    assert jetson_total(rails) is None


def test_a_file_that_only_root_may_read_is_named_with_the_remedy(machine, monkeypatch):
    machine.ina3221_iio("0-0041", {"VDD_IN": 3056})

    def refuse(*arguments):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        with pytest.raises(
            MeterUnavailableError, match=r"in_power0_input: Permission denied; give your user read.*g\+r /"
        ):
            choose_meter("jetson", None)


def test_a_read_that_fails_mid_run_voids_the_energy_but_raises_nothing(machine):
    folder = machine.ina3221_iio("0-0041", {"VDD_IN": 3056})
    meter = choose_meter("jetson,interval=0.01", None)
    meter.start()
    start_s = time.monotonic()
    (folder / "in_power0_input").write_text("")
    time.sleep(0.2)
    end_s = time.monotonic()
    meter.stop()
    assert "VDD_IN was missing" in energy_of(meter, [(start_s, end_s)]).reason


def test_real_tegrastats_lines_give_their_rails_and_totals(shared):
    folder = shared / "power/data/tegrastats"
    lines = dict(line.split("\t") for line in (folder / "single_lines.tsv").read_text().splitlines())
    for board, expected in json.loads((folder / "expected.json").read_text())["single_lines"].items():
        rails_w = tegrastats_rails_w(lines[board])
        assert {rail: round(watts * 1000) for rail, watts in rails_w.items()} == expected["rails_mw"]
        total = jetson_total(list(rails_w))
        assert (total and round(sum(rails_w[rail] for rail in total) * 1000)) == expected["total_mw"]


@given(
    st.dictionaries(st.sampled_from(["VDD_IN", "GPU", "CPU", "VIN", "SYS5V"]), st.integers(0, 200_000)),
    st.sampled_from(["{}/7", "{}mW/7mW", "{}mW/7mW/9mW", "{}mW"]),
    st.sampled_from([" ", "   "]),
)
def test_only_rails_are_read_from_a_line_and_only_their_first_figure(milliwatts, form, space):
    noise = "RAM 896/7859MB SWAP 0/39MB IRAM 0/252kB(lfb 252kB) CPU [4%@2035,off] APE 25 GPU@-256C cpu@52.9C/52.9C"
    line = space.join([noise, *(f"{rail}{space}{form.format(value)}" for rail, value in milliwatts.items())])
    assert tegrastats_rails_w(line) == {rail: value / 1000 for rail, value in milliwatts.items()}


def test_tegrastats_is_asked_for_the_interval_in_milliseconds(machine):
    machine.program("tegrastats", 'echo Welcome; while :; do echo "RAM 1/2MB VDD_IN $2/1 VDD_SOC 5/5"; sleep .02; done')
    meter = choose_meter("tegrastats,interval=0.25", None)
    assert first_reading(meter) == {"VDD_IN": 0.25, "VDD_SOC": 0.005}


def test_tegrastats_without_rails_is_an_error_and_never_zero_watts(machine):
    machine.program("tegrastats", "echo 'RAM 388/3984MB CPU [0%@1734] GPU@23C'; exec sleep 60")
    with pytest.raises(MeterUnavailableError, match="no power rails"):
        choose_meter("tegrastats", None)


@pytest.mark.parametrize(("rail", "scope"), [("VIN", "board"), ("VDD_IN", "module")])
def test_only_thors_input_counts_the_carrier_board(machine, rail, scope):
    machine.program("tegrastats", f"echo 'RAM 1/2MB VDD_GPU 5mW/5mW {rail} 9mW/9mW'; exec sleep 60")
    assert choose_meter("tegrastats", None).scope == scope


def test_root_is_suggested_only_where_there_is_a_monitor(machine):
    machine.program("tegrastats", "echo 'RAM 388/1980MB CPU [0%@1479] GPU@23C'; exec sleep 60")
    machine.write("bus/i2c/drivers/ina3221x", bind="")
    with pytest.raises(MeterUnavailableError, match=r"Nano 2GB has no power monitor.*external meter") as without:
        choose_meter("tegrastats", None)
    assert "root" not in str(without.value)
    machine.write("bus/i2c/drivers/ina3221x/6-0040")
    with pytest.raises(MeterUnavailableError, match="only root"):
        choose_meter("tegrastats", None)


def test_a_rail_that_appears_mid_run_is_a_fault(machine):
    machine.program("tegrastats", "echo 'RAM 1/2MB VDD_IN 1/1'; echo 'RAM 1/2MB VDD_IN 1/1 VIN 9/9'; exec sleep 60")
    meter = choose_meter("tegrastats", None)
    meter.start()
    meter.stop()
    assert meter.fault == "its rails changed to VDD_IN, VIN"
