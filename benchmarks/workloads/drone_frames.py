"""3,000 labelled drone frames: DAC-SDC's real ones over and over, or generated ones where those are not at hand."""

import shutil
from itertools import cycle
from pathlib import Path

from benchmarks.processes import REAL_FRAMES
from benchmarks.workloads import stills
from benchmarks.workloads.boxes import scaled


def write(folder: Path, scale: float) -> None:
    if not REAL_FRAMES.is_dir():
        stills.write(folder, 3 * scale)
        return
    folder.mkdir(parents=True)
    for number, file in zip(range(scaled(3000, scale)), cycle(sorted(REAL_FRAMES.glob("*.jpg")))):
        shutil.copyfile(file, folder / f"{number}.jpg")
        label = file.with_suffix(".xml").read_text()
        (folder / f"{number}.xml").write_text(label.replace(f"<filename>{file.stem}<", f"<filename>{number}<"))
