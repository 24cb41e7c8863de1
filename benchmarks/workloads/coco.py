"""The size of COCO val2017, with sparse ids, outlines and 1% crowds, and 100 detections an image."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.random import Generator

from benchmarks.workloads.boxes import Scene, make_detections, make_truth, scaled, to_xywh
from wattmark.core.columns import Floats
from wattmark.core.detection import Boxes
from wattmark.files.text import collector_paused


def write(folder: Path, scale: float) -> None:
    rng, scene = np.random.default_rng([0, 0]), Scene(scaled(5000, scale), 80, 7.45, 100, (640, 480), 55)
    truth = make_truth(rng, scene)
    found, score = make_detections(rng, scene, truth)
    write_files(folder, rng, scene, [f"class{label}" for label in range(scene.classes)], truth, found, score)


@collector_paused()
def write_files(
    folder: Path, rng: Generator, scene: Scene, classes: Sequence[str], truth: Boxes, found: Boxes, score: Floats
) -> None:
    image_ids = rng.choice(120 * scene.images, scene.images, replace=False) + 1
    class_ids = np.sort(rng.choice(90, len(classes), replace=False)) + 1
    size = dict(zip(("width", "height"), scene.wh, strict=True))
    instances = {
        "info": {"description": "synthetic"},
        "images": [{"id": image, "file_name": f"{image:012d}.jpg", **size} for image in image_ids.tolist()],
        "annotations": [
            {
                "segmentation": [_outline(rng, xywh)],
                "area": round(float(xywh[2] * xywh[3]) * rng.uniform(0.4, 0.9), 4),
                "iscrowd": int(rng.random() < 0.012),
                "image_id": int(image_ids[truth.image[row]]),
                "bbox": xywh.tolist(),
                "category_id": int(class_ids[truth.label[row]]),
                "id": row + 1,
            }
            for row, xywh in enumerate(to_xywh(truth.xyxy).round(2))
        ],
        "categories": [{"id": number, "name": name} for number, name in zip(class_ids.tolist(), classes, strict=True)],
    }
    _save_json(folder / "instances.json", instances)
    columns = image_ids[found.image], class_ids[found.label], to_xywh(found.xyxy).round(2), score
    detections = [
        {"image_id": image, "category_id": label, "bbox": xywh, "score": value}
        for image, label, xywh, value in zip(*(column.tolist() for column in columns), strict=True)
    ]
    _save_json(folder / "detections.json", detections)


def _outline(rng: Generator, xywh: Floats) -> list[float]:
    """Outlines make up most of a real file."""
    angle = np.linspace(0, 2 * np.pi, rng.integers(8, 42), endpoint=False)
    unit = (np.column_stack([np.cos(angle), np.sin(angle)]) + 1) / 2
    points: list[float] = (xywh[:2] + unit * xywh[2:]).round(2).ravel().tolist()
    return points


def _save_json(path: Path, document: object) -> None:
    """Spaced as `json.dumps` does it, in a fraction of the time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.format(msgspec.json.encode(document), indent=0))
