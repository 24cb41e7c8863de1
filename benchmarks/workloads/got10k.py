"""The size of GOT-10k val, 180 sequences of about 21,000 frames in all, and 3 repetitions of each of 10 trackers."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.workloads.boxes import clip, jitter, random_boxes, scaled, to_xywh
from benchmarks.workloads.text import save, save_contest
from wattmark.core.columns import Floats

TRACKERS, REPETITIONS = 10, 3
WH = (1920, 1080)


def write(folder: Path, scale: float) -> None:
    rng = np.random.default_rng([0, 3])
    names = [f"GOT-10k_Val_{number:06d}" for number in range(1, scaled(180, scale) + 1)]
    save(folder / "val/list.txt", "\n".join(names))
    for name in names:
        frames = 60 + round(rng.gamma(1.2, 47))
        drift = rng.normal(0, 5, (frames, 2)).cumsum(axis=0)
        xyxy = clip(random_boxes(rng, 1, WH, 300) + np.tile(drift, 2), WH)
        _write_sequence(folder / "val" / name, rng, xyxy)
        for tracker in range(1, TRACKERS + 1):
            results = folder / f"results/GOT-10k/tracker{tracker}/{name}"
            for repetition in range(1, REPETITIONS + 1):
                guess = clip(jitter(rng, xyxy, np.linspace(0, rng.gamma(2, 0.05 + tracker / 100), frames)), WH)
                save(results / f"{name}_{repetition:03d}.txt", _rows(to_xywh(guess), "%.3f"))
            save(results / f"{name}_time.txt", _rows(rng.lognormal(-4, 0.2, (frames, REPETITIONS)), "%.8f"))
    save_contest(folder, "got10k", "val", "results/GOT-10k/*")


def _write_sequence(folder: Path, rng: Generator, xyxy: Floats) -> None:
    hidden = rng.random((len(xyxy), 1)) < 0.002
    hidden[0] = False
    save(folder / "groundtruth.txt", _rows(to_xywh(xyxy), "%.4f"))
    for name, column in {"cover": 8.0 * ~hidden, "absence": 1.0 * hidden, "cut_by_image": 0.0 * hidden}.items():
        save(folder / f"{name}.label", _rows(column, "%d"))
    save(folder / "meta_info.ini", f"[METAINFO]\nobject_class: class{rng.integers(150)}\nresolution: {WH}\n")
    # The toolkit counts the frames, and opens none.
    for frame in range(1, len(xyxy) + 1):
        (folder / f"{frame:08d}.jpg").touch()


def _rows(values: Floats, number: str) -> str:
    return (",".join([number] * values.shape[1]) + "\n") * len(values) % tuple(values.ravel().tolist())
