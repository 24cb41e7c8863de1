"""Writes the season's frames, and six teams' uploads. Each team takes the starter kit and misses by some pixels."""

import os
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

HERE = Path(__file__).parent
DATA = HERE / "data"

# Round, team, day and pixels. Green is over its quota in March, and amber late. Violet's first upload crashes.
UPLOADS = [
    ("march", "red", "03-05", 2),
    ("march", "blue", "03-08", 3),
    ("march", "green", "03-02", 9),
    ("march", "green", "03-11", 5),
    ("march", "green", "03-20", 0),
    ("march", "amber", "04-01", 1),
    ("march", "violet", "03-15", None),
    ("march", "teal", "03-30", 7),
    ("april", "red", "04-10", 0),
    ("april", "blue", "04-12", 1),
    ("april", "green", "04-03", 3),
    ("april", "green", "04-25", 12),
    ("april", "amber", "04-02", 5),
    ("april", "violet", "04-18", 8),
    ("april", "teal", "04-29", 11),
]
MODEL = """from scripts.baselines import Saliency


class Model(Saliency):
    def detect(self, image):
        return [dict(found, xyxy=[edge + {pixels} for edge in found["xyxy"]]) for found in super().detect(image)]
"""


def wattmark(*arguments):
    subprocess.run([sys.executable, "-m", "wattmark", *map(str, arguments)], check=True)


for seed, split in enumerate(("public", "private"), start=1):
    wattmark("dataset", "scenes", DATA / "frames" / split, "--count", 20, "--seed", seed)
wattmark("export", "kit", HERE / "contest.toml", "--out", DATA / "kit.zip")
shutil.unpack_archive(DATA / "kit.zip", DATA / "kit")
submission = DATA / "kit" / "submission"
(submission / "submission.toml").write_text('name = "our model"\ntask = "detect"\nentry = "model:Model"\n')
for round_name, team, day, pixels in UPLOADS:
    (submission / "model.py").write_text(MODEL.format(pixels=pixels))
    upload = shutil.make_archive(DATA / "inbox" / round_name / team / f"model-{day}", "zip", submission)
    uploaded_at = datetime.fromisoformat(f"2027-{day}T12:00:00Z").timestamp()
    os.utime(upload, (uploaded_at, uploaded_at))
