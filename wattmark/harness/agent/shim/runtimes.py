"""Asking the libraries that a submission has loaded where they compute, and with how many threads."""

import gc
import sys
from contextlib import suppress
from typing import Any, Dict, Iterator, List, Optional, Tuple

Use = Tuple[Optional[str], int]
"""A provider or device, and a thread count, of which 0 leaves the choice to the library."""


def _instances(kind: type) -> List[Any]:
    return [value for value in gc.get_objects() if issubclass(type(value), kind)]


def _onnxruntime(module: Any) -> Iterator[Use]:
    for session in _instances(module.InferenceSession):
        threads = 0
        with suppress(AttributeError):
            threads = session.get_session_options().intra_op_num_threads
        yield session.get_providers()[0], threads


def _openvino(module: Any) -> Iterator[Use]:
    for model in _instances(module.CompiledModel):
        devices = model.get_property("EXECUTION_DEVICES")
        for device in [devices] if isinstance(devices, str) else devices:
            yield device, model.get_property("INFERENCE_NUM_THREADS") if device == "CPU" else 0


def _torch(module: Any) -> Iterator[Use]:
    on_gpu = module.cuda.is_initialized() and module.cuda.max_memory_allocated() > 0
    yield "cuda" if on_gpu else "cpu", module.get_num_threads()


def _opencv(module: Any) -> Iterator[Use]:
    yield None, module.getNumThreads()


_LIBRARIES = {"onnxruntime": _onnxruntime, "openvino": _openvino, "torch": _torch, "cv2": _opencv}


def libraries_in_use() -> List[Dict[str, Any]]:
    found = []
    for name, uses in _LIBRARIES.items():
        with suppress(Exception):  # It is not loaded, or is of a version that cannot be asked: no reason to fail a run.
            for provider, threads in sorted(set(uses(sys.modules[name]))):
                found.append({"name": name, "provider": provider, "threads": int(threads) or None})
    return found
