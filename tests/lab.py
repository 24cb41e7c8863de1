"""Tiny datasets and submissions whose right scores can be worked out by hand."""

import json
import subprocess
import sys
import textwrap
import time

import numpy as np
import psutil
import tomli_w
from PIL import Image

WIDTH, HEIGHT = 64, 48
RULES = "dac-sdc-2019-gpu"
WATTMARK = [sys.executable, "-m", "wattmark"]

FINDER = """
import numpy as np

def find(image):
    rows, columns = np.nonzero(np.atleast_3d(np.asarray(image))[..., 0] > 200)
    return [int(columns.min()), int(rows.min()), int(columns.max()), int(rows.max())]
"""
"""Source of `find`, which gives the mark's inclusive corners: exactly the truth."""

_LABEL = (
    "<annotation><filename>0</filename><size><width>64</width><height>48</height></size><object><name>car</name>"
    "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object></annotation>"
)


def mark(number):
    """A 10 x 10 box in inclusive pixels, elsewhere in each frame and never in the top-left 4 x 4."""
    x, y = 5 + number * 7 % 48, 5 + number * 5 % 31
    return x, y, x + 9, y + 9


def write_frame(path, number):
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    xmin, ymin, xmax, ymax = mark(number)
    pixels[ymin : ymax + 1, xmin : xmax + 1] = 255, 128, 0
    Image.fromarray(pixels).save(path, format="PNG")


def drone_set(folder, frames=6):
    folder.mkdir(parents=True)
    for number in range(frames):
        write_frame(folder / f"{number}.png", number)
        (folder / f"{number}.xml").write_text(_LABEL.format(*mark(number)))
    return folder


def tracking_set(folder, sequences=2, frames=4):
    """GOT-10k's val layout. The frames are lossless, whatever their suffix says."""
    names = [f"GOT-10k_Val_{number + 1:06d}" for number in range(sequences)]
    for index, name in enumerate(names):
        video = folder / "val" / name
        video.mkdir(parents=True)
        numbers = range(index * frames, (index + 1) * frames)
        for place, number in enumerate(numbers, start=1):
            write_frame(video / f"{place:08d}.jpg", number)
        (video / "groundtruth.txt").write_text("".join("{},{},10,10\n".format(*mark(n)) for n in numbers))
        (video / "cover.label").write_text("8\n" * frames)
        (video / "meta_info.ini").write_text(f"[METAINFO]\nobject_class: car\nresolution: ({WIDTH}, {HEIGHT})\n")
    (folder / "val" / "list.txt").write_text("\n".join(names))
    return folder


def submission(folder, source, **manifest):
    """A folder whose `model.py` holds `find` and the source, which defines `Model`."""
    folder.mkdir(parents=True, exist_ok=True)
    way = {} if "command" in manifest else {"entry": "model:Model"}
    manifest = {"name": folder.name, "task": "detect", **way, **manifest}
    (folder / "submission.toml").write_text(tomli_w.dumps(manifest), encoding="utf-8")
    (folder / "model.py").write_text(FINDER + textwrap.dedent(source), encoding="utf-8")
    return folder


def detector(folder, each="", setup="", answer='[{"xyxy": find(image)}]', **manifest):
    """Runs `setup` once and `each` before every answer. By default it answers perfectly."""
    setup, each = (textwrap.indent(textwrap.dedent(code), " " * 8) for code in (setup, each))
    source = (
        "import glob, os, signal, socket, subprocess, sys, time\n\n"
        f"class Model:\n    def __init__(self):\n        self.calls = 0\n{setup}\n\n"
        f"    def detect(self, image):\n        self.calls += 1\n{each}\n        return {answer}\n"
    )
    return submission(folder, source, **manifest)


def tracker(folder, each="pass", **manifest):
    source = f"""
        import os, time

        class Model:
            def init(self, image, box):
                pass

            def update(self, image):
                {each}
                return find(image)[:2] + [10, 10]
    """
    return submission(folder, source, task="track", **manifest)


def contest_file(folder, *submissions, **keys):
    """Each submission is a `source`, or a whole table. A key that is None is left out."""
    tables = [table if isinstance(table, dict) else {"source": table} for table in submissions]
    keys = {"rules": RULES, "dataset": "data", "meter": "estimate", "isolation": "none", "repeats": 1, **keys}
    keys = {key: value for key, value in keys.items() if value is not None}
    path = folder / "contest.toml"
    path.write_text(tomli_w.dumps({**keys, "submission": tables}), encoding="utf-8")
    return path


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def calls(record):
    return [json.loads(line) for line in (record / "calls.jsonl").read_text().splitlines()]


def facts(record):
    return json.loads((record / "record.json").read_text())


def log(record):
    return (record / "output.log").read_text()


def started(*arguments, **options):
    """The command line in a process of its own, to be killed."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([*WATTMARK, *map(str, arguments)], start_new_session=True, **quiet | options)


def until(condition, patience_s=120):
    deadline = time.monotonic() + patience_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def processes_with(word):
    """Live processes with this word on their command line."""
    return [p for p in psutil.process_iter(["cmdline"]) if any(word in part for part in p.info["cmdline"] or ())]
