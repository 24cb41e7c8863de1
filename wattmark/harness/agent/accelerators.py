"""The devices that a process has open, through which it could work out of a meter's sight."""

import os
import re
from contextlib import suppress
from typing import List, Set

from .processes import stat_fields

HIDDEN = "a device that it hides"

# Anything else under /dev counts, so that an accelerator need not be known to us.
_HARMLESS = "null|zero|full|u?random|tty|ptmx|console|kmsg|fuse|cpu_dma_latency|pts|shm|mqueue|hugepages"
_DEVICE = re.compile(rf"/dev/(?!(?:{_HARMLESS})(?:$|[/ ]))\S+")
_IN_THE_PROCESSOR = re.compile(r"/sys/devices/pci0000:00/0000:00:[0-9a-f.]+$")


def open_devices(pid: int, *, mapped_too: bool) -> Set[str]:
    """A device stays usable through a mapping after it is closed. Listing those is slow."""
    paths: List[str] = []
    try:
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with suppress(FileNotFoundError):
                paths.append(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
        if mapped_too:
            with open(f"/proc/{pid}/maps", errors="replace") as maps:
                paths += [line.split(None, 5)[-1] for line in maps]
    except PermissionError:
        # So it also is with a process that is ending, which has no memory left.
        return {HIDDEN} if any(map(int, stat_fields(pid)[20:21])) else set()
    except OSError:
        pass
    return {device.group() for device in map(_DEVICE.match, paths) if device}


def is_integrated(device: str) -> bool:
    """Whether it is a GPU or NPU inside an Intel processor, and so within the package that RAPL measures."""
    try:
        number = os.stat(device).st_rdev
        place = os.path.realpath(f"/sys/dev/char/{os.major(number)}:{os.minor(number)}/device")
        with open(os.path.join(place, "vendor")) as vendor:
            return bool(_IN_THE_PROCESSOR.match(place)) and vendor.read().strip() == "0x8086"
    except OSError:
        return False
