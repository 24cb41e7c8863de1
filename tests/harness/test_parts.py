"""Runs on a sample of a dataset, and on footage without labels."""

import shutil

import cv2
import numpy as np
import pytest

import wattmark
from tests import lab
from tests.datasets.detection import layouts
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets import samples
from wattmark.datasets.generated.sequences import write_navigation_scenes
from wattmark.tasks.registry import find_rules

QUICK = {"meter": "estimate", "idle_s": 0, "isolation": "none", "repeats": 1}


def frames_of(record):
    return set(wattmark.open_record(record).answers()[0].values)


def test_a_sample_is_seeded_scored_alone_and_remembered(tmp_path):
    data, team = lab.drone_set(tmp_path / "data", frames=20), lab.detector(tmp_path / "team")
    for name in ("a", "b"):
        entry = wattmark.run(lab.RULES, data, team, tmp_path / name, limit=5, **QUICK)
        assert (entry.metrics["iou"], entry.metrics["frames"], "sample of 5 of 20" in entry.warnings[0]) == (1, 5, True)
    assert frames_of(tmp_path / "a") == frames_of(tmp_path / "b") != set("01234")
    assert wattmark.score(lab.RULES, data, tmp_path / "a").metrics["iou"] == 1
    assert wattmark.run(lab.RULES, data, team, limit=99, **QUICK).metrics["frames"] == 20

    wattmark.run(lab.RULES, data, team, tmp_path / "whole", **QUICK)
    with pytest.raises(InputError, match="was run on a sample of 5"):
        wattmark.report(data, [tmp_path / "whole", tmp_path / "a"], tmp_path / "report")
    (row,) = wattmark.contest(lab.contest_file(tmp_path, {"results": "a"}), tmp_path / "out", pages=False).rows
    assert row.rank is None


@pytest.mark.parametrize("layout", [layouts.voc, layouts.coco, layouts.yolo])
def test_a_sample_keeps_each_image_with_its_own_objects(tmp_path, layout):
    def by_image(truth):
        boxes = truth.boxes
        return {
            name: (
                truth.image_file(at),
                boxes.xyxy[boxes.image == at].tolist(),
                boxes.label[boxes.image == at].tolist(),
            )
            for at, name in enumerate(truth.images)
        }

    whole = find_rules("coco").formats.read_truth(layout(tmp_path), ReadOptions())
    kept = list(range(1, len(whole.images)))
    assert by_image(samples.of_images(whole, kept)) == dict(list(by_image(whole).items())[1:])


def test_a_trackers_sample_is_of_whole_sequences(tmp_path):
    data = lab.tracking_set(tmp_path / "data", sequences=3)
    entry = wattmark.run("got10k", data, lab.tracker(tmp_path / "team"), limit=2, **QUICK)
    assert (entry.metrics["ao"], entry.metrics["frames"], len(entry.per_sequence)) == (1, 8, 2)


def test_a_navigators_sample_keeps_each_frames_label(tmp_path):
    write_navigation_scenes(data := tmp_path / "data", seed=0)
    entry = wattmark.run("dronet", data, "constant", tmp_path / "record", limit=30, **QUICK)
    formats = find_rules("dronet").formats
    whole = formats.read_truth(data, ReadOptions())
    steering = whole.steering[np.isin(formats.workload(whole).ids, list(frames_of(tmp_path / "record")))]
    assert (entry.metrics["frames"], entry.metrics["rmse"]) == (30, pytest.approx(np.sqrt(np.nanmean(steering**2))))


@pytest.fixture
def video(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (320, 240))
    for number in range(7):
        writer.write(np.full((240, 320, 3), (0, 0, 30 * number), np.uint8))
    writer.release()
    return (tmp_path / "clip.avi").rename(tmp_path / "my %d clip.AVI")


@pytest.mark.parametrize(
    ("rules", "submission"), [(lab.RULES, "centre-box"), ("got10k", "static"), ("dronet", "centroid")]
)
def test_a_video_gives_speed_and_energy_and_no_accuracy(cli, video, tmp_path, rules, submission):
    done = cli("run", rules, video, submission, "--out", tmp_path / "record", "--meter", "estimate", "--json")
    metrics = done.json["metrics"]
    assert (done.status, metrics["frames"], metrics["fps"] > 0, "energy_j" in metrics) == (0, 7, True, True)
    assert (find_rules(rules).accuracy in metrics, "total" in metrics, "has no labels" in done.err) == (False,) * 2 + (
        True,
    )
    assert cli("report", video, tmp_path / "record", "--out", tmp_path / "report").status == 0


def test_a_videos_frames_keep_their_colours_and_numbers(video, tmp_path):
    team = lab.detector(tmp_path / "team", answer='[{"xyxy": [0, 0, 1, 1], "score": image[..., 0].mean()}]')
    wattmark.run("coco", video, team, tmp_path / "record", limit=3, **QUICK)
    answers = wattmark.open_record(tmp_path / "record").answers()[0].values
    assert len(answers) == 3
    assert {name: one.score for name, (one,) in answers.items()} == {
        n: pytest.approx(30 * (int(n) - 1), abs=4) for n in answers
    }


def test_a_video_that_is_cut_short_is_refused(cli, video):
    video.write_bytes(video.read_bytes()[:100])
    done = cli("run", "coco", video, "centre-box")
    assert (done.status, "is not a video" in done.err) == (2, True)


def test_only_a_folder_with_no_labels_at_all_runs_without_accuracy(cli, tmp_path):
    data = lab.drone_set(tmp_path / "data")
    shutil.copytree(data, tmp_path / "frames/day", ignore=shutil.ignore_patterns("*.xml"))
    assert wattmark.run("coco", tmp_path / "frames", "centre-box", **QUICK).metrics["frames"] == 6
    (tmp_path / "frames/labels.json").write_text("{}")
    assert cli("run", "coco", tmp_path / "frames", "centre-box").status == 2
    (data / "0.xml").write_text("<annotation>")
    assert cli("run", lab.RULES, data, "centre-box").status == 2
    with pytest.raises(InputError):
        wattmark.contest(lab.contest_file(tmp_path, "centre-box", dataset="frames/day"), tmp_path / "out")


def test_a_sample_keeps_each_region_to_ignore_with_its_image(tmp_path):
    for number in range(3):
        box = f"0 0 0 {number} 0 20 20 1 1 1 0 0 0 0"
        layouts.write(tmp_path / f"kitti/label_2/00000{number}.txt", f"Car {box}\nDontCare {box}\n")
    ignored = samples.of_images(find_rules("coco").formats.read_truth(tmp_path / "kitti", ReadOptions()), [2]).ignored
    assert (ignored.image.tolist(), ignored.xyxy.tolist()) == ([0], [[2, 0, 20, 20]])
