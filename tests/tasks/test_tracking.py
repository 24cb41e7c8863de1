"""Trackers, from `run` and `contest` through to the toolkit's report of the packed record."""

import json
import textwrap
import zipfile

import pytest
from PIL import Image

from tests import lab
from tests.datasets.tracking.layouts import (
    BOX,
    toolkit_report,
    write_frames,
    write_rows,
    write_sequence,
    write_test_sequence,
)
from wattmark.api.running import run

# The target moves a pixel a frame.
MOVING = [[10 + frame, 10, 20, 20] for frame in range(4)]

FOLLOWER = """
class Mine:
    def init(self, image, box):
        self.box = box

    def update(self, image):
        assert image.mode == "RGB"
        frame = round(image.getpixel((0, 0))[0] / 10)
        return self.box + [frame - 1, 0, 0, 0]
"""

FOR_THE_TOOLKIT = """
from got10k.trackers import Tracker

class Mine(Tracker):
    def __init__(self):
        super(Mine, self).__init__(name="Mine", is_deterministic=True)

    def init(self, image, box):
        self.box = box

    def update(self, image):
        self.box[0] += image.getpixel((0, 0))[0] / 40
        return self.box
"""


def write_tracker(folder, source, manifest=""):
    folder.mkdir()
    (folder / "mine.py").write_text(textwrap.dedent(source))
    (folder / "submission.toml").write_text(f'name = "Mine"\ntask = "track"\nentry = "mine:Mine"\n{manifest}')
    return folder


def packed_report(cli, data, record, folder):
    assert cli("pack", "got10k", data, record, "--out", folder / "mine.zip").status == 0
    with zipfile.ZipFile(folder / "mine.zip") as archive:
        archive.extractall(folder / "GOT-10k/Mine")
    return toolkit_report(data, folder, "Mine", folder / "reports")["overall"]


@pytest.fixture
def data(tmp_path):
    for name in ("One", "Two"):
        write_sequence(tmp_path / "data/val", name, MOVING, images=True)
    return tmp_path / "data"


@pytest.fixture
def run_tracker(cli, data, tmp_path):
    def call(source, *options, manifest="deterministic = true", rules="got10k", dataset=data):
        tracker = write_tracker(tmp_path / "tracker", source, manifest)
        record = tmp_path / "record"
        finished = cli("run", rules, dataset, tracker, "--out", record, "--meter", "estimate", "--json", *options)
        assert finished.status == 0, finished.out + finished.err
        return finished.json

    return call


def test_three_repetitions_of_one_frame_after_another(run_tracker, tmp_path):
    metrics = run_tracker(FOLLOWER, manifest="")["metrics"]
    assert (metrics["ao"], metrics["frames"]) == (1, 24)
    calls = lab.calls(tmp_path / "record")
    frames = [[f"{name}/{number:08d}"] for name in ("One", "Two") for number in (1, 2, 3, 4)]
    assert [(call["repetition"], call["frames"]) for call in calls] == [(n, one) for n in range(3) for one in frames]
    edges = [call[edge] for call in calls for edge in ("start_s", "end_s")]
    assert edges == sorted(edges)
    assert metrics["fps"] == pytest.approx(24 / sum(call["end_s"] - call["start_s"] for call in calls))


def test_a_class_for_the_toolkit_runs_unchanged_and_as_the_toolkit_runs_it(run_tracker, cli, data, tmp_path):
    experiments = pytest.importorskip("got10k.experiments")
    ran = run_tracker(FOR_THE_TOOLKIT, manifest="")
    metrics = ran["metrics"]
    assert (metrics["frames"], "`track`" in str(ran["warnings"])) == (8, False)

    module = {}
    exec(FOR_THE_TOOLKIT, module)
    experiments.ExperimentGOT10k(str(data), "val", str(tmp_path / "theirs")).run(module["Mine"]())
    theirs = toolkit_report(data, tmp_path / "theirs", "Mine", tmp_path / "reports")["overall"]
    assert 0.9 < theirs["ao"] < 1
    assert metrics["ao"] == pytest.approx(theirs["ao"], abs=1e-12)

    packed = packed_report(cli, data, tmp_path / "record", tmp_path)
    assert (packed["ao"], packed["speed_fps"]) == pytest.approx((metrics["ao"], metrics["toolkit_fps"]), rel=1e-12)


def test_a_lost_target_is_a_miss_and_no_failure(run_tracker):
    source = """
        class Mine:
            def init(self, image, box):
                self.answers = [[11, 10, 20, 20], None, [float("nan")] * 4]

            def update(self, image):
                return self.answers.pop(0)
    """
    scored = run_tracker(source)
    assert scored["metrics"]["ao"] == pytest.approx(1 / 3)
    assert "4 NaN boxes scored as a miss, in One, Two" in scored["warnings"]


def test_the_test_split_gives_speed_and_energy_and_packs_without_naming_it_again(run_tracker, cli, data, tmp_path):
    write_test_sequence(data / "test", "Hidden", 3)
    metrics = run_tracker(FOLLOWER, "--split", "test")["metrics"]
    assert [metrics[key] for key in ("ao", "sr50", "sr75", "mao", "frames")] == [None, None, None, None, 3]
    assert min(metrics["fps"], metrics["energy_j"]) > 0

    assert cli("pack", "got10k", data, tmp_path / "record", "--out", tmp_path / "mine.zip").status == 0
    with zipfile.ZipFile(tmp_path / "mine.zip") as archive:
        rows = archive.read("Hidden/Hidden_001.txt").decode().split()
    assert [list(map(float, row.split(","))) for row in rows] == MOVING[:3]
    refused = cli("score", "got10k", data, tmp_path / "record", "--split", "val")
    assert refused.status == 2
    assert "name the dataset and the split that were run" in refused.err


def test_otb_runs_two_targets_over_the_same_frames(run_tracker, tmp_path):
    write_frames(tmp_path / "otb/Pair/img", 4, digits=4)
    write_rows(tmp_path / "otb/Pair/groundtruth_rect.1.txt", MOVING)
    write_rows(tmp_path / "otb/Pair/groundtruth_rect.2.txt", [BOX] + [[40, 40, 5, 5]] * 3)
    metrics = run_tracker(FOLLOWER, rules="otb", dataset=tmp_path / "otb")["metrics"]
    assert (metrics["auc"], metrics["precision"]) == pytest.approx((5 / 8 * 20 / 21, 5 / 8))


def test_a_frame_of_another_size_is_scored_by_the_stated_resolution_and_named(run_tracker, data):
    Image.new("RGB", (16, 16), (30, 30, 30)).save(data / "val/Two/00000003.jpg")
    scored = run_tracker(FOLLOWER)
    assert scored["metrics"]["ao"] == 1
    assert any("changes size within Two" in warning for warning in scored["warnings"])


def test_a_run_cut_inside_a_sequence_resumes_at_that_sequences_start(data, tmp_path):
    tracker, record = write_tracker(tmp_path / "tracker", FOLLOWER, "deterministic = true"), tmp_path / "record"

    def interrupt(label, done, total):
        if label == "Mine" and done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("got10k", data, tracker, record, meter="estimate", progress=interrupt)
    before = lab.calls(record)
    lines = (record / "calls.jsonl").read_text().splitlines(keepends=True)
    (record / "calls.jsonl").write_text("".join(lines[:6]))

    assert run("got10k", data, tracker, record, meter="estimate").metrics["ao"] == 1
    after = lab.calls(record)
    assert after[:4] == before[:4]
    assert after[4]["start_s"] > before[-1]["end_s"]
    assert [call["frames"] for call in after] == [call["frames"] for call in before]


@pytest.mark.slow
def test_the_toolkit_reads_each_record_of_a_real_contest_and_gives_its_ao(cli, shared, assets, tmp_path):
    pytest.importorskip("got10k")
    pytest.importorskip("cv2")
    data, names = shared / "tracking/data/got10k_realframes", ("nanotrack", "csrt", "kcf", "static")
    entries = "".join(f'[[submission]]\nsource = "{name}"\n' for name in names)
    (tmp_path / "contest.toml").write_text(f'title = "Four"\nrules = "got10k"\ndataset = "{data}"\n{entries}')
    rows = cli("contest", tmp_path / "contest.toml", "--out", tmp_path / "out", "--json").json["rows"]
    ao = {row["name"]: row["metrics"]["ao"] for row in rows}
    assert [row["rank"] for row in rows] == [1, 2, 3, 4]
    identity = json.loads((data / "expected.json").read_text())["official"]["IdentityTracker"]["overall"]
    # The toolkit saved its boxes to three places.
    assert ao["static"] == pytest.approx(identity["ao"], abs=1e-6)

    records = {json.loads(p.read_text())["submission"]["name"]: p.parent for p in tmp_path.rglob("record.json")}
    reported = {name: packed_report(cli, data, records[name], tmp_path / name)["ao"] for name in names}
    assert reported == pytest.approx(ao, abs=1e-12)


def test_a_toolkit_class_with_its_own_loop_is_told_that_it_is_not_used(run_tracker):
    own_loop = FOR_THE_TOOLKIT + "\nMine.track = lambda self, files, box, visualize=False: None\n"
    assert any("own `track` is not called" in warning for warning in run_tracker(own_loop, manifest="")["warnings"])
