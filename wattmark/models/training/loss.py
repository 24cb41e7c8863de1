"""The two-anchor YOLO loss for one object an image, as SkyNet's authors define it."""

import torch
from torch import Tensor

from wattmark.models.skynet import ANCHORS_WH

OBJECT_WEIGHT = 5
IGNORED_ABOVE_IOU = 0.6


def yolo_loss(output: Tensor, centre_size: Tensor) -> Tensor:
    """The mean over a batch. `centre_size` has a row an image: x, y, width and height as shares of the frame."""
    batch, _, rows, columns = output.shape
    anchors_wh = output.new_tensor(ANCHORS_WH)
    cells = output.reshape(batch, len(anchors_wh), 5, rows, columns).permute(0, 1, 3, 4, 2)
    offset, log_size, confidence = cells[..., :2].sigmoid(), cells[..., 2:4], cells[..., 4].sigmoid()

    grid = output.new_tensor([columns, rows])
    true_centre, true_size = centre_size[:, :2] * grid, centre_size[:, 2:] * grid
    true_cell = true_centre.floor().clamp(min=0).minimum(grid - 1)
    origin = output.new_zeros(2)
    anchor = _iou(origin, anchors_wh, origin, true_size[:, None]).argmax(dim=1)
    column, row = true_cell.long().unbind(dim=1)
    responsible = torch.arange(batch, device=output.device), anchor, row, column

    with torch.no_grad():
        corners = torch.stack(torch.meshgrid(torch.arange(columns), torch.arange(rows), indexing="xy"), -1).to(output)
        size = log_size.exp() * anchors_wh[:, None, None]
        iou = _iou(corners + offset, size, true_centre[:, None, None, None], true_size[:, None, None, None])
        weight, wanted = (iou <= IGNORED_ABOVE_IOU).to(output), torch.zeros_like(iou)
        weight[responsible], wanted[responsible] = OBJECT_WEIGHT, iou[responsible]

    errors = (
        (offset[responsible] - (true_centre - true_cell)).square().sum()
        + (log_size[responsible] - (true_size / anchors_wh[anchor]).log()).square().sum()
        + (weight * (confidence - wanted).square()).sum()
    )
    return errors / 2 / batch


def _iou(centre: Tensor, size: Tensor, other_centre: Tensor, other_size: Tensor) -> Tensor:
    low = torch.maximum(centre - size / 2, other_centre - other_size / 2)
    high = torch.minimum(centre + size / 2, other_centre + other_size / 2)
    shared = (high - low).clamp(min=0).prod(dim=-1)
    return shared / (size.prod(dim=-1) + other_size.prod(dim=-1) - shared)
