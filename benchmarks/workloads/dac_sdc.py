"""The size of DAC-SDC's hidden test set: a label file an image, and a `results.xml` for each of 20 teams."""

from pathlib import Path

import numpy as np

from benchmarks.workloads.boxes import clip, jitter, random_boxes, random_labels, scaled
from benchmarks.workloads.text import BNDBOX, annotation, save, save_contest

CLASSES = ("boat", "building", "car", "drone", "person", "riding", "truck", "whale")
TEAMS = 20
WH = (640, 360)
_ANSWER = "<image>\n\t<filename>{}.jpg</filename>\n\t<object>\n" + BNDBOX + "\t</object>\n</image>\n"


def write(folder: Path, scale: float) -> None:
    rng, images = np.random.default_rng([0, 2]), scaled(52_500, scale)
    truth, labels = random_boxes(rng, images, WH, 40), random_labels(rng, images, len(CLASSES))
    for image, xyxy in enumerate(truth.round().astype(int).tolist()):
        target = f"\t\t<name>{CLASSES[labels[image]]}</name>\n{BNDBOX.format(*xyxy)}"
        save(folder / f"labels/{image}.xml", annotation(str(image), WH, [target]))

    for team in range(1, TEAMS + 1):
        guess = jitter(rng, truth, rng.gamma(3, rng.uniform(0.015, 0.04), images))
        lost = rng.random(images) < 0.08
        guess[lost] = random_boxes(rng, int(lost.sum()), WH, 40)
        answers = "".join(map(_ANSWER.format, range(images), *clip(guess, WH).round().astype(int).T.tolist()))
        seconds = images / rng.uniform(20, 200)
        reported = f"<runtime>{seconds}</runtime>\n<energy>{seconds * rng.uniform(3, 8)}</energy>\n"
        save(folder / f"results/team{team}/results.xml", f"<results>\n{reported}{answers}</results>\n")
    save_contest(folder, "dac-sdc-2022-fpga", "labels", "results/*/results.xml")
