import csv

import pytest

from tests.harness.agent.meters.fakes import first_reading, total_w
from wattmark.harness.agent.channel import MeterUnavailableError
from wattmark.harness.agent.meters.choice import choose_meter


@pytest.fixture
def ultra96_v2(machine, shared):
    with open(shared / "power/data/boards/ultra96v2_rails.csv") as file:
        microwatts = {row["rail"]: round(float(row["power_W"]) * 1e6) for row in csv.DictReader(file)}
    for address, rails in (("6-0044", "PSAUX PSINT_LP 3V3 PSINT_FP PSPLL"), ("6-0043", "AUX 1V2 PSDDR INT 3V3_D")):
        files = {f"power{channel}_input": microwatts[rail] for channel, rail in enumerate(rails.split(), start=2)}
        machine.hwmon("irps5401", address, power1_input=77_000_000, **files)
    machine.hwmon("ir38060", "6-0045", power1_input=5_250_000)
    return {rail: value / 1e6 for rail, value in microwatts.items()} | {"5V": 5.25}


@pytest.mark.parametrize(
    ("edition", "watts", "scope"),
    [("2022", 1.609375, "core-rails"), *((year, 5.25, "board") for year in ("2019", "2020", "2021", None))],
)
def test_an_ultra96_v2_totals_each_editions_rails_and_keeps_them_all(ultra96_v2, edition, watts, scope):
    meter = choose_meter("auto", edition)
    assert (meter.name, meter.scope, total_w(meter)) == ("ultra96", scope, pytest.approx(watts))
    assert first_reading(meter) == pytest.approx(ultra96_v2)


def test_an_ultra96_v1_has_one_rail_and_says_so_under_rules_that_want_six(machine):
    machine.hwmon("ina226_u35", "7-0040", power1_input=4_875_000)
    meter = choose_meter("ultra96", "2019")
    assert (first_reading(meter), meter.scope, meter.warnings) == ({"VSYS": 4.875}, "board", ())
    later = choose_meter("ultra96", "2022")
    assert later.scope == "board"
    assert "VSYS was used" in later.warnings[0]


def test_an_old_image_with_voltages_only_is_refused_before_the_run(machine):
    machine.hwmon("irps5401", "6-0043", in2_input=1800)
    with pytest.raises(MeterUnavailableError, match=r"5V \(found: voltages only\).* image 2\.6 or later"):
        choose_meter("ultra96", "2020")
    machine.hwmon("irps5401", "6-0044", power2_input=281_250)
    with pytest.raises(MeterUnavailableError, match=r"\(found: PSAUX\)"):
        choose_meter("ultra96", "2022")


def test_a_kria_measures_its_module(machine):
    machine.hwmon("pwmfan", "0-0001")
    machine.hwmon("ina260_u14", "1-0040", power1_input=3_560_000)
    meter = choose_meter("auto", "2022")
    assert (meter.name, meter.scope, total_w(meter)) == ("kria", "module", pytest.approx(3.56))


@pytest.mark.parametrize(
    ("model", "name"), [(None, "kria"), ("ZynqMP KV260 revB", "kria"), ("Raspberry Pi 4 Model B", "estimate")]
)
def test_a_bare_ina260_is_a_krias_unless_the_board_says_otherwise(machine, model, name):
    machine.hwmon("ina260", "1-0040", power1_input=3_560_000)
    machine.write("firmware/devicetree/base", **{"model": f"{model}\0"} if model else {})
    meter = choose_meter("auto", None)
    assert meter.name == name
    assert name == "estimate" or (meter.scope, total_w(meter)) == ("module", pytest.approx(3.56))


def test_of_two_bare_ina260s_none_is_guessed(machine):
    machine.hwmon("ina260", "1-0040", power1_input=3_560_000)
    machine.hwmon("ina260", "2-0041", power1_input=1_000_000)
    with pytest.raises(MeterUnavailableError, match="add up for the total: found ina260, ina260#1"):
        choose_meter("kria", None)


def test_a_raspberry_pi_5_pairs_currents_and_voltages_by_name(machine, shared):
    sample = shared / "power/data/boards/rpi5_pmic_read_adc.txt"
    machine.program("vcgencmd", f"test $1 = pmic_read_adc && sort -r '{sample}'")
    meter = choose_meter("auto", None)
    assert (meter.name, meter.scope, len(meter.rails)) == ("rpi5", "pmic", 12)
    assert total_w(meter) == pytest.approx(10.7999, abs=5e-5)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo 'error=1 error_msg=\"Command not registered\"'", "only a Raspberry Pi 5"),
        ("echo 'cannot open /dev/vcio' >&2; exit 255", "status 255: cannot open /dev/vcio"),
        ("echo 'NEW_A current(0)=1.0A NEW_V volt(1)=2.0V'", "cannot tell which rails"),
    ],
)
def test_another_raspberry_pi_is_refused(machine, script, message):
    machine.program("vcgencmd", script)
    with pytest.raises(MeterUnavailableError, match=message):
        choose_meter("rpi5", None)
