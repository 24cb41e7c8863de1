"""A submission's `requirements.txt`, and the organiser's wheels that it could need."""

import re
import zipfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from wattmark.core.errors import InputError, Problems, SetupError
from wattmark.core.rules import AnyPath
from wattmark.files.folders import child, file_names
from wattmark.files.text import file_sha256, read_text
from wattmark.submissions.manifest import Manifest, PackedFile

REQUIREMENTS = "requirements.txt"
MOST_REQUIREMENTS = 1000

_COMMENT_OR_HASH = re.compile(r"(^|\s)#.*|\s--hash[= ]\S+")
# Where to fetch from makes no difference, since nothing is fetched.
_INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url", "--trusted-host", "-f", "--find-links")
# The harness imports these into the submission's process before the submission's folder is searched.
_IMPORTED_FIRST = {"numpy": "numpy", "PIL": "pillow"}


def read_requirements(folder: Path, manifest: Manifest) -> tuple[str, ...]:
    """Names and versions alone: an option, a path or an address could have the installer run the team's code."""
    path, requirements = child(folder, REQUIREMENTS), []
    lines = re.sub(r"\\\r?\n", " ", read_text(path)).splitlines() if path and path.is_file() else []
    if len(lines := [words for line in lines if (words := _COMMENT_OR_HASH.sub("", line).strip())]) > MOST_REQUIREMENTS:
        raise InputError(f"{path}: is past the limit of {MOST_REQUIREMENTS:,} requirements")
    with Problems() as problems:
        for module, package in _IMPORTED_FIRST.items():
            if manifest.entry and (folder / module / "__init__.py").exists():
                problems.add(
                    f"{folder / module}: would be ignored, because the target's own copy is imported first; remove "
                    f"it, and list {package} in {REQUIREMENTS}"
                )
        for line in (line for line in lines if not line.startswith(_INDEX_OPTIONS)):
            if (requirement := _parsed(line)) is None:
                problems.add(f"{path}: {line[:200]!r} is not a package's name and version, such as numpy==1.19.5")
            else:
                requirements.append(requirement)
    return tuple(requirements)


def _parsed(line: str) -> str | None:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        requirement = Requirement(line)
    except (InvalidRequirement, RecursionError):
        return None
    names_a_file = requirement.name.lower().endswith((".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz"))
    return None if requirement.url or names_a_file else str(requirement)


class Wheels:
    """A folder of wheels. Only those that a submission could need travel with it, and count in its record's name."""

    def __init__(self, folder: AnyPath | None) -> None:
        self.by_package: dict[str, list[Path]] = {}
        for name in file_names(Path(folder), ".whl") if folder else ():
            self.by_package.setdefault(_package(name.partition("-")[0]), []).append(Path(folder or "", name))
        self._opened = cache(_open_wheel)

    def needed_by(self, requirements: Iterable[str]) -> tuple[PackedFile, ...]:
        waiting, seen, found = [_package(line) for line in requirements], set(), []
        # For a target that has no installer of its own.
        waiting += ["pip"] if waiting else []
        while waiting:
            if (package := waiting.pop()) not in seen:
                seen.add(package)
                for wheel, needs in map(self._opened, self.by_package.get(package, ())):
                    found.append(wheel)
                    waiting += needs
        return tuple(sorted(found, key=lambda wheel: wheel.name))


def _package(requirement: str) -> str:
    from packaging.utils import canonicalize_name

    return canonicalize_name(re.split(r"[^\w.-]", requirement)[0])


def _open_wheel(path: Path) -> tuple[PackedFile, list[str]]:
    """With the packages that it could need, on any system and with any extra."""
    from importlib import metadata

    try:
        with zipfile.ZipFile(path) as archive:
            (info,) = (part for part in zipfile.Path(archive).iterdir() if part.name.endswith(".dist-info"))
            needs = metadata.PathDistribution(info).requires or ()
    except (zipfile.BadZipFile, ValueError):
        raise SetupError(f"{path}: is not a wheel; download it again, or remove it") from None
    return PackedFile(path.name, path, file_sha256(path)), list(map(_package, needs))
