"""The table of formats. Where a path fits several, the first wins."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from wattmark.core.detection import Detections, DetectionTruth
from wattmark.datasets.detection import coco, cvat, dac_sdc, inria, tdcb, text, voc, yolo
from wattmark.datasets.detection.dataset import Splits
from wattmark.datasets.detection.per_image import XYWH, XYXY, YOLO, YOLO_SCORE_SECOND
from wattmark.datasets.family import ReadOptions

TRUTH_FORMATS: Mapping[str, Callable[[Path], Splits]] = {
    "dac-sdc-drone": dac_sdc.drone_splits,
    "voc": voc.splits,
    "cvat": cvat.splits,
    "tdcb": tdcb.splits,
    "coco": coco.splits,
    "dac-sdc-road": dac_sdc.road_splits,
    "inria": inria.splits,
    YOLO: yolo.splits,
    XYXY: text.splits,
    XYWH: text.splits,
}


@dataclass(frozen=True)
class ResultsFormat:
    suffix: str
    holds: Callable[[Path, DetectionTruth], bool]
    read: Callable[[Path, DetectionTruth, ReadOptions], Detections]


_TEXT = ResultsFormat(".txt", text.holds_results, text.read_results)

RESULTS_FORMATS: Mapping[str, ResultsFormat] = {
    "voc": ResultsFormat(".txt", voc.holds_results, voc.read_results),
    "tdcb": ResultsFormat(".json", tdcb.holds_results, tdcb.read_results),
    "dac-sdc-road": ResultsFormat(".json", dac_sdc.holds_road_results, dac_sdc.read_road_results),
    "coco": ResultsFormat(".json", coco.holds_results, coco.read_results),
    YOLO: _TEXT,
    YOLO_SCORE_SECOND: _TEXT,
    XYXY: _TEXT,
    XYWH: _TEXT,
    "dac-sdc-drone": ResultsFormat(".xml", dac_sdc.holds_drone_results, dac_sdc.read_drone_results),
}
