import shutil

import pytest

from tests.datasets.tracking.layouts import BOX, write_rows, write_sequence, write_test_sequence, write_track

HALF = [10, 10, 20, 10]


@pytest.fixture
def data(tmp_path):
    """Results that score 1 on val, and 0.5 on train."""
    for name in ("One", "Two"):
        write_sequence(tmp_path / "data/val", name, [BOX] * 3)
        write_sequence(tmp_path / "data/train", name, [HALF] * 3)
        write_track(tmp_path / "results", name, [BOX] * 3)
    return tmp_path / "data"


@pytest.fixture
def score(cli, data):
    return lambda *options, truth=data: cli("score", "got10k", truth, data.parent / "results", "--json", *options)


def test_the_split_is_val_unless_another_is_named(score, data):
    assert score().json["metrics"]["ao"] == 1
    assert score("--split", "train").json["metrics"]["ao"] == 0.5
    assert score(truth=data / "train").json["metrics"]["ao"] == 0.5
    refused = score("--split", "test")
    assert refused.status == 2
    assert "choose val, train with --split" in refused.err


def test_a_zipped_split_is_read(score, data):
    archive = shutil.make_archive(data.parent / "val_data", "zip", data, "val")
    assert score("--split", "val", truth=archive).json["metrics"]["ao"] == 1


def test_the_list_chooses_the_sequences_whatever_its_letter_case(score, data):
    (data / "val/list.txt").write_bytes(b"\xef\xbb\xbftwo\r\n\r\n")
    (data / "val/Two/groundtruth.txt").rename(data / "val/Two/GroundTruth.TXT")
    assert list(score().json["per_sequence"]) == ["Two"]
    (data / "val/list.txt").unlink()
    assert list(score().json["per_sequence"]) == ["One", "Two"]


def test_every_fault_of_a_damaged_download_comes_in_one_pass(score, data):
    write_rows(data / "val/One/cover.label", [8, 8])
    (data / "val/Two/meta_info.ini").write_text("[METAINFO]\n")
    write_sequence(data / "val", "Three", [BOX, [float("nan")] * 4])
    (write_sequence(data / "val", "Four", [BOX] * 2) / "cover.label").unlink()
    write_sequence(data / "val", "Five", [BOX] * 2)
    with open(data / "val/list.txt", "a") as listing:
        listing.write("FIVE\nSix\n../train/One\n")
    refused = score()
    assert refused.status == 2
    for words in (
        "7 problems",
        "2 rows, but groundtruth.txt has 3",
        "resolution: (1920, 1080)",
        "row 2: the box of a visible target must be finite",
        "Four: has no cover.label",
        "names 'Five' 2 times",
        "names 'Six', and there is no such folder",
        "names '../train/One', and there is no such folder",
    ):
        assert words in refused.err


def test_a_sequence_without_a_class_leaves_mao_undefined(score, data):
    (data / "val/Two/meta_info.ini").write_text("resolution: (64, 48)")
    scored = score().json
    assert (scored["metrics"]["ao"], scored["metrics"]["mao"]) == (1, None)
    assert any("no object_class" in warning for warning in scored["warnings"])


def test_a_test_sequence_is_as_long_as_its_images_and_a_gap_is_named(score, data):
    write_test_sequence(data / "test", "One", 4)
    assert "3 rows, but One has 4 frames" in score("--split", "test").err
    (data / "test/One/00000002.jpg").unlink()
    scored = score("--split", "test").json
    assert scored["metrics"]["ao"] is None
    assert any("missing from the numbering of One" in warning for warning in scored["warnings"])


def test_a_run_names_every_sequence_whose_images_and_rows_differ(cli, tmp_path):
    """The toolkit stops at the first, on a bare assertion."""
    for name, frames in (("One", 3), ("Two", 4), ("Three", 2)):
        write_sequence(tmp_path / "val", name, [BOX] * frames, images=True)
    (tmp_path / "val/One/00000002.jpg").unlink()
    shutil.copy(tmp_path / "val/Two/00000001.jpg", tmp_path / "val/Two/00000005.jpg")
    refused = cli("run", "got10k", tmp_path / "val", "static", "--out", tmp_path / "record")
    assert refused.status == 2
    assert "One: 2 images for 3 rows" in refused.err
    assert "Two: 5 images for 4 rows" in refused.err
    assert "Three" not in refused.err


def test_another_layout_is_refused(score, tmp_path):
    refused = score(truth=tmp_path / "results")
    assert refused.status == 2
    assert "is not in GOT-10k's layout" in refused.err
