"""Splits a flat folder of drone frames: 0 to 49 calibrate the feature maps, and the rest are scored."""

import argparse
import shutil
from pathlib import Path

CALIBRATION_FRAMES = 50

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("frames", type=Path, help="a folder of 0.jpg, 0.xml, 1.jpg, ...")
frames = parser.parse_args().frames
data = Path(__file__).with_name("data")
files = [file for file in frames.glob("*") if file.stem.isdecimal()]
if not files:
    parser.error(f"{frames} holds no numbered frames")
if data.exists():
    parser.error(f"{data} exists already; remove it to prepare it again")

for file in files:
    part = data / ("calibration" if int(file.stem) < CALIBRATION_FRAMES else "scored")
    part.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, part / file.name)
print(f"Wrote {data}")
