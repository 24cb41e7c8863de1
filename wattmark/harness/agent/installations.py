"""Where an interpreter and its packages lie, so that a sandbox can show those and nothing beside them."""

import glob
import importlib.util
import os
import re
import site
import sys
from contextlib import suppress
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
    homes = re.findall(r"^home\s*=\s*(/.*)", _text(os.path.join(prefix, "pyvenv.cfg")), re.M)
    return [os.path.dirname(home.strip()) for home in homes]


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
    """Packages that this interpreter finds outside its installation, through PYTHONPATH or a .pth file.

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


def hooked_packages() -> Iterator[str]:
    """Editable installs that an import hook finds, and that no folder on sys.path gives away."""
    for folder in filter(os.path.isabs, sys.path):
        for origin in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
            if re.search(r'"editable":\s*true', _text(origin)):
                info = os.path.dirname(origin)
                names = _text(os.path.join(info, "top_level.txt")).split()
                for name in names or [os.path.basename(info).partition("-")[0]]:
                    yield from _places_of(name)


def _places_of(module: str) -> List[str]:
    with suppress(Exception):  # A hook that fails here fails in a submission too, which then says so.
        spec = importlib.util.find_spec(module) if module.isidentifier() else None
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        return [path for path in places if os.path.isabs(path) and os.path.exists(path)]
    return []


def _text(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, errors="replace") as file:
            return file.read(1 << 16)
    return ""
