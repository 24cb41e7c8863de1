import os

import pytest


@pytest.fixture(autouse=True)
def few_libraries(machine):
    for module in ("cv2", "onnxruntime", "openvino"):
        (machine.bin / f"{module}.py").write_text(f"raise ImportError(\"No module named '{module}'\")")
    (machine.bin / "torch.py").write_text("raise ImportError('libcudnn.so.8: cannot open shared object file')")


def test_doctor_names_the_meter_that_auto_picks_and_explains_the_others(cli, machine):
    machine.hwmon("ina260_u14", "1-0040", power1_input=3_560_000)
    machine.ina3221_iio("0-0040", {"ALPHA": 1, "BETA": 2})
    done = cli("doctor", "--json")
    meters, runtimes = ({row["name"]: row for row in done.json[key]} for key in ("meters", "runtimes"))
    assert (done.status, done.json["target"], done.json["auto"]) == (0, "local", "kria")
    assert [name for name, row in meters.items() if row["available"]] == ["kria", "estimate", "command"]
    assert "add up for the total: found ALPHA, BETA" in meters["jetson"]["detail"]
    assert "nvidia-ml-py is not installed" in meters["nvml"]["detail"]
    assert (runtimes["numpy"]["available"], runtimes["torch"]["available"]) == (True, False)
    assert "libcudnn.so.8" in runtimes["torch"]["detail"]
    assert runtimes["onnxruntime"]["detail"].endswith("-m pip install onnxruntime")
    (trial,) = done.json["trials"]
    assert (trial["status"], trial["meter"], trial["idle_power_w"]) == ("ok", "kria", pytest.approx(3.56))
    assert "jetson is present but could not be used" in str(done.json["warnings"])


def test_doctor_prints_tables_about_the_python_that_is_named(cli, python36):
    rows = [" ".join(line.split()) for line in cli("doctor", "--python", python36).out.splitlines()]
    assert any(row.startswith("Python 3.6.") for row in rows)
    assert {"Meter that auto picks estimate", "jetson no no INA3221 power monitor in sysfs", "local is ready."} <= set(
        rows
    )


@pytest.mark.parametrize("option", [("--target", "jetson"), ("--python", "/no/such/python")])
def test_a_target_that_cannot_be_used_is_named(cli, option):
    done = cli("doctor", *option)
    assert (done.status, done.out) == (2, "")
    assert option[1] in done.err


def test_an_import_that_dies_of_sigill_gets_its_cause_and_a_remedy_that_works(cli, machine, monkeypatch):
    monkeypatch.delenv("OPENBLAS_CORETYPE", raising=False)
    (machine.bin / "sitecustomize.py").write_text(
        "import os, sys\nclass Hook:\n  def find_spec(name, *more):\n"
        "    if name == 'numpy' and not os.getenv('OPENBLAS_CORETYPE'): os.kill(os.getpid(), 4)\n"
        "sys.meta_path.insert(0, Hook)"
    )
    done = cli("doctor", "--json")
    assert (done.status, done.json["trials"][0]["status"]) == (1, "harness_error")
    for said in (done.json["runtimes"][0]["detail"], *done.json["problems"]):
        assert "dies of SIGILL" in said
        assert "--env OPENBLAS_CORETYPE=ARMV8" in said
    assert cli("doctor", "--env", "OPENBLAS_CORETYPE=ARMV8").status == 0


def test_a_library_that_the_sandbox_breaks_is_told_from_a_missing_one(cli, machine, tmp_path, program):
    program("bwrap")
    (settings := tmp_path / "vendor.conf").touch()
    (machine.bin / "tensorrt.py").write_text(f"open({str(settings)!r}); __version__ = '8.2'")
    detail = {row["name"]: row["detail"] for row in cli("doctor", "--json").json["runtimes"]}["TensorRT"]
    assert detail.startswith("8.2, but not in the sandbox")
    assert str(settings) in detail


def test_a_runtime_that_imports_and_cannot_run_a_network_is_a_problem(cli, machine):
    (machine.bin / "onnxruntime.py").write_text("__version__ = '1.2.0'")
    done = cli("doctor", "--json")
    assert (done.status, [trial["status"] for trial in done.json["trials"]]) == (1, ["ok", "crashed"])
    assert "onnxruntime 1.8 or later" in done.json["problems"][0]


def test_a_meter_that_answers_its_probe_and_then_dies_is_a_problem(cli):
    done = cli("doctor", "--meter", "command:sh -c 'echo 5; sleep 0.1; exit 3'", "--json")
    assert (done.status, done.json["ready"]) == (1, False)
    assert "the meter command failed" in done.json["problems"][0]


def test_ubuntus_ban_on_user_namespaces_is_named(cli, machine, disguised, tmp_path):
    machine.program("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    (setting := tmp_path / "setting").write_text("1\n")
    ban = ("--tmpfs", "/proc/sys", "--ro-bind", setting, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.defpath)
        python = disguised(*ban)
    done = cli("doctor", "--python", python, "--json")
    assert (done.status, done.json["isolation"]["level"]) == (1, "none")
    assert done.json["problems"][0].endswith("sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0")
