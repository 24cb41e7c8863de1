import pytest

from tests.datasets.tracking.layouts import BOX, write_rows
from wattmark.core.rules import ReadOptions
from wattmark.datasets.tracking import otb
from wattmark.datasets.tracking.clips import workload

FAR = [200, 200, 5, 5]


@pytest.mark.parametrize("mark", [".", "-", "_"])
def test_a_folder_with_several_targets(cli, tmp_path, mark):
    write_rows(tmp_path / "otb/Jogging/groundtruth_rect.1.txt", [BOX] * 2, "\t")
    write_rows(tmp_path / "otb/Jogging/groundtruth_rect.2.txt", [FAR] * 2, " ")
    write_rows(tmp_path / "otb/Human4/groundtruth_rect.2.txt", [BOX] * 2)
    (tmp_path / "otb/Human4/groundtruth_rect.1.txt").touch()
    for name in (f"jogging{mark}1", f"Jogging{mark}2", f"Human4{mark}2"):
        write_rows(tmp_path / f"results/{name}.txt", [BOX] * 2)
    scored = cli("score", "otb", tmp_path / "otb", tmp_path / "results", "--json").json
    precisions = {name: figures["precision"] for name, figures in scored["per_sequence"].items()}
    assert precisions == {"Human4": 1, "Jogging.1": 1, "Jogging.2": 0.5}


@pytest.mark.parametrize(("name", "images", "first", "last"), [("David", 770, 300, 770), ("Diving", 231, 1, 215)])
def test_only_the_annotated_frames_are_run(tmp_path, name, images, first, last):
    write_rows(tmp_path / name / "groundtruth_rect.txt", [BOX] * (last - first + 1))
    (tmp_path / name / "img").mkdir()
    for number in range(1, images + 1):
        (tmp_path / name / f"img/{number:04d}.jpg").touch()
    files = workload(otb.read_truth(tmp_path, ReadOptions())).files
    assert [int(file.stem) for file in files] == list(range(first, last + 1))


def test_tiger1_is_never_truncated_in_silence(cli, tmp_path):
    truth = write_rows(tmp_path / "otb/Tiger1/groundtruth_rect.txt", [FAR] * 5 + [BOX] * 349)
    write_rows(tmp_path / "results/Tiger1.txt", [BOX] * 349)
    refused = cli("score", "otb", tmp_path / "otb", tmp_path / "results")
    assert refused.status == 2
    assert "349 rows, but Tiger1 has 354 frames" in refused.err
    assert "skip its first 5 frames" in refused.err

    write_rows(truth, [BOX] * 349)
    assert cli("score", "otb", tmp_path / "otb", tmp_path / "results", "--json").json["metrics"]["precision"] == 1


def test_a_sequence_that_lost_its_truth_is_not_left_out(cli, tmp_path):
    write_rows(tmp_path / "otb/Bird/groundtruth_rect.txt", [BOX] * 2)
    (tmp_path / "otb/Car/img").mkdir(parents=True)
    refused = cli("score", "otb", tmp_path / "otb", write_rows(tmp_path / "Bird.txt", [BOX] * 2))
    assert refused.status == 2
    assert "Car: has no groundtruth_rect.txt" in refused.err


def test_a_sequence_unpacked_into_a_folder_of_its_own_name_is_found(tmp_path):
    for folder in ("OTB100/Bolt", "OTB100/Board/Board"):
        write_rows(tmp_path / folder / "groundtruth_rect.txt", [BOX] * 2)
    assert [video.name for video in otb.read_truth(tmp_path, ReadOptions()).videos] == ["Board", "Bolt"]
