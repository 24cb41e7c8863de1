"""`python -m benchmarks.peers.voc {object-detection-metrics,kit} FOLDER`: all-point mAP.

Neither reads the kit's files, so both get the plain reader that a user would write.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

Record = tuple[str, str, list[float], float]
"""Image, class, corners, and an object's difficult flag or a detection's score."""
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read(folder: Path) -> tuple[list[Record], list[Record]]:
    truth: list[Record] = []
    found: list[Record] = []
    for path in sorted(folder.glob("VOCdevkit/VOC2007/Annotations/*.xml")):
        for item in ElementTree.parse(path).iterfind("object"):
            box = [float(item.findtext(f"bndbox/{tag}", "")) for tag in CORNERS]
            truth.append((path.stem, item.findtext("name", ""), box, int(item.findtext("difficult", "0"))))
    for path in sorted(folder.glob("VOCdevkit/results/VOC2007/Main/comp4_*.txt")):
        label = path.stem.rsplit("_", 1)[1]
        for line in path.read_text().splitlines():
            image, score, *corners = line.split()
            found.append((image, label, list(map(float, corners)), float(score)))
    return truth, found


def object_detection_metrics(truth: list[Record], found: list[Record]) -> float:
    from podm.metrics import BoundingBox, MetricPerClass, get_pascal_voc_metrics

    objects = [BoundingBox.of_bbox(image, label, *box) for image, label, box, _ in truth]
    detections = [BoundingBox.of_bbox(image, label, *box, score) for image, label, box, score in found]
    return float(MetricPerClass.mAP(get_pascal_voc_metrics(objects, detections)))


def kit(truth: list[Record], found: list[Record]) -> float:
    """The official rule as a plain loop: inclusive pixels, and difficult objects ignored."""
    groups = defaultdict(list)
    for image, label, box, difficult in truth:
        groups[image, label].append([*box, difficult])
    objects = {key: np.array(rows) for key, rows in groups.items()}
    ap = []
    for label in {record[1] for record in truth if not record[3]}:
        taken, hits = set(), []
        for image, _, box, _ in sorted((one for one in found if one[1] == label), key=lambda one: -one[3]):
            if (rows := objects.get((image, label))) is None:
                hits.append(False)
                continue
            shared = np.maximum(np.minimum(rows[:, 2:4], box[2:]) - np.maximum(rows[:, :2], box[:2]) + 1, 0).prod(1)
            areas = (rows[:, 2:4] - rows[:, :2] + 1).prod(1) + (box[2] - box[0] + 1) * (box[3] - box[1] + 1)
            iou = shared / (areas - shared)
            best = iou.argmax()
            if iou[best] < 0.5:
                hits.append(False)
            elif not rows[best, 4]:
                hits.append((image, best) not in taken)
                taken.add((image, best))
        true = np.cumsum(hits)
        recall = true / sum(record[1] == label and not record[3] for record in truth)
        precision = np.maximum.accumulate((true / np.arange(1, len(true) + 1))[::-1])[::-1]
        ap.append((np.diff(recall, prepend=0) * precision).sum())
    return float(np.mean(ap))


def main(peer: str, folder: str) -> None:
    mean_ap = {"object-detection-metrics": object_detection_metrics, "kit": kit}[peer]
    print(json.dumps({"map": mean_ap(*read(Path(folder)))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
