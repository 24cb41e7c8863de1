"""What the target is, and what it has installed."""

import os
import platform
import re
import subprocess
import sys
from typing import Any, Dict, List, Optional

_RUNTIMES = (
    ("numpy", "numpy", "every Python submission needs it"),
    ("Pillow", "PIL", "every Python submission needs it, and so does the decoder"),
    ("onnxruntime", "onnxruntime", "the reference networks need it"),
    ("OpenCV", "cv2", "some reference trackers and hog need it"),
    ("torch", "torch", "only submissions built on it need it"),
    ("torchvision", "torchvision", "only submissions built on it need it"),
    ("TensorRT", "tensorrt", "only submissions built on it need it"),
    ("PYNQ", "pynq", "only FPGA submissions need it"),
)


def _first(path: str, pattern: str) -> Optional[str]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            match = re.search(pattern, file.read(), re.MULTILINE)
    except OSError:
        return None
    return match.group(1).strip() if match else None


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def kernel_memory_kills() -> int:
    return int(_first("/proc/vmstat", r"^oom_kill (\d+)") or 0)


def machine_facts() -> Dict[str, Any]:
    distribution = _first("/etc/os-release", r'^PRETTY_NAME="?([^"\n]*)') or "Linux"
    return {
        "hostname": platform.node(),
        "system": f"{distribution}, kernel {platform.release()}",
        "architecture": platform.machine(),
        "cpu": _first("/proc/cpuinfo", r"^model name\s*:(.*)"),
        "cores": len(os.sched_getaffinity(0)),
        "memory_bytes": memory_bytes(),
        "board": _first("/proc/device-tree/model", r"([^\0]+)"),
        "python": platform.python_version(),
    }


def survey_runtimes() -> List[Dict[str, Any]]:
    """Each is imported in a process of its own: a broken install often crashes where a missing one only raises."""
    found = []
    for name, module, purpose in _RUNTIMES:
        script = f"import {module} as m; print(getattr(m, '__version__', 'installed'))"
        result = subprocess.run(
            [sys.executable, "-c", script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        last_line = result.stdout.decode(errors="replace").strip().rpartition("\n")[2]
        if result.returncode:
            cause = "not installed" if last_line.endswith(f"named {module!r}") else last_line
            last_line = f"{cause}; {purpose}"
        found.append({"name": name, "available": result.returncode == 0, "detail": last_line})
    return found
