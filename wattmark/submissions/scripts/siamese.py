"""SiamRPN++ and SiamMask: look for the first frame's target in a crop around its last place."""

import math
import os
import zlib
from typing import Any, Dict, List, Optional, Sequence

import numpy as np
from PIL import Image, ImageStat

from .resizing import resized_in_fixed_point
from .runtime import open_session

STRIDE, SMALLEST_PX = 8, 10
MASK_MARGIN = 32
"""The first cell's mask starts this far outside the search crop."""
# For each of the backbone's maps that Refine cuts from: its cells in one of the grid's, and the window's side.
REFINE_WINDOWS = ((1, 15), (2, 31), (4, 61))


class SiameseTracker:
    """`origin` names the code whose order of colours and whose rounding the weights were trained with."""

    def __init__(
        self,
        template: str,
        search: str,
        origin: str,
        anchors_wh: Sequence[Sequence[float]],
        change_penalty: float,
        window_weight: float,
        size_rate: float,
        refine: Optional[str] = None,
        masks: Optional[str] = None,
    ) -> None:
        self._template, self._search = open_session(template), open_session(search)
        self._refine = open_session(refine) if refine else None
        if masks and not os.access(masks, os.W_OK):
            raise OSError(f"masks: {masks} cannot be written; make that folder, and run with --isolation none")
        self._origin, self._masks = origin, masks
        self._change_penalty, self._window_weight, self._size_rate = change_penalty, window_weight, size_rate
        self._template_side = self._template.get_inputs()[0].shape[-1]
        self._search_side = self._search.get_inputs()[0].shape[-1]
        self._grid_side = side = self._search.get_outputs()[0].shape[-1]
        anchor, row, column = np.indices((len(anchors_wh), side, side)).reshape(3, -1)
        self._anchors_xy = STRIDE * (np.array([column, row]) - side // 2)
        self._anchors_wh = np.array(anchors_wh, float)[anchor].T
        self._window = np.hanning(side)[row] * np.hanning(side)[column]

    def init(self, image: Any, box: Sequence[float]) -> None:
        corner, size = np.reshape(box, (2, 2)).astype(float)
        self._size = np.maximum(size, 1)
        self._centre = corner + (size - (self._origin == "pysot")) / 2
        self._fill = tuple(int(level) for level in ImageStat.Stat(image).mean)
        crop = self._crop(image, _with_context(self._size), self._template_side)
        self._kernels = _run(self._template, {"image": crop})
        # A tracker is not told the sequence's name, so the first box and a hash of the template stand for it.
        self._sequence = "{:.0f}_{:.0f}_{:.0f}_{:.0f}-{:08x}".format(*corner, *size, zlib.crc32(crop.tobytes()))
        self._frame = 1

    def update(self, image: Any) -> List[float]:
        zoom = self._template_side / _with_context(self._size)
        crop = self._crop(image, self._search_side / zoom, self._search_side)
        answers = _run(self._search, dict(self._kernels, image=crop))
        background, target = answers["cls"].reshape(2, -1)
        moves, growths = answers["loc"].reshape(2, 2, -1)
        sizes = self._anchors_wh * np.exp(np.clip(growths, -20, 20))

        growth = _with_context(sizes) / self._template_side
        stretch = self._size[0] / self._size[1] * sizes[1] / sizes[0]
        change = np.maximum(growth, 1 / growth) * np.maximum(stretch, 1 / stretch)
        confidence = np.exp(self._change_penalty * (1 - change)) * _logistic(target - background)
        best = int(np.argmax((1 - self._window_weight) * confidence + self._window_weight * self._window))

        self._frame += 1
        if "mask" in answers:
            self._draw_mask(answers, best, zoom, image.size)
        centre = self._centre + (self._anchors_xy[:, best] + moves[:, best] * self._anchors_wh[:, best]) / zoom
        size = self._size + self._size_rate * confidence[best] * (sizes[:, best] / zoom - self._size)
        self._centre, self._size = np.clip(centre, 0, image.size), np.maximum(np.minimum(size, image.size), SMALLEST_PX)
        return [*(self._centre - self._size / 2), *self._size]

    def _crop(self, image: Any, extent: float, side: int) -> Any:
        """The square of this extent around the target, resized, as a batch of one."""
        if self._origin == "wattmark":
            # Small crops need smoothing, and a place that is not rounded.
            start = self._centre - extent / 2
            corner = np.floor(start)
            square = self._square(image, corner, math.ceil(extent) + 1)
            crop = square.resize((side, side), Image.BILINEAR, (*(start - corner), *(start - corner + extent)))  # type: ignore[attr-defined]
            return np.asarray(crop).transpose(2, 0, 1)[None].astype(np.float32, order="C")
        whole = int(np.rint(extent))
        start = self._centre - (whole + 1) / 2
        square = self._square(image, np.floor(start + 0.5) if self._origin == "pysot" else np.rint(start), whole)
        planes = resized_in_fixed_point(np.asarray(square), side, side)
        return (planes[::-1] if self._origin == "pysot" else planes)[None].astype(np.float32, order="C")

    def _square(self, image: Any, corner: Any, side: int) -> Any:
        square = Image.new("RGB", (side, side), self._fill)
        square.paste(image, (-int(corner[0]), -int(corner[1])))
        return square

    def _draw_mask(self, answers: Dict[str, Any], best: int, zoom: float, frame_wh: Any) -> None:
        """Leaves in `self.mask` an image of the frame's size, which is 255 on the target and 0 elsewhere."""
        row, column = divmod(best % self._grid_side**2, self._grid_side)
        if self._refine:
            logits, threshold = self._refined(answers, row, column), 0.15
        else:
            logits, threshold = answers["mask"][0, :, row, column], 0.35
        shares = Image.fromarray(_logistic(logits).reshape(int(math.sqrt(logits.size)), -1))
        start = self._centre + (STRIDE * np.array([column, row]) - MASK_MARGIN - self._search_side / 2) / zoom
        corner, extent = np.floor(start).astype(int), self._template_side / zoom
        side = math.ceil(extent) + 1
        region = (np.array([corner, corner + side]) - start) * shares.width / extent
        pasted = shares.transform((side, side), Image.EXTENT, region.ravel().tolist(), Image.BILINEAR)  # type: ignore[attr-defined]
        self.mask = Image.new("L", frame_wh)
        self.mask.paste(Image.fromarray((np.asarray(pasted) > threshold) * np.uint8(255)), tuple(corner.tolist()))
        if self._masks:
            folder = os.path.join(self._masks, self._sequence)
            os.makedirs(folder, exist_ok=True)
            self.mask.save(os.path.join(folder, f"{self._frame:08d}.png"))

    def _refined(self, answers: Dict[str, Any], row: int, column: int) -> Any:
        cut = {"match": answers["match"][:, :, row : row + 1, column : column + 1]}
        for number, (cells, side) in enumerate(REFINE_WINDOWS):
            padded = np.pad(answers[f"skip{number}"], [(0, 0)] * 2 + [(4 * cells, 4 * cells)] * 2, "constant")
            cut[f"skip{number}"] = padded[:, :, cells * row :, cells * column :][:, :, :side, :side]
        return _run(self._refine, cut)["refined"]


def _run(session: Any, inputs: Dict[str, Any]) -> Dict[str, Any]:
    return {output.name: values for output, values in zip(session.get_outputs(), session.run(None, inputs))}


def _logistic(logits: Any) -> Any:
    return (1 + np.tanh(logits / 2)) / 2


def _with_context(size: Any) -> Any:
    """The side of a square as large as the box with its margin."""
    margin = (size[0] + size[1]) / 2
    return np.sqrt((size[0] + margin) * (size[1] + margin))
