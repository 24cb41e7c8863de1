"""One sequence of 1,000 frames of 1080p, in GOT-10k's layout."""

from pathlib import Path

from benchmarks.workloads.stills import pictures
from benchmarks.workloads.text import save


def write(folder: Path, scale: float, wh: tuple[int, int] = (1920, 1080)) -> None:
    video = folder / "val/GOT-10k_Val_000001"
    save(video / "meta_info.ini", f"[METAINFO]\nobject_class: car\nresolution: {wh}\n")
    for count, picture in enumerate(pictures(wh, scale), start=1):
        picture.save(video / f"{count:08}.jpg", quality=85)
    save(video / "groundtruth.txt", "100,100,50,50\n" * count)
    save(video / "cover.label", "8\n" * count)
    save(folder / "val/list.txt", f"{video.name}\n")
