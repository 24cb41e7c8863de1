"""Runs ONNX models on noise under onnxruntime's profiler, and gives the median time of each of its kernels."""

import base64
import json
import os
import tempfile
import time
from bisect import bisect_right
from contextlib import suppress
from statistics import median
from typing import Any, Dict, List, Tuple

import numpy as np

from .runtime import CPU, open_session

WARM_UP_CALLS, LEAST_CALLS, MOST_CALLS = 2, 5, 200
# Each is a line of the profiler's file, which is read into the memory of a small board.
MOST_EVENTS = 30000
MOST_GRAPH_BYTES = 8 << 20
_KERNEL = "_kernel_time"
_ENCLOSING = ("If", "Loop", "Scan")
_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


class Profiler:
    def __init__(self, models: List[Dict[str, Any]], seconds: float) -> None:
        self._models, self._seconds = models, seconds

    def measure(self, frame: Any) -> List[Dict[str, Any]]:
        with tempfile.TemporaryDirectory() as folder:
            return [self._measure(model, os.path.join(folder, "profile")) for model in self._models]

    def _measure(self, model: Dict[str, Any], prefix: str) -> Dict[str, Any]:
        session = open_session(model["file"], profile_to=prefix)
        inputs = {found.name: _noise(found.type, model["inputs"][found.name]) for found in session.get_inputs()}
        for _ in range(WARM_UP_CALLS):
            session.run(None, inputs)
        most = min(MOST_CALLS, MOST_EVENTS // model["nodes"])
        calls = len(_timed(session, inputs, self._seconds, most))
        trace = session.end_profiling()
        unprofiled_s = median(_timed(session, inputs, self._seconds / 2, most))
        with open(trace, encoding="utf-8", errors="replace") as file:
            kernels = kernel_times(json.load(file, strict=False), calls)
        threads, providers = session.get_session_options().intra_op_num_threads, session.get_providers()
        del session
        graph = _optimised(model["file"], prefix + ".onnx") if providers == [CPU] else ""
        return {"kernels": kernels, "calls": calls, "unprofiled_s": unprofiled_s, "threads": threads, "graph": graph}


def _optimised(model: str, path: str) -> str:
    """The graph as it ran, in base 64, which tells whose work a kernel with a new name does."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = path, 3
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
    with suppress(Exception):  # The times stand without it.
        onnxruntime.InferenceSession(model, options, providers=[CPU])
        if os.path.getsize(path) <= MOST_GRAPH_BYTES:
            with open(path, "rb") as file:
                return base64.b64encode(file.read()).decode()
    return ""


def _noise(kind: str, shape: List[int]) -> Any:
    """Whole numbers wider than a pixel are masks, sizes or indices, for all of which 1 is valid."""
    element = np.dtype(_TYPES.get(kind, kind[len("tensor(") : -1]))
    if element.kind == "f" or element.name in ("int8", "uint8"):
        return np.asarray(np.random.RandomState(0).random_sample(shape) * (1 if element.kind == "f" else 127), element)
    return np.ones(shape, element)


def _timed(session: Any, inputs: Dict[str, Any], seconds: float, most: int) -> List[float]:
    times: List[float] = []
    while len(times) < LEAST_CALLS or (len(times) < most and sum(times) < seconds):
        start = time.perf_counter()
        session.run(None, inputs)
        times.append(time.perf_counter() - start)
    return times


def kernel_times(events: List[Dict[str, Any]], calls: int) -> List[Dict[str, Any]]:
    """Over the last `calls` calls. The kernels inside a loop or a branch are in its time already."""
    starts = sorted(event["ts"] for event in events if event["name"] == "model_run")[-calls:]
    kernels = [event for event in events if event["name"].endswith(_KERNEL) and event["ts"] >= starts[0]]
    microseconds: Dict[Tuple[str, str, str], List[int]] = {}
    enclosed_until = 0
    for event in sorted(kernels, key=lambda event: (event["ts"], -event["dur"])):
        if event["ts"] < enclosed_until:
            continue
        operator = event["args"]["op_name"]
        if operator in _ENCLOSING:
            enclosed_until = event["ts"] + event["dur"]
        key = (event["name"][: -len(_KERNEL)], operator, event["args"]["provider"])
        microseconds.setdefault(key, [0] * calls)[bisect_right(starts, event["ts"]) - 1] += event["dur"]
    return [
        {"name": name, "operator": operator, "provider": provider, "seconds": median(times) / 1e6}
        for (name, operator, provider), times in microseconds.items()
    ]
