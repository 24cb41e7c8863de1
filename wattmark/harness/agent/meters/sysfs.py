"""Reading the kernel's sensor files."""

import os
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Dict, Iterator, List, Mapping, NamedTuple, Optional, Tuple

from .meter import MeterUnavailableError
from .sampling import Reading, Readings, SampledMeter


class Rail(NamedTuple):
    """A value in SI units: the product of these files' numbers, times the scale."""

    files: Tuple[Path, ...]
    scale: float


def sysfs_paths(pattern: str) -> List[Path]:
    """What matches under /sys, or under WATTMARK_SYSFS where that is set."""
    return sorted(Path(os.environ.get("WATTMARK_SYSFS") or "/sys").glob(pattern))


def read_attribute(path: Path) -> Optional[str]:
    try:
        return path.read_bytes().decode(errors="replace").strip("\0 \t\r\n")
    except OSError:
        return None


def read_number(path: Path) -> Optional[int]:
    try:
        return int(read_attribute(path) or "")
    except ValueError:
        return None


def hwmon_chips(*name_prefixes: str) -> Dict[Path, str]:
    """The hwmon folders whose chip's name starts so, with that name. Their numbers change between boots."""
    names = {path.parent: read_attribute(path) or "" for path in sysfs_paths("class/hwmon/*/name")}
    return {folder: name for folder, name in names.items() if name.startswith(name_prefixes)}


def microwatts(path: Path) -> Rail:
    return Rail((path,), 1e-6)


class OpenRails:
    """Rails whose files stay open, since opening costs far more than reading."""

    def __init__(self, rails: Mapping[str, Rail], stack: ExitStack) -> None:
        self._rails = [(name, [_open(path, stack) for path in rail.files], rail.scale) for name, rail in rails.items()]

    def read(self) -> Reading:
        reading: Reading = {}
        for name, descriptors, value in self._rails:
            try:
                for descriptor in descriptors:
                    value *= int(os.pread(descriptor, 32, 0))
                reading[name] = value
            except (OSError, ValueError):
                reading[name] = None
        return reading


@contextmanager
def open_rails(rails: Mapping[str, Rail]) -> Iterator[OpenRails]:
    with ExitStack() as stack:
        yield OpenRails(rails, stack)


def _open(path: Path, stack: ExitStack) -> int:
    try:
        descriptor = os.open(str(path), os.O_RDONLY)
    except OSError as error:
        remedy = "; give your user read access to it" if isinstance(error, PermissionError) else ""
        raise MeterUnavailableError(f"cannot read {path}: {error.strerror}{remedy}") from None
    stack.callback(os.close, descriptor)
    return descriptor


class SysfsMeter(SampledMeter):
    sources: Mapping[str, Rail]

    def readings(self) -> Readings:
        with open_rails(self.sources) as rails:
            for _ in self.ticks():
                yield rails.read()
