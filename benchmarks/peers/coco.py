"""`python -m benchmarks.peers.coco PEER FOLDER`: any evaluator that has pycocotools' interface."""

import json
import sys
from importlib import import_module

KEYS = (
    "ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large",
    "ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large",
)  # fmt: skip
# Where each keeps COCO and COCOeval. A peer is charged for its own imports and no other's.
MODULES = {
    "pycocotools": ("pycocotools.coco", "pycocotools.cocoeval"),
    "hotcoco": ("hotcoco", "hotcoco"),
    "ultrafast-pycocotools": ("ultrafast_pycocotools", "ultrafast_pycocotools"),
}


def main(peer: str, folder: str) -> None:
    reading, scoring = map(import_module, MODULES[peer])
    truth = reading.COCO(f"{folder}/instances.json")
    evaluation = scoring.COCOeval(truth, truth.loadRes(f"{folder}/detections.json"), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    statistics = (None if value == -1 else float(value) for value in evaluation.stats[: len(KEYS)])
    print(json.dumps(dict(zip(KEYS, statistics, strict=True))))


if __name__ == "__main__":
    main(*sys.argv[1:])
