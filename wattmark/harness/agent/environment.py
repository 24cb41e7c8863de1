"""Which environment variables reach a submission, and from where."""

import os
import re
from typing import Dict, Mapping

# These set how a library uses the processor. They come from the host, so that every target and worker has the same.
_FROM_THE_HOST = re.compile(r"(G?OMP|KMP|MALLOC)_.*|.*_(NUM|MAX|MAXIMUM)_THREADS|PYTHONHASHSEED")
# These choose the target's devices and libraries.
_DEVICES = re.compile(r"(CUDA|HIP|MKL|NVIDIA|OPENBLAS|ROCM|XILINX|XLNX)_.*|BOARD.*|LD_PRELOAD")
_PLACES = re.compile(r"LANG.*|LC_.*|LD_LIBRARY_PATH|PYTHONPATH|TZ.*")
_SECRET = re.compile(r".*(KEY|TOKEN|SECRET|PASSWORD).*", re.IGNORECASE)


def _matching(variables: Mapping[str, str], *patterns: "re.Pattern[str]") -> Dict[str, str]:
    names = (name for name in sorted(variables) if any(pattern.fullmatch(name) for pattern in patterns))
    return {name: variables[name] for name in names if not is_secret(name)}


def is_secret(name: str) -> bool:
    return bool(_SECRET.fullmatch(name))


def host_variables() -> Dict[str, str]:
    return _matching(os.environ, _FROM_THE_HOST)


class Variables:
    """The target's environment, with the host's settings in place of its own, and over both those that are `named`."""

    def __init__(self, from_host: Mapping[str, str], named: Mapping[str, str]) -> None:
        self.named = named
        own = {name: value for name, value in os.environ.items() if not _FROM_THE_HOST.fullmatch(name)}
        self.all = {**own, **from_host, **self.named}

    def shared(self) -> Dict[str, str]:
        """What enters a sandbox. The rest may hold passwords and tokens."""
        return {**_matching(self.all, _FROM_THE_HOST, _DEVICES, _PLACES), **self.named}

    def recorded(self) -> Dict[str, str]:
        return {name: value for name, value in sorted(self.shared().items()) if not is_secret(name)}


def bearing_on_speed(variables: Mapping[str, str]) -> Dict[str, str]:
    """Of a whole environment."""
    return _matching(variables, _FROM_THE_HOST, _DEVICES)


def comparable(recorded: Mapping[str, str]) -> Dict[str, str]:
    """What must be the same in two records for them to compare. Like boards have GPUs with different UUIDs."""
    return {name: re.sub(r"^GPU-\S+", "GPU", value) for name, value in recorded.items() if not _PLACES.fullmatch(name)}
