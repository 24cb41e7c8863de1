"""Sequences and results as researchers keep them."""

import json
from importlib.resources import files

import numpy as np
import pytest
from PIL import Image

from tests.datasets.tracking.layouts import BOX, write_frames, write_rows, write_sequence
from wattmark import score
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.tracking import otb
from wattmark.datasets.tracking.clips import workload

PERFECT = pytest.approx(20 / 21)
MOVING = [[4 + 4 * frame, 20, 12, 12] for frame in range(4)]


def write_video(path, frames):
    """With the greys of `write_frames`."""
    cv2 = pytest.importorskip("cv2")
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (64, 48))
    for number in range(1, frames + 1):
        writer.write(np.full((48, 64, 3), 10 * number, np.uint8))
    writer.release()


def frames_of(dataset, split=None):
    """Each sequence's frames, by the numbers that their greys stand for."""
    truth = otb.read_truth(dataset, ReadOptions(split))
    work = workload(truth)
    numbers = [round(Image.open(file).getpixel((0, 0))[0] / 10) for file in work.files]
    return {clip.name: numbers[clip.start : clip.stop] for clip in work.clips}


@pytest.mark.parametrize(
    ("boxes", "frames", "dataset"),
    [
        ("a/groundtruth.txt", "a", ""),
        ("a/groundtruth.txt", "a/color", ""),
        ("a/groundtruth.txt", "a/anything", "a"),
        ("a.txt", "A", ""),
        ("a/groundtruth_rect.txt", "a/clip.avi", ""),
        ("a.txt", "a.avi", ""),
        ("a.txt", "a.avi", "a.avi"),
        ("a/a.txt", "a/a.avi", ""),
        ("a.txt", "", ""),
        ("a.txt", "frames", ""),
        ("a.txt", "clip.avi", ""),
    ],
)
def test_frames_or_a_video_beside_the_boxes(tmp_path, boxes, frames, dataset):
    write_rows(tmp_path / boxes, [BOX] * 11)
    (tmp_path / "README.txt").write_text("Filmed on the roof")
    write_video(tmp_path / frames, 11) if "." in frames else write_frames(tmp_path / frames, 11, digits=1)
    assert frames_of(tmp_path / dataset) == {"a": list(range(1, 12))}


def test_a_video_runs_beside_a_folder_of_frames(cli, tmp_path):
    write_video(tmp_path / "data/a.avi", 3)
    write_frames(tmp_path / "data/b", 3)
    for boxes in ("a.txt", "b/groundtruth.txt"):
        write_rows(tmp_path / "data" / boxes, [BOX] * 3)
    ran = cli("run", "otb", tmp_path / "data", "static", "--out", tmp_path / "record", "--idle", 0, "--json").json
    assert (ran["metrics"]["auc"], ran["metrics"]["frames"]) == (PERFECT, 6)
    assert score("otb", tmp_path / "data", tmp_path / "record").metrics["auc"] == PERFECT


def test_a_video_without_boxes_names_the_file_to_add(tmp_path):
    write_video(tmp_path / "a.avi", 1)
    with pytest.raises(InputError, match=r"has no a\.txt"):
        frames_of(tmp_path / "a.avi")


def test_a_video_of_another_length_is_refused(tmp_path):
    write_video(tmp_path / "a.avi", 3)
    write_rows(tmp_path / "a.txt", [BOX] * 4)
    with pytest.raises(InputError, match="3 images for 4 rows"):
        frames_of(tmp_path)


@pytest.fixture
def uav123(tmp_path):
    for folder, frames in (("boat1", 2), ("car1", 6)):
        write_frames(tmp_path / "UAV123/data_seq/UAV123" / folder, frames, digits=6)
    for name, rows in (("UAV123/boat1", 2), ("UAV123/car1_1", 3), ("UAV123/car1_2", 4), ("UAV20L/car1", 6)):
        write_rows(tmp_path / f"UAV123/anno/{name}.txt", [BOX] * rows)
        write_rows(tmp_path / f"results/{name}.txt", [BOX] * rows)
    write_rows(tmp_path / "UAV123/anno/UAV123/att/boat1.txt", [[0] * 12])
    return tmp_path / "UAV123"


@pytest.mark.parametrize("inside", ["", "anno", "anno/UAV123"])
def test_uav123s_parts_share_a_frame(uav123, inside):
    assert frames_of(uav123 / inside) == {"boat1": [1, 2], "car1_1": [1, 2, 3], "car1_2": [3, 4, 5, 6]}


def test_uav20l_is_a_split(uav123):
    assert frames_of(uav123, "UAV20L") == {"car1": [1, 2, 3, 4, 5, 6]}


def test_parts_whose_frames_cannot_be_told_are_scored_but_not_run(uav123):
    write_frames(uav123 / "data_seq/UAV123/car1", 9, digits=6)
    assert score("otb", uav123, uav123.parent / "results/UAV123").metrics["auc"] == PERFECT
    with pytest.raises(InputError, match="9 images cannot be shared out among parts of 3, 4 rows"):
        frames_of(uav123)


def test_uav123s_ranges_are_the_toolkits(tmp_path, monkeypatch):
    pytest.importorskip("got10k")
    table = json.loads((files("got10k") / "datasets/uav123.json").read_text())["UAV123"]
    table = {name: row for name, row in table.items() if name != row["folder_name"]}
    ranges = {name: range(row["start_frame"], row["end_frame"] + 1) for name, row in table.items()}
    lengths = {row["folder_name"]: row["end_frame"] for row in table.values()}
    for name, row in table.items():
        (tmp_path / "data_seq/UAV123" / row["folder_name"]).mkdir(parents=True, exist_ok=True)
        write_rows(tmp_path / f"anno/UAV123/{name}.txt", [BOX] * len(ranges[name]))
    monkeypatch.setattr("wattmark.datasets.tracking.footage.image_files", lambda at: range(1, lengths[at.name] + 1))
    assert {video.name: video.files() for video in otb.read_truth(tmp_path, ReadOptions()).videos} == ranges


def test_a_flat_folder_of_truth_leaves_out_its_nan_rows(tmp_path):
    write_rows(tmp_path / "anno/raft1.txt", [*MOVING[:2], [np.nan] * 4, MOVING[3]])
    assert score("otb", tmp_path / "anno", write_rows(tmp_path / "raft1.txt", MOVING)).metrics["auc"] == PERFECT


def test_polygons_stand_for_their_bounding_boxes_which_is_said_once(tmp_path):
    diamonds = [[x + 6, y, x + 12, y + 6, x + 6, y + 12, x, y + 6] for x, y, _, _ in MOVING]
    for name in "ab":
        write_rows(tmp_path / f"data/{name}/groundtruth.txt", diamonds)
        write_rows(tmp_path / f"boxes/{name}.txt", MOVING)
        write_rows(tmp_path / f"polygons/{name}.txt", diamonds)
    for results, said in (("boxes", 1), ("polygons", 2)):
        scored = score("otb", tmp_path / "data", tmp_path / results)
        assert (scored.metrics["auc"], str(scored.warnings).count("8 numbers")) == (PERFECT, said)


def test_a_broken_polygon_is_named_by_its_own_line(tmp_path):
    (tmp_path / "a.txt").write_text("1,1,5,1,5,5,1,5\n" * 9 + "1,1,5,1,5,5,1\n")
    with pytest.raises(InputError, match="line 10: 7 numbers, where a row needs 8"):
        frames_of(tmp_path)


def test_rows_of_zeros_are_misses_and_say_so(tmp_path):
    write_rows(tmp_path / "data/a/groundtruth_rect.txt", [*MOVING[:3], [0] * 4])
    scored = score("otb", tmp_path / "data", write_rows(tmp_path / "a.txt", MOVING))
    assert scored.metrics["auc"] == pytest.approx(15 / 21)
    assert "1 row of truth with no area, such as 0,0,0,0, scored as a miss, in a" in scored.warnings[0]


@pytest.mark.parametrize("rules", ["otb", "lasot", "got10k"])
@pytest.mark.parametrize(
    ("first", "words"), [(None, "the first row is not the given box"), (MOVING[0], "look like x1,y1,x2,y2")]
)
def test_corners_in_place_of_sizes_are_noticed(tmp_path, rules, first, words):
    write_sequence(tmp_path / "data", "a", MOVING)
    corners = [[x, y, x + width, y + height] for x, y, width, height in MOVING]
    results = write_rows(tmp_path / "a.txt", [first or corners[0], *corners[1:]])
    assert words in str(score(rules, tmp_path / "data", results).warnings)
    assert "x,y,width" not in str(score(rules, tmp_path / "data", write_rows(results, MOVING)).warnings)


def test_pytrackings_repetitions_are_one_tracker(tmp_path):
    write_rows(tmp_path / "data/a/groundtruth_rect.txt", [BOX] * 2)
    for run, second, seconds in (("dimp_000", BOX, 0.1), ("dimp_001", [90, 90, 5, 5], 0.3)):
        write_rows(tmp_path / f"results/{run}/a.txt", [BOX, second], "\t")
        write_rows(tmp_path / f"results/{run}/a_time.txt", [seconds] * 2)
    metrics = score("otb", tmp_path / "data", tmp_path / "results").metrics
    assert (metrics["auc"], metrics["fps"]) == pytest.approx((15 / 21, 5))

    write_rows(tmp_path / "results/atom_000/a.txt", [BOX] * 2)
    with pytest.raises(InputError, match="but atom_000, dimp_000, dimp_001; name one tracker's folder"):
        score("otb", tmp_path / "data", tmp_path / "results")


def test_got10k_inside_a_wrapping_folder_and_with_accents_stored_either_way(tmp_path):
    split = write_sequence(tmp_path / "download/GOT-10k/val", "cafe\u0301", MOVING).parent
    (split / "list.txt").write_text("caf\u00e9\n")
    write_rows(tmp_path / "results/caf\u00e9.txt", MOVING)
    assert score("got10k", tmp_path / "download", tmp_path / "results").metrics["ao"] == 1


@pytest.mark.parametrize(("images", "shown"), [(1, 0), (4, 4), (5, 0)])
def test_a_page_shows_frames_only_if_there_is_one_for_each_row(tmp_path, images, shown):
    write_frames(write_rows(tmp_path / "data/a/groundtruth.txt", MOVING).parent, images)
    (sequence,) = score("otb", tmp_path / "data", write_rows(tmp_path / "a.txt", MOVING)).score.explain()
    assert len(sequence.files) == shown
