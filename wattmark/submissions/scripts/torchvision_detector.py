"""Runs one of torchvision's detection models with a checkpoint that a manifest names. Nothing is downloaded."""

import argparse
import inspect
import pickle
from typing import Any, Dict, List, Optional, Sequence
from unittest import mock

import numpy as np

from .needs import need

torch = need("torch", "torch")
torchvision = need("torchvision", "torchvision")

WRAPPER_KEYS = ("model", "state_dict", "model_state_dict")
FULL_TAIL_CHANNELS = 960
# torchvision's COCO weights for these need a batch-norm epsilon of 0, which no checkpoint stores.
TRAINED_WITHOUT_EPS, COCO_LABELS = ("fasterrcnn_resnet50_fpn", "retinanet_resnet50_fpn"), 90


class TorchvisionDetector:
    def __init__(
        self,
        architecture: str,
        checkpoint: str,
        classes: Sequence[str],
        input_size: Optional[Sequence[int]] = None,
        score_threshold: Optional[float] = None,
        nms_iou: Optional[float] = None,
        batch_norm_eps: Optional[float] = None,
        threads: Optional[int] = None,
    ) -> None:
        if threads:
            torch.set_num_threads(threads)
        weights = read_checkpoint(checkpoint)
        model = _untrained(architecture, len(classes) + 1, weights)
        try:
            model.load_state_dict(weights)
        except RuntimeError as error:
            raise ValueError(
                f"{checkpoint} does not fit {architecture} with {len(classes)} classes and the background; "
                f"correct torchvision or classes in submission.toml: {' '.join(str(error).split())[:500]}"
            ) from None

        frozen = not any(name.endswith("num_batches_tracked") for name in weights)
        if batch_norm_eps is None and frozen and architecture in TRAINED_WITHOUT_EPS and len(classes) == COCO_LABELS:
            batch_norm_eps = 0.0
        for layer in model.modules() if batch_norm_eps is not None else ():
            if isinstance(layer, torch.nn.BatchNorm2d):
                # torch refuses 0, and a float32 variance does not feel this.
                layer.eps = max(batch_norm_eps or 0.0, 1e-37)

        if input_size and model.transform.fixed_size:
            model.transform.fixed_size = tuple(input_size)
        elif input_size:
            model.transform.min_size, model.transform.max_size = (min(input_size),), max(input_size)
        head = getattr(model, "roi_heads", model)
        if score_threshold is not None:
            head.score_thresh = score_threshold
        if nms_iou is not None:
            head.nms_thresh = nms_iou
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = model.to(self._device).eval()
        self._names = dict(enumerate(classes, start=1))

    def detect(self, image: Any) -> List[Dict[str, Any]]:
        with torch.no_grad():
            (found,) = self._model([torch.tensor(image, device=self._device).permute(2, 0, 1).float() / 255])
        return [
            {"xyxy": xyxy, "score": score, "label": self._names[label]}
            for xyxy, score, label in zip(*(found[key].tolist() for key in ("boxes", "scores", "labels")))
            if label in self._names
        ]


def read_checkpoint(path: str) -> Dict[str, Any]:
    """Tensors by name. A checkpoint is never allowed to run code."""
    if path.lower().endswith(".npz"):
        content = {name: torch.from_numpy(values) for name, values in np.load(path, allow_pickle=False).items()}
    elif "weights_only" not in inspect.signature(torch.load).parameters:
        raise ValueError(
            f"torch {torch.__version__} cannot load {path} as weights only; save the tensors with numpy.savez "
            "and name the .npz file as the checkpoint"
        )
    else:
        if hasattr(torch.serialization, "add_safe_globals"):
            # torchvision's training script saves its command line beside the weights.
            torch.serialization.add_safe_globals([argparse.Namespace])
        try:
            content = torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError:
            raise ValueError(f"{path} is not weights only; save it with torch.save(model.state_dict(), ...)") from None
    weights = next((content[key] for key in WRAPPER_KEYS if key in content), content)
    # Lightning, torch.compile and training on several GPUs each put something before every name.
    prefix = next((name.partition("backbone.")[0] for name in weights if "backbone." in name), "")
    return {name[len(prefix) :]: weights[name] for name in weights if name.startswith(prefix)}


def _untrained(architecture: str, class_count: int, weights: Dict[str, Any]) -> Any:
    detection = torchvision.models.detection
    if not hasattr(detection, architecture):
        raise ImportError(f"torchvision {torchvision.__version__} lacks {architecture}: pip install -U torchvision")
    build = getattr(detection, architecture)
    takes_weights = "weights_backbone" in inspect.signature(build).parameters
    settings = {"num_classes": class_count, "weights_backbone" if takes_weights else "pretrained_backbone": None}
    if not architecture.startswith("ssdlite"):
        return build(**settings)

    # SSDlite halves its last layers unless it downloads a backbone, and checkpoints of both kinds are common.
    full_tail = any(FULL_TAIL_CHANNELS in np.shape(tensor) for tensor in weights.values())
    configure = torchvision.models.mobilenetv3._mobilenet_v3_conf
    with mock.patch.object(
        torchvision.models.mobilenetv3,
        "_mobilenet_v3_conf",
        lambda name, **options: configure(name, **dict(options, reduced_tail=not full_tail)),
    ):
        return build(**settings)
