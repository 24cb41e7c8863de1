"""Lay out the sample of 100 VOC images as VOC does, with a split `photos` of those that come with their photo."""

import argparse
import shutil
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sample", type=Path, help="the folder that holds images/ and gts/pascalvoc_format/")
parser.add_argument("out", type=Path, nargs="?", default=Path(__file__).with_name("data"))
arguments = parser.parse_args()

for source, place in {"images": "JPEGImages", "gts/pascalvoc_format": "Annotations"}.items():
    if not (arguments.sample / source).is_dir():
        parser.error(f"{arguments.sample} holds no {source}/")
    (arguments.out / place).mkdir(parents=True, exist_ok=True)
    for file in (arguments.sample / source).iterdir():
        shutil.copyfile(file, arguments.out / place / file.name)

split = arguments.out / "ImageSets/Main/photos.txt"
split.parent.mkdir(parents=True, exist_ok=True)
split.write_text("".join(f"{photo.stem}\n" for photo in sorted((arguments.sample / "images").glob("*.jpg"))))
