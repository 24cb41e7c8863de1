"""`python -m benchmarks.peers.dac_sdc FOLDER`: the plain script that an organiser would write, run for each team."""

import json
import math
import sys
from pathlib import Path
from xml.etree import ElementTree

CORNERS = ("xmin", "ymin", "xmax", "ymax")
TEST_SET_IMAGES = 52_500


def first_box(element: ElementTree.Element) -> list[float]:
    box = next(element.iter("bndbox"))
    return [float(box.findtext(tag, "")) for tag in CORNERS]


def iou(a: list[float], b: list[float]) -> float:
    shared = max(min(a[2], b[2]) - max(a[0], b[0]) + 1, 0) * max(min(a[3], b[3]) - max(a[1], b[1]) + 1, 0)
    return shared / ((a[2] - a[0] + 1) * (a[3] - a[1] + 1) + (b[2] - b[0] + 1) * (b[3] - b[1] + 1) - shared)


def score_team(labels: Path, results: Path) -> dict[str, float]:
    """By the formula of 2022."""
    truth = {f"{path.stem}.jpg": first_box(ElementTree.parse(path).getroot()) for path in labels.iterdir()}
    root = ElementTree.parse(results).getroot()
    found = {image.findtext("filename"): first_box(image) for image in root.iter("image")}
    mean_iou = sum(iou(box, found[name]) for name, box in truth.items()) / len(truth)
    fps = len(truth) / float(root.findtext("runtime", ""))
    energy_j = float(root.findtext("energy", "")) * TEST_SET_IMAGES / len(truth)
    total = 100 / math.log2(energy_j) * max(0.1, 1 - 5 * max(0, 0.7 - mean_iou)) * min(1, fps / 30)
    return {"iou": mean_iou, "fps": fps, "total": total}


def main(folder: Path) -> None:
    teams = {path.parent.name: score_team(folder / "labels", path) for path in folder.glob("results/*/results.xml")}
    for rank, figures in enumerate(sorted(teams.values(), key=lambda figures: -figures["total"]), start=1):
        figures["rank"] = rank
    print(json.dumps({f"{team} {key}": value for team, figures in teams.items() for key, value in figures.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
