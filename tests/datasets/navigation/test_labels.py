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
    np.testing.assert_array_equal(truth.collision, [0, 1, np.nan, np.nan])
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
