"""The files that a Python interpreter needs inside the sandbox.

A manifest may name any path as its interpreter, so nothing here runs it, and only folders that really are Python
installations are shown.
"""

import glob
import os
import re
import site
import sys
from typing import Dict, Iterator, List, Set, Tuple

_INSTALLED_PARTS = ("bin", "include", "lib", "lib64", "libs", "pyvenv.cfg")
_MAX_LINKS = 20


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
