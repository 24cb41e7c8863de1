"""Where a submission runs: inside bubblewrap, which shows it only what is listed here, or in the open."""

import glob
import os
import re
import shutil
import site
import subprocess
import sys
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Sequence, Set, Tuple

from .environment import Variables

_SYSTEM = """
    /bin /lib /lib32 /lib64 /sbin /sys /usr /opt/intel /opt/nvidia /opt/rocm* /opt/xilinx
    /etc/OpenCL /etc/alternatives /etc/fonts /etc/group /etc/java* /etc/ld.so.* /etc/localtime /etc/nsswitch.conf
    /etc/nv_tegra_release /etc/os-release /etc/passwd /etc/python3* /etc/vart.conf /etc/vulkan /etc/xocl.txt
"""
_ACCELERATORS = """
    /dev/accel /dev/apex_* /dev/dma_heap /dev/dpu* /dev/dri /dev/fpga* /dev/hailo* /dev/host1x-fence /dev/kfd
    /dev/mali* /dev/nvgpu /dev/nvhost* /dev/nvidia* /dev/nvmap /dev/tegra* /dev/udmabuf* /dev/uio* /dev/xlnk /dev/zocl*
"""
_POWER_SENSORS = """
    /sys/class/hwmon/* /sys/class/power_supply/* /sys/devices/virtual/powercap /sys/bus/i2c/drivers/ina*/*-*
"""
_SEARCH_PATH = "/usr/local/cuda/bin:/usr/local/bin:/usr/bin:/bin"

_CONFINE = ["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", "wattmark"]
# Bubblewrap 0.8 and later can also forbid namespaces inside the sandbox.
_NO_NESTING = ["--unshare-user", "--disable-userns"]

_INSTALLED_PARTS = ("bin", "include", "lib", "lib64", "libs", "pyvenv.cfg")
_MAX_LINKS = 20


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


def _last_line(argv: List[str]) -> Optional[str]:
    """What a command said as it failed; None if it succeeded."""
    result = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return result.stdout.decode(errors="replace").strip().rpartition("\n")[2] if result.returncode else None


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

    def launcher(self, places: Places, python: str) -> List[str]:
        """The words that go before a command."""
        return ["sh", "-c", 'cd "$0" && exec "$@"', places.submission]


class Bubblewrap(Unconfined):
    level = "bubblewrap"

    def __init__(self, start: List[str], hidden: Sequence[str], exposed: Sequence[str]) -> None:
        self.detail = start[0]
        self._start, self._exposed = (
            start,
            [path for pattern in exposed for path in glob.glob(os.path.expanduser(pattern))],
        )
        self._hidden = [os.path.realpath(path) for path in hidden]

    def view(self, places: Places) -> Places:
        return _INSIDE

    def environment(self, places: Places, python: str, variables: Variables) -> Dict[str, str]:
        folders = (os.path.dirname(python), variables.named.get("PATH"), _SEARCH_PATH)
        return dict(self._at_home(places, variables.shared()), PATH=":".join(filter(None, folders)))

    def scratch_on_target(self, scratch: str) -> str:
        return os.path.join(scratch, "tmp")

    def launcher(self, places: Places, python: str) -> List[str]:
        shown, links = self._shown(places, python)
        masks = self._masks(shown)
        mounts = [(path, ["--ro-bind", path, path]) for path in shown]
        mounts += [(path, ["--symlink", target, path]) for path, target in links.items()]
        mounts += [(path, ["--tmpfs", path] if folder else ["--ro-bind", os.devnull, path]) for path, folder in masks]
        devices = _existing(_ACCELERATORS) + [path for path in self._exposed if within(path, "/dev")]

        argv = [*self._start, "--proc", "/proc", "--dev", "/dev"]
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
        return [*argv, "--chdir", _INSIDE.submission, "--"]

    def _shown(self, places: Places, python: str) -> Tuple[Set[str], Dict[str, str]]:
        shown, links = installation(sys.executable)
        shown.update(_existing(_SYSTEM), (path for path in self._exposed if not within(path, "/dev")))
        shown.update([path for path in own_extra_packages(shown) if not within(path, places.agent)])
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


def best_sandbox(hidden: Sequence[str] = (), exposed: Sequence[str] = ()) -> Unconfined:
    """Bubblewrap if it really works here; otherwise no sandbox, with the reason as its `detail`."""
    program = shutil.which("bwrap")
    if program is None:
        return Unconfined("bubblewrap is not installed; install it with: sudo apt install bubblewrap")
    for extra in (_NO_NESTING, []):
        start = [program, *_CONFINE, *extra]
        complaint = _last_line([*start, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"])
        if complaint is None:
            return Bubblewrap(start, hidden, exposed)
    return Unconfined(
        f"bubblewrap is installed but cannot make a sandbox ({complaint}); allow unprivileged user namespaces, "
        "or in a container, run it with --privileged"
    )


def within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def _is_installation(prefix: str) -> bool:
    standard_library = glob.glob(os.path.join(glob.escape(prefix), "lib*", "python3*", "os.py"))
    return bool(standard_library) or os.path.isfile(os.path.join(prefix, "pyvenv.cfg"))


def _parts(prefix: str) -> Iterator[str]:
    for name in _INSTALLED_PARTS:
        part = os.path.join(prefix, name)
        if os.path.exists(part) and within(os.path.realpath(part), os.path.realpath(prefix)):
            yield part


def _venv_home(prefix: str) -> List[str]:
    path = os.path.join(prefix, "pyvenv.cfg")
    if not os.path.isfile(path):
        return []
    with open(path, errors="replace") as file:
        return [os.path.dirname(home.strip()) for home in re.findall(r"^home\s*=\s*(/.*)", file.read(1 << 16), re.M)]


def installation(executable: str) -> Tuple[Set[str], Dict[str, str]]:
    """The paths to show for an interpreter, and the links on the way to it that lie outside them."""
    hops = [os.path.abspath(executable)]
    while os.path.islink(hops[-1]) and len(hops) < _MAX_LINKS:
        hops.append(os.path.normpath(os.path.join(os.path.dirname(hops[-1]), os.readlink(hops[-1]))))
    prefixes = {os.path.dirname(os.path.dirname(hop)) for hop in [*hops, os.path.realpath(executable)]}
    prefixes.update(home for prefix in list(prefixes) for home in _venv_home(prefix))
    shown = {part for prefix in prefixes if _is_installation(prefix) for part in _parts(os.path.normpath(prefix))}
    links = {hop: target for hop, target in zip(hops, hops[1:]) if not any(within(hop, part) for part in shown)}
    user_packages = glob.glob(os.path.join(glob.escape(site.getuserbase()), "lib", "python3*", "site-packages"))
    return shown.union(user_packages), links


def own_extra_packages(shown: Set[str]) -> Iterator[str]:
    """Packages that this interpreter finds outside its installation, through PYTHONPATH or an editable install.

    Such a folder is often a whole project, data and records included, so only what can be imported is shown.
    """
    for folder in sys.path:
        if not os.path.isabs(folder) or any(within(folder, part) for part in shown):
            continue
        if os.path.isfile(folder):
            yield folder
        elif os.path.basename(folder) in ("site-packages", "dist-packages"):
            yield from glob.glob(glob.escape(folder))
        else:
            for pattern in ("*.py", "*.so", "*.libs", "*-info"):
                yield from glob.glob(os.path.join(glob.escape(folder), pattern))
            yield from map(os.path.dirname, glob.glob(os.path.join(glob.escape(folder), "*", "__init__.py")))
