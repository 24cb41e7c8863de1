"""A season on the tiny drone set, and teams' uploads to it."""

import os
import shutil
from datetime import UTC, datetime

from tests import lab

DEADLINE = datetime(2027, 3, 31, 23, 59, tzinfo=UTC)
MARCH = {"name": "march", "split": "public", "uploads": "inbox/march", "deadline": DEADLINE}
FINAL = {"name": "final", "split": "private", "from": "march", "publish": False}


class Organiser:
    def __init__(self, cli, folder):
        self.cli, self.folder, self.out = cli, folder, folder / "out"
        lab.drone_set(folder / "data/public")
        lab.drone_set(folder / "data/private", frames=5)

    def upload(self, team, name, /, day=1, cut=0, files=(), **behaviour):
        """Its boxes lack `cut` of their ten columns. A name without `.zip` is a folder. Day 1 is the 1st of March."""
        draft = self.folder / "drafts" / team / name
        shutil.rmtree(draft, ignore_errors=True)
        lab.detector(draft, **{"answer": f'[{{"xyxy": np.add(find(image), [{cut}, 0, 0, 0])}}]', **behaviour})
        for file, text in dict(files).items():
            (draft / file).parent.mkdir(exist_ok=True)
            (draft / file).write_text(text)
        place = self.folder / "inbox/march" / team / name
        if name.endswith(".zip"):
            shutil.make_archive(place.with_suffix(""), "zip", draft)
        else:
            shutil.copytree(draft, place, dirs_exist_ok=True)
        time = datetime(2027, 2, 28, 12, tzinfo=UTC).timestamp() + 86_400 * day
        for path in (place, *place.glob("*")):
            os.utime(path, (time, time))
        return place

    def call(self, *options, rounds=(MARCH,), submissions=(), **keys):
        file = lab.contest_file(self.folder, *submissions, round=list(rounds), **{"formula": "iou", **keys})
        return self.cli("contest", file, "--out", self.out, "--json", *options)

    def hold(self, *options, **keys):
        """By round, then by team."""
        done = self.call(*options or ["--no-pages"], **keys)
        assert done.status == 0, done.err
        self.last = done
        return {one["name"]: {row["name"]: row for row in one["rows"]} for one in done.json["rounds"]}

    def records(self):
        return {path: path.read_bytes() for path in self.out.rglob("record.json")}

    def feedback(self, team):
        return "\n".join(path.read_text("utf-8") for path in sorted((self.out / "feedback" / team).rglob("*.*")))


def standing(rows):
    return {name: (row["rank"], row["metrics"].get("iou"), row["upload"]) for name, row in rows.items()}
