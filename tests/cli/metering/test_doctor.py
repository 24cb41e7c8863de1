import pytest


@pytest.fixture(autouse=True)
def no_torch(machine):
    (machine.bin / "torch.py").write_text("raise ImportError('libcudnn.so.8: cannot open shared object file')")


def test_doctor_names_the_meter_that_auto_picks_and_explains_the_others(cli, machine):
    machine.hwmon("ina260_u14", "1-0040", power1_input=3_560_000)
    machine.ina3221_iio("0-0040", {"ALPHA": 1, "BETA": 2})
    done = cli("doctor", "--json")
    meters, runtimes = ({row["name"]: row for row in done.json[key]} for key in ("meters", "runtimes"))
    assert (done.status, done.json["target"], done.json["auto"]) == (0, "local", "kria")
    assert [name for name, row in meters.items() if row["available"]] == ["kria", "estimate", "command"]
    assert "total is unknown: found ALPHA, BETA" in meters["jetson"]["detail"]
    assert "nvidia-ml-py is not installed" in meters["nvml"]["detail"]
    assert (runtimes["numpy"]["available"], runtimes["torch"]["available"]) == (True, False)
    assert "libcudnn.so.8" in runtimes["torch"]["detail"]


def test_doctor_prints_tables_about_the_python_that_is_named(cli, python36):
    rows = [" ".join(line.split()) for line in cli("doctor", "--python", python36).out.splitlines()]
    assert any(row.startswith("Python 3.6.") for row in rows)
    assert {"Meter that auto picks estimate", "jetson no no INA3221 power monitor in sysfs"} <= set(rows)


@pytest.mark.parametrize("option", [("--target", "jetson"), ("--python", "/no/such/python")])
def test_a_target_that_cannot_be_used_is_named(cli, option):
    done = cli("doctor", *option)
    assert (done.status, done.out) == (2, "")
    assert option[1] in done.err
