"""Reading the kernel's sensor files."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Dict, List, Mapping, NamedTuple, Optional, Tuple

from ..channel import MeterUnavailableError
from .meter import Readings, SampledMeter


class Rail(NamedTuple):
    """A value in SI units: the product of these files' numbers, times the scale."""

    files: Tuple[Path, ...]
    scale: float


def sysfs_paths(pattern: str) -> List[Path]:
    """What matches under /sys, or under WATTMARK_SYSFS where that is set."""
    return sorted(Path(os.environ.get("WATTMARK_SYSFS") or "/sys").glob(pattern))


def required_attribute(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace").strip("\0 \t\r\n")
    except OSError as error:
        raise _unreadable(path, error) from None


def read_attribute(path: Path) -> Optional[str]:
    try:
        return required_attribute(path)
    except MeterUnavailableError:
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


class SysfsMeter(SampledMeter):
    sources: Mapping[str, Rail]

    def readings(self) -> Readings:
        with ExitStack() as stack:
            # The files stay open, since opening costs far more than reading.
            opened = [
                (name, [_open(path, stack) for path in rail.files], rail.scale) for name, rail in self.sources.items()
            ]
            for _ in self.ticks():
                yield {name: _product(descriptors, scale) for name, descriptors, scale in opened}


def _product(descriptors: List[int], value: float) -> Optional[float]:
    try:
        for descriptor in descriptors:
            value *= int(os.pread(descriptor, 32, 0))
    except (OSError, ValueError):
        return None
    return value


def _open(path: Path, stack: ExitStack) -> int:
    try:
        descriptor = os.open(str(path), os.O_RDONLY)
    except OSError as error:
        raise _unreadable(path, error) from None
    stack.callback(os.close, descriptor)
    return descriptor


def _unreadable(path: Path, error: OSError) -> MeterUnavailableError:
    # RAPL keeps one such file in each domain's folder; a chip keeps all its files in one.
    files = path.parent.with_name("*") / path.name if path.name == "energy_uj" else path.with_name("*")
    grant = f'sudo chgrp -h "$(id -gn)" {files} && sudo chmod g+r {files}'
    remedy = f"; give your user read access until the next boot: {grant}" if isinstance(error, PermissionError) else ""
    return MeterUnavailableError(f"cannot read {path}: {error.strerror}{remedy}")
