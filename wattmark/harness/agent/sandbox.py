"""Where a submission runs: inside bubblewrap, which shows it only what is listed here, or in the open."""

import glob
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

from .channel import MeterUnavailableError, SubmissionError, TargetError
from .environment import Variables
from .installations import hooked_packages, installation, own_extra_packages, within
from .keyring import filter_program
from .meters.command import program_output
from .meters.sysfs import read_attribute
from .processes import ROOT

STARTED = "wattmark-started"
"""The line that the launcher writes before it becomes the command. Whatever fails before it is not the command."""
START_LIMIT_S = 120
NOT_INSTALLED = "bubblewrap is not installed; install it with: sudo apt install bubblewrap"

_SYSTEM = """
    /bin /lib /lib32 /lib64 /sbin /sys /usr /opt/intel /opt/nvidia /opt/rocm* /opt/xilinx
    /etc/OpenCL /etc/alternatives /etc/fonts /etc/group /etc/java* /etc/ld.so.* /etc/localtime /etc/matplotlibrc
    /etc/nsswitch.conf /etc/nv_tegra_release /etc/os-release /etc/passwd /etc/python3* /etc/vart.conf /etc/vulkan
    /etc/xocl.txt
"""
_ACCELERATORS = """
    /dev/accel /dev/apex_* /dev/dma_heap /dev/dpu* /dev/dri /dev/fpga* /dev/h1x-* /dev/hailo* /dev/host1x* /dev/kfd
    /dev/mali* /dev/nvgpu /dev/nvhost* /dev/nvidia* /dev/nvmap /dev/nvsciipc /dev/tegra* /dev/udmabuf* /dev/uio*
    /dev/v4l2-nv* /dev/xlnk /dev/zocl*
"""
_MADE_ON_FIRST_USE = {"/dev/nvidiactl": ["nvidia-smi", "-L"], "/dev/nvidia-uvm": ["nvidia-modprobe", "-u", "-c=0"]}
_POWER_SENSORS = """
    /sys/class/hwmon/* /sys/class/power_supply/* /sys/devices/virtual/powercap /sys/bus/i2c/drivers/ina*/*-*
"""
_SEARCH_PATH = "/usr/local/cuda/bin:/usr/local/bin:/usr/bin:/bin"

_CONFINE = ("--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", "wattmark")
# The strictest first. Bubblewrap 0.8 and later can forbid namespaces inside the sandbox. The last way is root's alone:
# from a user namespace it cannot reach a Python in another user's private home.
_WAYS = (
    ("--unshare-all", "--unshare-user", "--disable-userns"),
    ("--unshare-all",),
    ("--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"),
)
# The value that forbids user namespaces, and one that allows them.
_NAMESPACE_SETTINGS = {
    "kernel.apparmor_restrict_unprivileged_userns": ("1", "0"),
    "kernel.unprivileged_userns_clone": ("0", "1"),
    "user.max_user_namespaces": ("0", "15000"),
}
_proven: Set[Tuple[str, ...]] = set()


class Places(NamedTuple):
    """A run's folders, either on the target or as the submission sees them."""

    submission: str
    scratch: str
    inputs: str
    agent: str
    packages: str = ""


_INSIDE = Places("/submission", "/tmp", "/inputs", "/wattmark", "/packages")


def _existing(patterns: str) -> List[str]:
    return sorted(path for pattern in patterns.split() for path in glob.glob(pattern) if os.path.exists(path))


def _kernel_controls() -> List[str]:
    """What root may write in /proc with no capability at all. A process's own entries stay writable."""
    paths = (path for path in glob.glob("/proc/[a-z]*") if not os.path.islink(path)) if os.geteuid() == 0 else ()
    return sorted(path for path in paths if os.path.isdir(path) or os.stat(path).st_mode & 0o222)


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]


class Unconfined:
    level = "none"

    def __init__(self, why: str) -> None:
        self.detail = why

    def facts(self) -> Dict[str, str]:
        return {"level": self.level, "detail": self.detail}

    def view(self, places: Places) -> Places:
        return places

    def scratch_on_target(self, scratch: str) -> str:
        """Where the files land that the submission writes to its scratch folder."""
        return scratch

    def environment(self, places: Places, python: str, variables: Variables) -> Dict[str, str]:
        return self._at_home(places, variables.all)

    def _at_home(self, places: Places, variables: Dict[str, str]) -> Dict[str, str]:
        view = self.view(places)
        passed = dict(variables, TMPDIR=view.scratch, HOME=view.scratch, PYTHONUSERBASE=site.getuserbase())
        if places.packages:
            passed["PYTHONPATH"] = ":".join(filter(None, (view.packages, variables.get("PYTHONPATH"))))
        return passed

    def launcher(self, places: Places, python: str, command: Sequence[str], started_fd: int = 1) -> List[str]:
        """The command lies inside one word, so that bubblewrap neither reads it as options nor counts its words."""
        script = f'cd "$0" && echo {STARTED} >&{started_fd} && exec {" ".join(map(shlex.quote, command))}'
        return [*self._confinement(places, python), "/bin/sh", "-c", script, self.view(places).submission]

    def attempt(self, python: str, arguments: Sequence[str], variables: Variables) -> Tuple[int, str]:
        """Run Python as a submission would be run, with empty folders. Gives its exit status and its last line."""
        with tempfile.TemporaryDirectory(prefix="wattmark-probe-") as folder:
            empty, scratch = (tempfile.mkdtemp(dir=folder) for _ in range(2))
            places = Places(empty, scratch, empty, ROOT)
            try:
                done = subprocess.run(
                    self.launcher(places, python, [python, "-B", *arguments]),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    env=self.environment(places, python, variables),
                    timeout=START_LIMIT_S,
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                return 1, getattr(error, "strerror", f"it hung for {START_LIMIT_S} s")
        _, started, said = done.stdout.decode(errors="replace").rpartition(STARTED)
        return done.returncode or int(not started), last_line(said)

    def complaint(self, python: str, variables: Variables) -> Optional[str]:
        """Why this Python does not start here; None if it does."""
        status, said = self.attempt(python, ["-S", "-c", ""], variables)
        return said or f"it exited with status {status}" if status else None

    def failure_to_start(self, output: str, python: str, variables: Variables) -> Exception:
        """The target's fault, unless the interpreter that a submission names is all that stands in the way."""
        cause = last_line(output) or "it gave no reason"
        if (
            python != sys.executable
            and self.complaint(python, variables)
            and not self.complaint(sys.executable, variables)
        ):
            return SubmissionError("invalid", "names an interpreter that is not visible in the sandbox", cause)
        return TargetError(f"the sandbox did not start ({cause}); see wattmark doctor")

    def _confinement(self, places: Places, python: str) -> List[str]:
        return []


class Bubblewrap(Unconfined):
    level = "bubblewrap"

    def __init__(
        self,
        start: Sequence[str],
        hidden: Sequence[str] = (),
        exposed: Sequence[str] = (),
        withheld: Sequence[str] = (),
    ) -> None:
        """`withheld` are accelerators that it may not use."""
        self.detail = start[0]
        self._start, self._withheld = start, withheld
        self._exposed = [path for pattern in exposed for path in glob.glob(os.path.expanduser(pattern))]
        self._hidden = [os.path.realpath(path) for path in hidden]

    def view(self, places: Places) -> Places:
        return _INSIDE

    def environment(self, places: Places, python: str, variables: Variables) -> Dict[str, str]:
        folders = (os.path.dirname(python), variables.named.get("PATH"), _SEARCH_PATH)
        return dict(self._at_home(places, variables.shared()), PATH=":".join(filter(None, folders)))

    def scratch_on_target(self, scratch: str) -> str:
        return os.path.join(scratch, "tmp")

    def _confinement(self, places: Places, python: str) -> List[str]:
        shown, links = self._shown(places, python)
        masks = self._masks(shown)
        mounts = [(path, ["--ro-bind", path, path]) for path in shown]
        mounts += [(path, ["--symlink", target, path]) for path, target in links.items()]
        mounts += [(path, ["--tmpfs", path] if folder else ["--ro-bind", os.devnull, path]) for path, folder in masks]
        devices = [path for path in _existing(_ACCELERATORS) if path not in self._withheld]
        devices += [path for path in self._exposed if within(path, "/dev")]

        # Bubblewrap 0.2 can make the root read-only only if that is a mount of its own.
        argv = [*self._started(places), "--tmpfs", "/", "--proc", "/proc", "--dev", "/dev"]
        argv += [word for path in _kernel_controls() for word in ("--ro-bind", path, path)]
        argv += [word for path in devices for word in ("--dev-bind", path, path)]
        for name, inside in (("tmp", _INSIDE.scratch), ("shm", "/dev/shm")):
            os.makedirs(os.path.join(places.scratch, name), exist_ok=True)
            argv += ["--bind", os.path.join(places.scratch, name), inside]
        for part in ("submission", "inputs", "agent", *(["packages"] if places.packages else [])):
            argv += ["--ro-bind", getattr(places, part), getattr(_INSIDE, part)]
        # Parents first, so that a mask covers part of a shown folder and an interpreter shows through a mask.
        argv += [word for _, words in sorted(mounts) for word in words]
        for path in [*(path for path, folder in masks if folder), "/dev", "/"]:
            argv += ["--remount-ro", path]
        return argv

    def _started(self, places: Places) -> Sequence[str]:
        if "--unshare-all" in self._start:
            return self._start
        program = Path(places.scratch, "seccomp")
        program.write_bytes(filter_program())
        return ["/bin/sh", "-c", 'exec "$@" 9<"$0"', str(program), *self._start, "--seccomp", "9"]

    def _shown(self, places: Places, python: str) -> Tuple[Set[str], Dict[str, str]]:
        shown, links = installation(sys.executable)
        shown.update(_existing(_SYSTEM), (path for path in self._exposed if not within(path, "/dev")))
        shown.update([path for path in own_extra_packages(shown) if not within(path, places.agent)])
        hooked = (path for path in hooked_packages() if not _under_any(os.path.realpath(path), self._hidden))
        shown.update([path for path in hooked if not _under_any(path, shown)])
        home = os.path.realpath(os.path.expanduser("~"))
        libraries = (path for path in os.environ.get("LD_LIBRARY_PATH", "").split(":") if os.path.isabs(path))
        shown.update(path for path in libraries if os.path.isdir(path) and not within(home, os.path.realpath(path)))
        if python != sys.executable:
            # This choice is the submission's, so it opens nothing that is hidden or that the submission wrote.
            closed = [*self._hidden, os.path.dirname(places.submission)]
            theirs, their_links = installation(python)
            shown.update(path for path in theirs if not _under_any(os.path.realpath(path), closed))
            links.update((path, target) for path, target in their_links.items() if not _under_any(path, closed))
        shown = {os.path.normpath(path) for path in shown}
        return shown, {path: target for path, target in links.items() if not _under_any(path, shown)}

    def _masks(self, shown: Set[str]) -> List[Tuple[str, bool]]:
        """Where something that must stay hidden lies inside a shown folder, and whether it is a folder."""
        secrets = {*self._hidden, *map(os.path.realpath, [*_existing(_POWER_SENSORS), os.path.expanduser("~")])}
        masks = {
            (os.path.join(folder, os.path.relpath(secret, real)), os.path.isdir(secret))
            for folder, real in zip(shown, map(os.path.realpath, shown))
            for secret in secrets
            if secret != real and within(secret, real) and os.path.exists(secret)
        }
        return sorted(mask for mask in masks if not _under_any(mask[0], (path for path, _ in masks - {mask})))


def _under_any(path: str, folders: Iterable[str]) -> bool:
    return any(within(path, folder) for folder in folders)


def best_sandbox(
    variables: Variables, hidden: Sequence[str] = (), exposed: Sequence[str] = (), withheld: Sequence[str] = ()
) -> Unconfined:
    """Bubblewrap if Python really starts in it here; otherwise no sandbox, with the reason as its `detail`."""
    program = shutil.which("bwrap")
    if program is None:
        return Unconfined(NOT_INSTALLED)
    _make_nvidia_devices()
    for way in _WAYS if os.geteuid() == 0 else _WAYS[:-1]:
        start = (program, *way, *_CONFINE)
        complaint = None if start in _proven else Bubblewrap(start).complaint(sys.executable, variables)
        if complaint is None:
            _proven.add(start)
            return Bubblewrap(start, hidden, exposed, withheld)
    return Unconfined(f"bubblewrap is installed but cannot make a sandbox ({complaint}); {_remedy(complaint or '')}")


def _make_nvidia_devices() -> None:
    """CUDA has a set-user-id helper make these on first use after a boot, which cannot happen inside a sandbox."""
    for device, command in _MADE_ON_FIRST_USE.items():
        if not os.path.exists(device) and shutil.which(command[0]):
            with suppress(MeterUnavailableError):  # There is no such GPU.
                program_output(command)


def _remedy(complaint: str) -> str:
    if not re.search("namespace|[ug]id map|loopback|not permitted|make / slave", complaint):
        return f"check that this user can read {sys.executable} and its packages, or name another Python with --python"
    for setting, (forbidding, allowing) in _NAMESPACE_SETTINGS.items():
        if read_attribute(Path("/proc/sys", *setting.split("."))) == forbidding:
            return f"allow user namespaces with: sudo sysctl {setting}={allowing}"
    return "allow unprivileged user namespaces, or in a container, run it with --privileged"
