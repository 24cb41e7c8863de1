"""torch checkpoints of Siamese trackers: pysot's, the SkyNet authors' and our own. None of a file's code is run."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from wattmark.core.errors import InputError, listed, missing_extra
from wattmark.models.siamese.designs import DESIGNS, Design
from wattmark.models.siamese.layers import network_of
from wattmark.models.siamese.steps import Weights

_NUMPY_NUMBERS = ("numpy.dtype", "numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar")


class _Skipped:
    """Stands in for a numpy number, such as the learning rate that a training saves beside its weights."""

    def __init__(self, *_: object) -> None:
        pass

    def __setstate__(self, _: object) -> None:
        pass


def read_checkpoint(path: Path) -> Mapping[str, Any]:
    if find_spec("torch") is None:
        raise missing_extra("torch", "reading a checkpoint")
    import torch

    try:
        with torch.serialization.safe_globals([(_Skipped, name) for name in _NUMPY_NUMBERS]):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be read as a checkpoint: {error.strerror or error}") from None
    except Exception:  # What an unpickler raises depends on the bytes that it is given.
        content = None
    if not isinstance(content, Mapping):
        raise InputError(
            f"{path}: is not a checkpoint that holds only weights, and loading anything else could run code; if "
            "the file is complete and you trust it, save it again with torch.save(model.state_dict(), FILE)"
        )
    return content


def fitting_weights(path: Path, checkpoint: Mapping[str, Any], designs: Sequence[Design]) -> tuple[Design, Weights]:
    """The one of these designs that the checkpoint is for, and its weights."""
    import torch

    stored = checkpoint.get("state_dict")
    weights = {
        # Training on several GPUs puts `module.` before every key.
        str(key).removeprefix("module."): tensor.detach().float().numpy()
        for key, tensor in (stored if isinstance(stored, Mapping) else checkpoint).items()
        if isinstance(tensor, torch.Tensor) and not str(key).endswith("num_batches_tracked")
    }
    shapes = {key: values.shape for key, values in weights.items()}
    design = max(designs, key=lambda design: len(network_of(design).shapes.items() & shapes.items()))
    if shapes != network_of(design).shapes:
        differences = _differences(shapes, network_of(design).shapes)
        raise InputError(f"{path}: does not fit {design.model} on {design.backbone}: {differences}")
    if broken := [key for key, values in weights.items() if not np.isfinite(values).all()]:
        raise InputError(f"{path}: holds NaN or infinity in {listed(broken, 3)}; its training diverged")
    return design, weights


def _differences(found: dict[str, tuple[int, ...]], wanted: dict[str, tuple[int, ...]]) -> str:
    def shown(shape: tuple[int, ...]) -> str:
        return "x".join(map(str, shape))

    faults = {
        "it lacks": [key for key in wanted if key not in found],
        "it also has": [key for key in found if key not in wanted],
        "the shapes differ in": [
            f"{key} ({shown(found[key])}, not {shown(shape)})"
            for key, shape in wanted.items()
            if found.get(key, shape) != shape
        ],
    }
    notes = [f"{fault} {listed(keys, 3)}" for fault, keys in faults.items() if keys]
    fitting = (design for design in DESIGNS if network_of(design).shapes == found)
    return "; ".join(notes + [f"it is for {design.model} with the backbone {design.backbone}" for design in fitting])
