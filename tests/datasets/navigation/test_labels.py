import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.datasets.navigation.layouts import HEADER, write_frames, write_lines
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.navigation.dronet import read_truth


def read(path, split=None):
    return read_truth(path, ReadOptions(split=split))


@given(numbers=st.lists(st.integers(0, 10**19), min_size=1, max_size=12, unique=True).map(sorted))
def test_frames_pair_with_labels_in_numeric_order_across_gaps(tmp_path_factory, numbers):
    folder = tmp_path_factory.mktemp("drive")
    names = [f"frame_{number}.pgm" for number in numbers]
    for name in [*names, "notes.md", ".DS_Store", "._frame_1.pgm"]:
        (folder / name).touch()
    write_lines(folder / "sync_steering.txt", "# angle", *range(len(names)))
    truth = read(folder)
    assert [file.name for file in truth.drives[0].files] == names
    assert truth.steering.tolist() == list(range(len(names)))


def test_the_original_layout(tmp_path):
    for name in ("testing/HMB_3", "testing/GOPR01", "training/HMB_1"):
        write_frames(tmp_path / name / "images", "10.png", "9.png")
        write_lines(tmp_path / name / "labels.txt", 0, 1)
    write_lines(tmp_path / "testing/HMB_3/sync_steering.txt", "# angle,torque", "0.25,7.5", "-0.5,7.5")
    truth = read(tmp_path)
    assert [drive.name for drive in truth.drives] == ["GOPR01", "HMB_3"]
    np.testing.assert_array_equal(truth.steering, [np.nan, np.nan, 0.25, -0.5])
    np.testing.assert_array_equal(truth.collision, [0, 1, 0, 1])
    assert [drive.name for drive in read(tmp_path, "train").drives] == ["HMB_1"]


def test_the_angle_is_found_behind_a_column_of_row_numbers(tmp_path):
    write_lines(tmp_path / "sync_steering.txt", ",# angle,torque", "0,0.25,7.5", "1,-0.5,7.5")
    assert read(tmp_path).steering.tolist() == [0.25, -0.5]


def test_udacitys_table_names_frames_without_their_prefix_and_in_any_order(tmp_path):
    write_frames(tmp_path, "frame_9.pgm", "frame_10.pgm")
    write_lines(tmp_path / "labels.csv", "image_name,steering_angle", "10.pgm,0.5", "9.pgm,-0.25")
    assert read(tmp_path).steering.tolist() == [-0.25, 0.5]


def test_every_count_that_does_not_match_is_refused(cli, tmp_path):
    for name, labels in (("few", [0]), ("right", [0, 1]), ("many", [0, 1, 1])):
        write_frames(tmp_path / "data" / name, "1.pgm", "2.pgm")
        write_lines(tmp_path / "data" / name / "labels.txt", *labels)
    refused = cli("score", "dronet", tmp_path / "data", write_lines(tmp_path / "results.csv", HEADER))
    assert refused.status == 2
    assert "2 problems" in refused.err
    assert "few/labels.txt: 1 label for 2 frames" in refused.err
    assert "many/labels.txt: 3 labels for 2 frames" in refused.err


@pytest.mark.parametrize(
    ("frames", "file", "lines", "message"),
    [
        (["1.pgm", "2.pgm"], "labels.txt", [0, 2], "label 2 is 2, and must be 0 or 1"),
        (["1.pgm", "2.pgm"], "sync_steering.txt", ["nan", 0], "label 1 is nan, and must be a finite number"),
        (["1.pgm", "1.png"], "labels.txt", [0, 1], "twice"),
        (["1.pgm", "cover.png"], "labels.txt", [0, 1], "cover.png has no number"),
        ([], "labels.csv", ["image_name,steering_angle", "1.pgm,0.5", "Total,0.5"], "Total has no number"),
        (["1.pgm"], "labels.csv", ["image_name,steering_angle", "2.pgm,0.5"], "there is no such frame"),
        (["1.pgm"], "notes.txt", [], "has frames but no sync_steering.txt"),
        ([], "notes.txt", [], "none of DroNet's layouts"),
    ],
)
def test_labels_that_cannot_be_trusted_are_refused(tmp_path, frames, file, lines, message):
    write_frames(tmp_path / "drive", *frames)
    write_lines(tmp_path / "drive" / file, *lines)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_training_frames_are_never_pooled_with_the_test(tmp_path):
    for split in ("training", "testing"):
        write_lines(tmp_path / "collision_dataset" / split / f"{split}_drive/labels.txt", 0)
    with pytest.raises(InputError, match="holds the splits testing, training"):
        read(tmp_path)


@pytest.mark.parametrize(
    "lines",
    [
        ["frame;Steering angle;speed", "7;0,25;3", "8;-0,5;3"],
        ["time, steer", "1000, 0.25", "1001, -0.5"],
        ["# time steer", "1000 0.25", "1001 -0.5"],
        ["Steering, drive 3", "# angle,torque", "0.25,7", "-0.5,7"],
        ["0.25,7.5", "-0.5,7.5"],
    ],
)
def test_the_steering_is_found_among_other_columns(tmp_path, lines):
    write_lines(tmp_path / "sync_steering.txt", *lines)
    assert read(tmp_path).steering.tolist() == [0.25, -0.5]


@pytest.mark.parametrize(
    "lines",
    [
        ["t,lenkung", "5,0.25", "6,-0.5"],
        ["1000,0.25", "1001,-0.5", "1002,0"],
        ["0,1", "1,0.5", "2,0"],
        ["1000,0.25", "1000,-0.5", "1001,0"],
        ["0,0.25", "0.05,-0.5", "0.1,0"],
    ],
)
def test_a_first_column_that_may_be_a_time_is_not_taken_for_the_steering(tmp_path, lines):
    write_lines(tmp_path / "sync_steering.txt", *lines)
    with pytest.raises(InputError, match="cannot tell which column holds the steering"):
        read(tmp_path)


def test_a_flight_log_has_both_labels_and_may_name_each_frames_split(tmp_path):
    write_frames(tmp_path / "flight/images", "9.jpg", "10.jpg", "11.jpg")
    rows = "11.jpg,0.5,1,test", "10.jpg,0.1,0,train", "9.jpg,-0.25,0,test"
    log = write_lines(
        tmp_path / "flight/labels_partitioned.csv", "filename,label_yaw_rate,label_collision,partition", *rows
    )
    for path in (tmp_path, log):
        truth = read(path)
        assert (truth.steering.tolist(), truth.collision.tolist()) == ([-0.25, 0.5], [0, 1])
        assert [file.name for file in truth.drives[0].files] == ["9.jpg", "11.jpg"]
        assert read(path, "training").steering.tolist() == [0.1]
    with pytest.raises(InputError, match="choose test, train with --split"):
        read(tmp_path, "val")


def test_a_flight_logs_columns_can_be_named(tmp_path):
    write_frames(tmp_path / "images", "1.jpg", "2.jpg")
    write_lines(tmp_path / "log.csv", "Bild,Gier,Treffer", "images/2.jpg,0.5,true", "images/1.jpg,0,false")
    with pytest.raises(InputError, match="--truth-format steering=COLUMN"):
        read(tmp_path)
    truth = read_truth(tmp_path, ReadOptions(truth_format="file=Bild,steering=Gier,collision=Treffer"))
    assert (truth.steering.tolist(), truth.collision.tolist()) == ([0, 0.5], [0, 1])


def test_two_rows_are_too_few_to_tell_a_time_from_the_steering(tmp_path):
    write_lines(tmp_path / "sync_steering.txt", "0.0,0.3", "0.1,-0.2")
    with pytest.raises(InputError, match="cannot tell which column holds the steering"):
        read(tmp_path)
