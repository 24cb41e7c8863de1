"""One image in COCO's format, in which nearly every detection overlaps nearly every object."""

from pathlib import Path

import numpy as np

from benchmarks.workloads.boxes import Scene, jitter, scaled
from benchmarks.workloads.coco import write_files
from wattmark.core.detection import Boxes


def write(folder: Path, scale: float) -> None:
    rng, objects, detections = np.random.default_rng([0, 4]), scaled(2000, scale), scaled(10_000, scale)

    def heap(count: int) -> Boxes:
        xyxy = jitter(rng, np.tile([200.0, 100.0, 400.0, 400.0], (count, 1)), np.full(count, 0.05))
        return Boxes(np.zeros(count, np.intp), np.zeros(count, np.intp), xyxy)

    scene = Scene(1, 1, objects, detections, (640, 480), 250)
    write_files(folder, rng, scene, ["cyclist"], heap(objects), heap(detections), rng.random(detections).round(3))
