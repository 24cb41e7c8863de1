import pytest

from tests.datasets.detection import layouts
from tests.datasets.detection.layouts import OBJECTS, write
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.reader import read_truth

VAL = ReadOptions(split="val")


@pytest.mark.parametrize("written", ["../other/images/val", "{root}/other/images/val"])
def test_a_split_in_another_folder_is_read_from_there(tmp_path, written):
    own = layouts.yolo(tmp_path / "own")
    layouts.yolo(tmp_path / "other", OBJECTS[:1])
    write(own / "data.yaml", f"train: images/val\nval: {written.format(root=tmp_path)}\nnames: [cat, light]\n")
    assert len(read_truth(own, VAL).boxes) == 1


def test_a_path_from_another_machine_is_shortened_but_never_into_another_split(tmp_path):
    own = layouts.yolo(tmp_path / "own")
    write(own / "data.yaml", "val: C:\\pets\\images\\val\nnames: [cat, light]\n")
    assert len(read_truth(own, VAL).boxes) == 3
    write(own / "data.yaml", "train: images/val\nval: ../gone/images/val\nnames: [cat, light]\n")
    with pytest.raises(InputError, match="has no split 'val'"):
        read_truth(own, VAL)


def test_names_are_taken_from_the_datasets_folder_and_not_from_above_it(tmp_path):
    birds = tmp_path / "birds"
    write(birds / "labels/a.txt", "0 0.5 0.5 0.25 0.25\n")
    layouts.draw(birds / "images/a.jpg")
    write(tmp_path / "coco.names", "person\n")
    assert read_truth(birds, ReadOptions()).classes == ("0",)
    write(birds / "classes.txt", "robin\n")
    assert read_truth(birds / "labels", ReadOptions()).classes == ("robin",)


def test_a_yaml_that_only_counts_its_classes_and_has_lost_a_split(tmp_path):
    own = layouts.yolo(tmp_path)
    truth = read_truth(write(own / "data.yaml", "train: images/val\nval: gone\nnc: 2\n"), ReadOptions())
    assert truth.classes == ("0", "1")
    assert f"found no val at {own / 'gone'}" in truth.warnings[0]
