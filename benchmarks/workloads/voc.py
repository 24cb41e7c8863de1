"""The size of VOC2007 test, with 20% difficult objects, and 50 detections an image in the kit's files."""

from pathlib import Path

import numpy as np

from benchmarks.workloads.boxes import Scene, make_detections, make_truth, scaled
from benchmarks.workloads.text import BNDBOX, annotation, save

CLASSES = (
    "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow",
    "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor",
)  # fmt: skip
_DETECTION = "{} {:.3f} {:.1f} {:.1f} {:.1f} {:.1f}\n"


def write(folder: Path, scale: float) -> None:
    rng, scene = np.random.default_rng([0, 1]), Scene(scaled(4952, scale), len(CLASSES), 3.06, 50, (500, 375), 120)
    truth = make_truth(rng, scene)
    found, score = make_detections(rng, scene, truth)
    names = np.array([f"{2 * image + 1:06d}" for image in range(scene.images)])
    kit = folder / "VOCdevkit"

    objects: list[list[str]] = [[] for _ in names]
    for image, label, xyxy in zip(truth.image, truth.label, truth.xyxy.round().astype(int).tolist(), strict=True):
        objects[image].append(
            f"\t\t<name>{CLASSES[label]}</name>\n\t\t<pose>Unspecified</pose>\n\t\t<truncated>0</truncated>\n"
            f"\t\t<difficult>{int(rng.random() < 0.2)}</difficult>\n{BNDBOX.format(*xyxy)}"
        )
    for name, items in zip(names, objects, strict=True):
        save(kit / f"VOC2007/Annotations/{name}.xml", annotation(f"{name}.jpg", scene.wh, items))
    save(kit / "VOC2007/ImageSets/Main/test.txt", "\n".join(names) + "\n")

    for label, name in enumerate(CLASSES):
        rows = np.flatnonzero(found.label == label)
        columns = names[found.image[rows]].tolist(), score[rows].tolist(), *found.xyxy[rows].T.tolist()
        save(kit / f"results/VOC2007/Main/comp4_det_test_{name}.txt", "".join(map(_DETECTION.format, *columns)))
