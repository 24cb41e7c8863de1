"""`FRAMES SUBMISSION`: the loop that a team would write, which decodes each frame with Pillow and calls the model."""

import json
import os
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from benchmarks.peers.dac_sdc import first_box, iou


def main(frames: Path, submission: Path) -> None:
    os.chdir(submission)
    sys.path.insert(0, str(submission))
    manifest = tomllib.loads(Path("submission.toml").read_text())
    module, name = manifest["entry"].split(":")
    model, overlaps = getattr(import_module(module), name)(**manifest["arguments"]), []
    for file in frames.glob("*.jpg"):
        with Image.open(file) as image:
            (found,) = model.detect(np.asarray(image.convert("RGB")))
        overlaps.append(iou(found["xyxy"], first_box(ElementTree.parse(file.with_suffix(".xml")).getroot())))
    print(json.dumps({"iou": sum(overlaps) / len(overlaps)}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
