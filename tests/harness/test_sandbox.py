"""The sandbox on boards as they are: what it must show, and that its own failure is never a submission's."""

import os
import sysconfig
import venv

import pytest

import wattmark
from tests import lab


@pytest.fixture(autouse=True)
def bwrap(program):
    return program("bwrap")


def devices(*paths):
    return [word for path in paths for word in ("--dev-bind", os.devnull, path)]


def environment(folder):
    """A virtual environment that also has this one's packages. Gives its Python and its own site-packages."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "ours.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/python", packages


def test_a_bubblewrap_that_takes_only_a_simple_sandbox_counts_as_none(run, on_path, bwrap, tmp_path):
    on_path("bwrap", f'case "$*" in *--remount-ro*) echo "bwrap: no remount" >&2; exit 1;; esac; exec {bwrap} "$@"')
    ran = run(lab.detector(tmp_path / "team"), "--isolation", "bubblewrap")
    assert (ran.status, "cannot make a sandbox (bwrap: no remount)" in ran.err) == (2, True)


@pytest.mark.parametrize("requirements", ["", "numpy"])
def test_a_sandbox_that_fails_after_its_probe_is_the_harnesss_error(run, on_path, bwrap, tmp_path, requirements):
    failing = on_path("bwrap", f'case "$*" in *" -S "*) exec {bwrap} "$@";; esac; echo "bwrap: no room" >&2; exit 1')
    team = lab.detector(tmp_path / "team")
    (team / "requirements.txt").write_text(requirements)
    ran = run(team)
    assert (ran.json["status"], "the sandbox did not start (bwrap: no room)" in ran.json["detail"]) == (
        "harness_error",
        True,
    )
    failing.unlink()
    assert run(team).json["metrics"]["iou"] == 1


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["sh", "-c", "echo 'bwrap: no room' >&2; exit 1"], "crashed"),
        (["--version"], "crashed"),
        (["true", *"x" * 10_000], "crashed"),
        (["true", "x" * 200_000], "invalid"),
    ],
)
def test_a_command_cannot_pass_its_failure_off_as_the_sandboxs(run, tmp_path, record, command, status):
    assert run(lab.submission(tmp_path / "team", "", command=command)).json["status"] == status
    assert "bubblewrap" not in lab.log(record)


def test_a_target_without_numpy_is_not_the_submissions_fault(run, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    ran = run(lab.detector(tmp_path / "team"), "--python", tmp_path / "bare/bin/python")
    assert (ran.json["status"], "bare/bin/python -m pip install numpy" in ran.json["detail"]) == ("harness_error", True)


def test_root_isolates_with_a_python_in_another_users_private_home(run, tmp_path, record):
    python, _ = environment((home := tmp_path / "home") / "venv")
    (home / "key").touch()
    os.chown(home, 12345, 12345)
    home.chmod(0o750)
    setup = f"""
        print(*[line.split()[1] for line in open("/proc/self/status") if line.startswith(("CapEff", "NoNewPrivs"))])
        print(os.listdir({str(home)!r}), socket.if_nameindex()[0][1], os.getpid(), os.access("/usr", os.W_OK))
        import ctypes, platform
        keyctl, user_keyring = {{"x86_64": 250, "aarch64": 219}}[platform.machine()], -4
        print(ctypes.CDLL(None, use_errno=True).syscall(keyctl, 0, user_keyring, 0), os.strerror(ctypes.get_errno()))
    """
    ran = run(lab.detector(tmp_path / "team", setup=setup), "--python", python, "--isolation", "bubblewrap")
    refused = "-1 Operation not permitted"
    assert (ran.json["status"], lab.log(record)) == ("ok", f"0000000000000000 1\n['venv'] lo 2 False\n{refused}\n")


# Nobody else can give a folder away, and CI, which allows no skip, may run as any user.
test_root_isolates_with_a_python_in_another_users_private_home.__test__ = os.geteuid() == 0


def test_an_editable_install_behind_an_import_hook_is_shown_without_its_project(run, tmp_path, record):
    python, packages = environment(tmp_path / "venv")
    (package := tmp_path / "project/source").mkdir(parents=True)
    (package / "__init__.py").write_text("NAME = 'found'")
    (package.parent / "notes.txt").touch()
    (info := packages / "my_nets-1.0.dist-info").mkdir()
    (info / "direct_url.json").write_text('{"dir_info": {"editable": true}, "url": "file:///project"}')
    (info / "top_level.txt").write_text("nets\n")
    (packages / "hook.pth").write_text("import hook")
    (packages / "hook.py").write_text(
        "import importlib.util, sys\nclass Hook:\n  def find_spec(name, *more):\n"
        f"    if name == 'nets': return importlib.util.spec_from_file_location(name, '{package}/__init__.py')\n"
        "sys.meta_path.append(Hook)"
    )
    setup = f"import nets; print(nets.NAME, os.listdir({str(package.parent)!r}))"
    run(lab.detector(tmp_path / "team", setup=setup), "--python", python, "--isolation", "bubblewrap")
    assert lab.log(record) == "found ['source']\n"


def test_accelerators_and_matplotlibs_settings_are_shown_and_a_camera_is_not(run, disguised, tmp_path, record):
    wanted = ["/dev/h1x-0", "/dev/host1x", "/dev/nvsciipc", "/dev/v4l2-nvdec", "/etc/matplotlibrc"]
    (settings := tmp_path / "settings").touch()
    etc = ["--tmpfs", "/etc", "--ro-bind", "/etc/ld.so.cache", "/etc/ld.so.cache", "--ro-bind", settings, wanted[-1]]
    python = disguised(*devices(*wanted[:-1], "/dev/video0"), *etc)
    setup = f"print(*filter(os.path.exists, {[*wanted, '/dev/video0']}))"
    run(lab.detector(tmp_path / "team", setup=setup), "--python", python, "--isolation", "bubblewrap")
    assert lab.log(record).split() == wanted


def test_cudas_devices_are_made_before_the_sandbox_is(run, disguised, on_path, tmp_path, record):
    on_path("nvidia-smi", "touch /dev/nvidiactl /dev/nvidia0")
    on_path("nvidia-modprobe", '[ "$*" = "-u -c=0" ] && touch /dev/nvidia-uvm')
    team = lab.detector(tmp_path / "team", setup="print(*sorted(glob.glob('/dev/nvidia*')))")
    run(team, "--python", disguised(), "--isolation", "bubblewrap")
    assert lab.log(record) == "/dev/nvidia-uvm /dev/nvidia0 /dev/nvidiactl\n"


def test_a_submission_gets_only_the_gpu_that_is_metered(disguised, tmp_path, monkeypatch):
    (fakes := tmp_path / "fakes").mkdir()
    (fakes / "pynvml.py").write_text(
        "NVMLError = OSError\nnvmlInit = nvmlShutdown = lambda: None\nnvmlDeviceGetCount = lambda: 2\n"
        "nvmlDeviceGetHandleByIndex = int\nnvmlDeviceGetUUID = ['GPU-a', 'GPU-b'].__getitem__\n"
        "nvmlDeviceGetMinorNumber = [1, 0].__getitem__\n"
        "nvmlDeviceGetPowerUsage = nvmlDeviceGetTotalEnergyConsumption = lambda gpu: 1000"
    )
    monkeypatch.setenv("PYTHONPATH", str(fakes))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    setup = "print(os.environ['CUDA_VISIBLE_DEVICES'], *glob.glob('/dev/nvidia?'), flush=True); os._exit(1)"
    python = str(disguised(*devices("/dev/nvidia0", "/dev/nvidia1")))
    checked = wattmark.check(lab.detector(tmp_path / "team", setup=setup), python=python, meter="nvml,gpu=1", idle_s=0)
    assert checked.log == "GPU-b /dev/nvidia0\n"


@pytest.mark.parametrize(("counters", "status"), [("pgfault 1\n", "out_of_memory"), ("oom_kill 3\n", "crashed")])
def test_a_kill_is_put_down_to_memory_where_the_kernel_does_not_count(run, disguised, tmp_path, counters, status):
    (vmstat := tmp_path / "vmstat").write_text(counters)
    team = lab.detector(tmp_path / "team", "os.kill(os.getpid(), signal.SIGKILL)")
    python = disguised("--ro-bind", vmstat, "/proc/vmstat")
    assert run(team, "--python", python, "--isolation", "none").json["status"] == status
