"""Writes small tracking datasets and results, and reads the toolkit's reports."""

import numpy as np
from PIL import Image

BOX = [10.0, 10.0, 20.0, 20.0]


def write_rows(path, rows, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = np.array(rows, dtype=float).reshape(len(rows), -1).tolist()
    path.write_text("".join(separator.join(map(repr, row)) + "\n" for row in table))
    return path


def write_frames(folder, frames, size=(64, 48), digits=8):
    """Each frame's grey is ten times its number, so that a tracker can tell which it was given."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, frames + 1):
        Image.new("RGB", size, (10 * number % 256,) * 3).save(folder / f"{number:0{digits}d}.jpg")


def write_sequence(split, name, xywh, cover=None, size=(64, 48), object_class="kite", images=False):
    """A sequence in GOT-10k's layout, added to the split's list."""
    folder = split / name
    write_rows(folder / "groundtruth.txt", xywh)
    write_rows(folder / "cover.label", [8] * len(xywh) if cover is None else cover)
    for label in ("absence", "cut_by_image"):
        write_rows(folder / f"{label}.label", [0] * len(xywh))
    meta = f"[METAINFO]\nbegin: 00:00:01\nobject_class: {object_class}\nresolution: {size}\n"
    (folder / "meta_info.ini").write_text(meta)
    if images:
        write_frames(folder, len(xywh), size)
    with open(split / "list.txt", "a") as listing:
        listing.write(f"{name}\n")
    return folder


def write_test_sequence(split, name, frames):
    write_rows(split / name / "groundtruth.txt", [BOX])
    write_frames(split / name, frames)
    with open(split / "list.txt", "a") as listing:
        listing.write(f"{name}\n")


def write_track(results, name, *repetitions, seconds=None):
    for number, xywh in enumerate(repetitions, start=1):
        write_rows(results / name / f"{name}_{number:03d}.txt", xywh)
    if seconds is not None:
        write_rows(results / name / f"{name}_time.txt", seconds)


def toolkit_report(dataset, results, tracker, reports):
    """What the got10k package makes of `results/GOT-10k/tracker`."""
    from got10k.experiments import ExperimentGOT10k

    experiment = ExperimentGOT10k(str(dataset), "val", str(results), str(reports))
    experiment.plot_curves = lambda *arguments: None
    return experiment.report([tracker])[tracker]


def in_our_keys(figures):
    speed = None if figures["speed_fps"] == -1 else figures["speed_fps"]
    return {"ao": figures["ao"], "sr50": figures["sr"], "toolkit_fps": speed}


def only(metrics, keys):
    return {key: metrics[key] for key in keys}
