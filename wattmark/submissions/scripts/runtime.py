"""Opens an ONNX model on the best processor that the target's onnxruntime offers."""

import os
from typing import Any, List, Optional, Sequence, Union

try:
    import onnxruntime
except ImportError as error:
    raise ImportError(f"this submission needs onnxruntime on the target: pip install onnxruntime ({error})") from None

# Best first. Only providers that compute on this machine belong here: a remote one's energy would go unmetered.
# TensorRT is left out because it compiles again for each new batch size, which would happen on the clock.
LOCAL_PROVIDERS = (
    "CUDAExecutionProvider",
    "ROCMExecutionProvider",
    "OpenVINOExecutionProvider",
    "ACLExecutionProvider",
    "CPUExecutionProvider",
)


def best_providers(available: Sequence[str]) -> List[str]:
    """In order of preference; onnxruntime falls to the next for whatever one cannot run."""
    return [provider for provider in LOCAL_PROVIDERS if provider in available]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(model: Union[str, bytes], threads: Optional[int] = None) -> Any:
    """From a file's path or content. Each call uses `threads` threads: by default, one for every usable core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or usable_cores()
    # Idle threads spin by default, and the meter would charge for it.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    providers = best_providers(onnxruntime.get_available_providers())
    return onnxruntime.InferenceSession(model, options, providers=providers)
