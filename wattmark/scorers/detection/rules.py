"""The rules for detecting many objects an image."""

from functools import partial

from wattmark.core.rules import Rules, Timing
from wattmark.scorers.detection import coco, tdcb
from wattmark.scorers.detection.precision import ELEVEN_LEVELS
from wattmark.scorers.detection.voc import score_voc

_TIMED = "The model call alone is timed."
_detection_rules = partial(Rules, task="detect", family="detection", timing=Timing(batch_frames=1000))

RULES: tuple[Rules, ...] = (
    _detection_rules(
        name="voc2007",
        summary=f"PASCAL VOC mean average precision, from 11 recall levels. {_TIMED}",
        scorer=partial(score_voc, recall_levels=ELEVEN_LEVELS),
        metrics=("map",),
        accuracy="map",
        takes_iou=True,
    ),
    _detection_rules(
        name="voc2010",
        summary=f"PASCAL VOC mean average precision, from the whole precision-recall curve. {_TIMED}",
        scorer=partial(score_voc, recall_levels=None),
        metrics=("map",),
        accuracy="map",
        takes_iou=True,
    ),
    _detection_rules(
        name="coco",
        summary=f"COCO box average precision, over IoU thresholds from 0.50 to 0.95. {_TIMED}",
        scorer=coco.score_coco,
        metrics=coco.METRICS,
        accuracy="ap",
    ),
    _detection_rules(
        name="tdcb",
        summary="Tsinghua-Daimler cyclist average precision, ranked at the moderate level with other road users "
        f"ignored. {_TIMED}",
        scorer=tdcb.score_tdcb,
        metrics=tdcb.METRICS,
        accuracy=tdcb.HEADLINE,
    ),
)
