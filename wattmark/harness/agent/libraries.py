"""Which libraries a submission can import on the target, and for each other one the cause and the remedy."""

import signal
import sys
from typing import Any, Dict, List, NamedTuple, Tuple

from .channel import TargetError
from .environment import Variables
from .sandbox import Unconfined


class _Library(NamedTuple):
    name: str
    module: str
    purpose: str
    package: str = ""
    """Its name for pip. The others come from the board's maker."""


_FOR_THE_SHIM = (
    _Library("numpy", "numpy", "every Python submission needs it", "numpy"),
    _Library("Pillow", "PIL.Image", "every Python submission needs it, and so does the decoder", "pillow"),
)
_LIBRARIES = (
    *_FOR_THE_SHIM,
    _Library("onnxruntime", "onnxruntime", "the reference networks need it", "onnxruntime"),
    _Library("OpenCV", "cv2", "some reference trackers and hog need it", "opencv-contrib-python-headless"),
    _Library("OpenVINO", "openvino", "only the runtime openvino needs it", "openvino"),
    _Library("LiteRT", "ai_edge_litert", "the runtime litert needs it, or tflite-runtime", "ai-edge-litert"),
    _Library("torch", "torch", "only submissions built on it need it"),
    _Library("torchvision", "torchvision", "only submissions built on it need it"),
    _Library("TensorRT", "tensorrt", "only submissions built on it need it"),
    _Library("PYNQ", "pynq", "only FPGA submissions need it"),
)
# Importing OpenVINO would otherwise report to its makers.
_IMPORT = """import sys; sys.modules["openvino_telemetry"] = None
print(getattr(__import__({!r}), '__version__', 'installed'))"""
_WRONG_PROCESSOR = (
    ", an instruction that this processor lacks; "
    "on a Jetson try --env OPENBLAS_CORETYPE=ARMV8, or else install a build for this processor"
)


def survey_libraries(sandbox: Unconfined, variables: Variables) -> List[Dict[str, Any]]:
    """Each one's `name`, whether it is `available`, and a `detail`: its version, or what is wrong."""
    rows = ((library.name, *_examine(library, sandbox, variables)) for library in _LIBRARIES)
    return [{"name": name, "available": available, "detail": detail} for name, available, detail in rows]


def require_shim_libraries(sandbox: Unconfined, variables: Variables) -> None:
    """Before a failure to load is laid on a submission."""
    for library in _FOR_THE_SHIM:
        if sandbox.attempt(sys.executable, ["-c", _IMPORT.format(library.module)], variables)[0]:
            raise TargetError(f"{library.name}: {_examine(library, sandbox, variables)[1]}")


def _examine(library: _Library, sandbox: Unconfined, variables: Variables) -> Tuple[bool, str]:
    """In a process of its own: a broken install often crashes where a missing one only raises."""
    arguments = ["-c", _IMPORT.format(library.module)]
    status, said = sandbox.attempt(sys.executable, arguments, variables)
    if status and sandbox.level != "none":
        inside, (status, said) = said, Unconfined("").attempt(sys.executable, arguments, variables)
        if not status:
            return True, f"{said}, but not in the sandbox ({inside}); make its files visible with --expose PATH"
    if not status:
        return True, said
    if status < 0:
        advice = _WRONG_PROCESSOR if -status == signal.SIGILL else "; install it again"
        return False, f"importing it dies of {signal.Signals(-status).name}{advice}"
    if not said.endswith(f"named {library.module.partition('.')[0]!r}"):
        return False, f"{said}; {library.purpose}"
    remedy = f": {sys.executable} -m pip install {library.package}" if library.package else ""
    return False, f"not installed; {library.purpose}{remedy}"
