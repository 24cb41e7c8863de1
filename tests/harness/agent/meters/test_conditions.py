import msgspec

from wattmark.core.runs import Conditions
from wattmark.harness.agent.machine import read_conditions


def conditions():
    return msgspec.convert(read_conditions(), Conditions)


def test_a_machine_that_shows_nothing_gives_nothing():
    assert conditions() == Conditions()


def test_a_jetsons_conditions(machine):
    zones = {"CPU-therm": 47_500, "GPU-therm": -256_000, "PMIC-Die": 100_000, "AO-therm": 39_000, "cv0": ""}
    for index, (name, millidegrees) in enumerate(zones.items()):
        machine.write(f"class/thermal/thermal_zone{index}", type=name, temp=millidegrees)
    machine.write("devices/system/cpu/cpufreq/policy0", scaling_governor="schedutil", scaling_cur_freq=345_600)
    machine.write("class/devfreq/17000000.gp10b", max_freq=1_300_500_000)
    machine.hwmon("ina3221", "1-0040", update_interval=140)
    machine.hwmon("soctherm_oc", "0-0000", oc1_event_cnt=2, oc3_event_cnt=5)
    machine.program("nvpmodel", "echo 'NV Fan Mode:quiet'; echo 'NV Power Mode: MODE_15W'; echo 2")
    settings = {
        "policy0/scaling_governor": "schedutil",
        "17000000.gp10b/max_freq": "1300500000",
        "hwmon0/update_interval": "140",
    }
    assert conditions() == Conditions(47.5, "MODE_15W", settings, 7)


def test_a_pcs_conditions(machine):
    machine.write("firmware/acpi", platform_profile="balanced")
    for core in range(2):
        machine.write(f"devices/system/cpu/cpu{core}/thermal_throttle", core_throttle_count=3)
    assert conditions() == Conditions(power_mode="balanced", throttle_count=6)


def test_a_failing_nvpmodel_leaves_the_mode_unknown(machine):
    machine.program("nvpmodel", "exit 1")
    assert conditions().power_mode is None
