"""One sequence of 1,000 frames of 720p."""

from pathlib import Path

from benchmarks.workloads import video_1080


def write(folder: Path, scale: float) -> None:
    video_1080.write(folder, scale, (1280, 720))
