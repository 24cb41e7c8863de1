"""A submission's own packages: installed by pip on top of the target's, inside the sandbox, and kept by content."""

import glob
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from typing import List, Sequence

from .cache import cache_folder
from .channel import SubmissionError, TargetError
from .device import remove_tree
from .environment import Variables
from .processes import ROOT, module_command
from .sandbox import STARTED, Places, Unconfined

INSTALL_LIMIT_S = 1800
NO_INSTALLER = 99
_SPARE_PIPS = ("/usr/share/python-wheels", os.path.join(os.path.dirname(os.__file__), "ensurepip", "_bundled"))


def installed(
    requirements: List[str],
    wheels: Sequence[Sequence[str]],
    python: str,
    sandbox: Unconfined,
    variables: Variables,
) -> str:
    """The folder to search first. Each of `wheels` is a name, a SHA-256 and a path."""
    own = sorted(path for folder in sys.path[1:] for path in glob.glob(os.path.join(glob.escape(folder), "*-info")))
    deciding = (requirements, [wheel[:2] for wheel in wheels], python, sys.version, own)
    kept = os.path.join(
        os.path.dirname(cache_folder()), "packages", hashlib.sha256(ascii(deciding).encode()).hexdigest()
    )
    if os.path.isdir(kept):
        return kept
    os.makedirs(os.path.dirname(kept), mode=0o700, exist_ok=True)
    for abandoned in glob.glob(os.path.join(glob.escape(os.path.dirname(kept)), "draft-*")):
        remove_tree(abandoned)
    with tempfile.TemporaryDirectory(prefix="draft-", dir=os.path.dirname(kept)) as draft:
        shelf, scratch = os.path.join(draft, "wheels"), os.path.join(draft, "scratch")
        for folder in (shelf, scratch):
            os.mkdir(folder)
        for name, _, source in wheels:
            shutil.copyfile(source, os.path.join(shelf, name))
        _run_pip(requirements, Places(shelf, scratch, shelf, ROOT), python, sandbox, variables)
        (made,) = glob.glob(os.path.join(glob.escape(sandbox.scratch_on_target(scratch)), "env/lib/*/site-packages"))
        os.remove(os.path.join(made, "target.pth"))
        # A power cut must not leave half of it under its final name.
        os.sync()
        os.rename(made, kept)
    return kept


def _run_pip(requirements: List[str], places: Places, python: str, sandbox: Unconfined, variables: Variables) -> None:
    view = sandbox.view(places)
    command = [*module_command([python], view.agent, "packages"), view.scratch, *requirements]
    environment = sandbox.environment(places, python, variables)
    try:
        done = subprocess.run(
            sandbox.launcher(places, python, command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={name: value for name, value in environment.items() if not name.startswith("PIP_")},
            timeout=INSTALL_LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        raise SubmissionError("timeout", f"needs packages that were not installed within {INSTALL_LIMIT_S} s") from None
    _, started, said = done.stdout.decode(errors="replace").strip().rpartition(STARTED)
    if not started:
        raise sandbox.failure_to_start(said, python, variables)
    if done.returncode == NO_INSTALLER:
        raise TargetError(f"{python} has no pip to install packages with; put a wheel of pip among the wheels")
    if "No space left on device" in said:
        raise TargetError("there is no space left to install packages")
    if done.returncode:
        raise SubmissionError(
            "invalid", "needs packages that neither the target nor the wheels have", said.strip()[-1000:]
        )


def main() -> None:
    """In the folder of wheels. From a virtual environment, pip sees the target's packages and leaves them alone."""
    import importlib.util
    import venv

    folder = os.path.join(sys.argv[1], "env")
    spares = [path for place in (os.getcwd(), *_SPARE_PIPS) for path in glob.glob(os.path.join(place, "pip-*.whl"))]
    if not spares and not importlib.util.find_spec("pip"):
        sys.exit(NO_INSTALLER)
    venv.create(folder, symlinks=True)
    (packages,) = glob.glob(os.path.join(glob.escape(folder), "lib/*/site-packages"))
    with open(os.path.join(packages, "target.pth"), "w") as listing:
        listing.write("\n".join(sys.path[1:] + spares))
    python = os.path.join(folder, "bin", "python")
    offline = ["--no-index", "--find-links", os.getcwd(), "--only-binary", ":all:", "--disable-pip-version-check"]
    arguments = [python, "-B", "-m", "pip", "install", "--quiet", "--no-cache-dir", *offline, *sys.argv[2:]]
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    os.execve(python, arguments, dict(variables, PIP_CONFIG_FILE=os.devnull))
