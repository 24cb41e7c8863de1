"""The YOLO loss, for any number of objects and classes an image. It never makes the host wait for a GPU."""

import torch
from torch import Tensor

from wattmark.models.skynet import BOX_CHANNELS
from wattmark.models.training.examples import IGNORED

OBJECT_WEIGHT, CLASS_WEIGHT = 5, 0.5
IGNORED_ABOVE_IOU = 0.6
_LEAST_CELLS = 1e-3


def yolo_loss(output: Tensor, boxes: Tensor, anchors_wh: Tensor, contrast: float = 0) -> Tensor:
    """The mean over a batch. `boxes` is images x objects x 5: centre and size as shares of the frame, and class.

    An image with fewer objects is filled up with ignored boxes of no size. `contrast` weighs a further term, which
    asks that an object's cell be the most confident of its image. Without it a small network is slow to start learning.
    """
    batch, _, rows, columns = output.shape
    cells = output.reshape(batch, len(anchors_wh), -1, rows, columns).permute(0, 1, 3, 4, 2)
    x, y = (torch.arange(count, device=output.device) for count in (columns, rows))
    corners = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)
    grid = corners[-1, -1] + 1
    true_centre, true_size = boxes[..., :2] * grid, (boxes[..., 2:4] * grid).clamp(min=_LEAST_CELLS)
    counted = (boxes[..., 4] != IGNORED).to(output)

    # An object is the job of the cell that holds its centre, and of the anchor that is nearest to it in shape.
    true_cell = true_centre.floor().clamp(min=0).minimum(grid - 1)
    origin = output.new_zeros(2)
    anchor = _iou(origin, anchors_wh, origin, true_size[..., None, :]).argmax(dim=-1)
    column, row = true_cell.long().unbind(dim=-1)
    place = (anchor * rows + row) * columns + column
    chosen = cells.flatten(1, 3).take_along_dim(place[..., None], dim=1)
    misplaced = chosen[..., :2].sigmoid() - (true_centre - true_cell)
    missized = chosen[..., 2:4] - (true_size / anchors_wh[anchor]).log()
    of_objects = (misplaced.square() + missized.square()).sum(dim=-1)
    if chosen.shape[-1] > BOX_CHANNELS:
        labels = boxes[..., 4].long().clamp(min=0)
        likelihood = chosen[..., BOX_CHANNELS:].log_softmax(dim=-1).take_along_dim(labels[..., None], dim=-1)
        of_objects = of_objects - CLASS_WEIGHT * likelihood[..., 0]

    with torch.no_grad():
        centre = (corners + cells[..., :2].sigmoid()).flatten(1, 3)[:, :, None]
        size = (cells[..., 2:4].exp() * anchors_wh[:, None, None]).flatten(1, 3)[:, :, None]
        iou = _iou(centre, size, true_centre[:, None], true_size[:, None])
        inside = ((centre - true_centre[:, None]).abs() < true_size[:, None] / 2).all(dim=-1)
        background = ~torch.where(counted[:, None] > 0, iou > IGNORED_ABOVE_IOU, inside).any(dim=-1)
        own_iou = iou.take_along_dim(place[:, None], dim=1)[:, 0]
        wanted = output.new_zeros(background.shape).scatter_reduce(1, place, own_iou * counted, "amax")
        weight = background.to(output).scatter_reduce(1, place, OBJECT_WEIGHT * counted, "amax")

    logits = cells[..., 4].flatten(1)
    loss = ((of_objects * counted).sum() + (weight * (logits.sigmoid() - wanted).square()).sum()) / 2
    if contrast:
        loss = loss - contrast * (logits.log_softmax(dim=1).take_along_dim(place, dim=1) * counted).sum()
    return loss / batch


def _iou(centre: Tensor, size: Tensor, other_centre: Tensor, other_size: Tensor) -> Tensor:
    low = torch.maximum(centre - size / 2, other_centre - other_size / 2)
    high = torch.minimum(centre + size / 2, other_centre + other_size / 2)
    shared = _area((high - low).clamp(min=0))
    return shared / (_area(size) + _area(other_size) - shared)


def _area(size: Tensor) -> Tensor:
    return size[..., 0] * size[..., 1]
