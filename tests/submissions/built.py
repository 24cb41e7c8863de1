"""Starting a built submission's folder without the harness."""

import json
import subprocess
import sys
from contextlib import chdir
from importlib import import_module

import numpy as np

ANSWER_ONE_IMAGE = """
import importlib, json, sys
import numpy as np
entry, arguments, method, image, hidden = json.loads(sys.argv[1])
sys.modules.update(dict.fromkeys(["wattmark"] + hidden))
module, name = entry.split(":")
model = getattr(importlib.import_module(module), name)(**arguments)
print(json.dumps(getattr(model, method)(np.load(image))))
"""


class FailedError(Exception):
    pass


def start_here(folder, manifest):
    module, name = manifest.entry.split(":")
    with chdir(folder):
        return getattr(import_module(f"wattmark.submissions.{module}"), name)(**manifest.arguments)


def answer_alone(folder, manifest, image, python=sys.executable, hidden=()):
    """The answer of a process that has only the folder, and cannot import the `hidden` modules."""
    np.save(folder / "image.npy", image)
    method = "detect" if manifest.task == "detect" else "navigate"
    job = json.dumps([manifest.entry, manifest.arguments, method, "image.npy", hidden])
    done = subprocess.run([python, "-c", ANSWER_ONE_IMAGE, job], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise FailedError(done.stderr.splitlines()[-1])
    return json.loads(done.stdout)


def rows(detections):
    return np.array([[*found["xyxy"], found["score"]] for found in detections])
