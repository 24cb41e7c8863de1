"""Opens a network in the runtime that was asked for: by default onnxruntime, on the best processor that it offers."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Sequence, Union

SETTINGS_NAME = "runtime.json"
"""Beside this file: `runtime`, `provider`, `threads` and `batch`, where the user has chosen them."""

# Best first. TensorRT must be asked for, because it takes minutes to compile a network.
PREFERRED_PROVIDERS = (
    "CUDAExecutionProvider",
    "ROCMExecutionProvider",
    "OpenVINOExecutionProvider",
    "ACLExecutionProvider",
    "CPUExecutionProvider",
)
TENSORRT, CPU = "TensorrtExecutionProvider", "CPUExecutionProvider"
# What it computes elsewhere would go unmetered.
REMOTE_PROVIDER = "AzureExecutionProvider"


def settings() -> Dict[str, Any]:
    with suppress(FileNotFoundError):
        return dict(json.loads(Path(__file__).with_name(SETTINGS_NAME).read_text()))
    return {}


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(model: Union[str, bytes], threads: Optional[int] = None, profile_to: str = "") -> Any:
    """From a file's path or content. Each call uses `threads` threads: by default, one for every usable core.

    Whatever the runtime, the result has the methods of onnxruntime's sessions. With `profile_to`, onnxruntime
    writes each node's times to a file whose name starts so.
    """
    chosen = settings()
    runtime = chosen.get("runtime", "litert" if is_tflite(model) else "onnxruntime")
    threads = chosen.get("threads") or threads or usable_cores()
    if runtime == "onnxruntime":
        return _onnxruntime(model, threads, chosen.get("provider"), profile_to)
    from .other_runtimes import LiteRT, OpenVINO

    return (LiteRT if runtime == "litert" else OpenVINO)(model, threads, chosen.get("provider", "CPU").upper())


def is_tflite(model: Union[str, bytes]) -> bool:
    return isinstance(model, str) and model.lower().endswith(".tflite")


def in_batches(find: Callable[[Sequence[Any]], List[Any]], batch: int) -> Callable[[Sequence[Any]], List[Any]]:
    """A `detect_batch` that gives `find` at most so many frames at a time."""
    return lambda frames: [answer for at in range(0, len(frames), batch) for answer in find(frames[at : at + batch])]


def best_providers(available: Sequence[str], wanted: Optional[str] = None) -> List[str]:
    """In order of preference; onnxruntime falls to the next for whatever one cannot run."""
    preferred = [provider for provider in PREFERRED_PROVIDERS if provider in available]
    if wanted is None:
        return preferred
    offered = {_short(provider): provider for provider in available if provider != REMOTE_PROVIDER}
    if _short(wanted) not in offered:
        raise ValueError(f"onnxruntime on the target has no provider {wanted}; it has {', '.join(offered)}")
    first = offered[_short(wanted)]
    return [first, *preferred] if first == TENSORRT else list(dict.fromkeys([first, CPU]))


def _short(provider: str) -> str:
    return provider.lower().replace("executionprovider", "")


def _onnxruntime(model: Union[str, bytes], threads: int, provider: Optional[str], profile_to: str) -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        advice = "this submission needs onnxruntime on the target: pip install onnxruntime"
        raise ImportError(f"{advice} ({error})") from None

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_profiling, options.profile_file_prefix = bool(profile_to), profile_to
    # Idle threads spin by default, and the meter would charge for it.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    providers = best_providers(onnxruntime.get_available_providers(), provider)
    session = onnxruntime.InferenceSession(model, options, providers=providers)
    if provider:
        # onnxruntime would go on without it, and the figures would be the CPU's.
        if providers[0] not in session.get_providers():
            raise ValueError(f"the provider {provider} is installed but could not start; the log says why")
        session.disable_fallback()
    return session
