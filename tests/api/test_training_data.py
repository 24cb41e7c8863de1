import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from wattmark.api.training import read_training_data, validation_groups
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.generated.drones import write_drone_scenes


def read(path, share=0.25, **options):
    return read_training_data(path, ReadOptions(**options), share, seed=0)


def write_coco(folder, boxes_by_image):
    folder.mkdir(exist_ok=True)
    images = [{"id": id, "file_name": f"{id}.png", "width": 40, "height": 40} for id in boxes_by_image]
    for image in images:
        Image.new("RGB", (40, 40)).save(folder / image["file_name"])
    boxes = [(id, box) for id, boxes in boxes_by_image.items() for box in boxes]
    annotations = [{"id": n, "image_id": id, "category_id": 1, "bbox": box} for n, (id, box) in enumerate(boxes, 1)]
    document = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "cat"}]}
    (folder / "_annotations.coco.json").write_text(json.dumps(document))


@given(st.lists(st.integers(1, 30), min_size=2, max_size=12), st.floats(0.01, 0.99), st.integers(0, 99))
def test_validation_takes_just_enough_videos_and_never_all(lengths, share, seed):
    groups = tuple(f"video{video}" for video, length in enumerate(lengths) for _ in range(length))
    chosen = validation_groups(groups, share, seed)
    shares = [sum(map(groups.count, videos)) / len(groups) for videos in (chosen[:-1], chosen)]
    assert 0 < len(set(chosen)) < len(lengths)
    assert shares[0] < share
    assert shares[1] >= share or len(chosen) == len(lengths) - 1


def test_no_video_is_on_both_sides(tmp_path):
    for video in range(4):
        write_drone_scenes(tmp_path / f"car{video}", 3, video)
    data = read(tmp_path)
    training, validation = ({example.file.parent for example in side} for side in (data.training, data.validation))
    assert (len(data.training), len(data.validation), len(training), len(validation)) == (9, 3, 3, 1)


def test_a_lone_video_is_cut_in_time_with_a_warning(tmp_path):
    write_drone_scenes(tmp_path / "car1", 8, 0)
    data = read(tmp_path)
    assert [example.file.name for example in data.validation] == ["6.jpg", "7.jpg"]
    assert "one video" in data.warnings[0]


def test_boxes_stay_with_their_images_and_the_scored_split_is_left_alone(tmp_path):
    write_coco(tmp_path / "train", {2: [[2, 2, 10, 10]], 1: [[1, 1, 10, 10]]})
    write_coco(tmp_path / "test", {3: [[3, 3, 10, 10]], 4: [[4, 4, 10, 10]]})
    data = read(tmp_path)
    found = {example.file.name: example.xyxy.tolist() for example in data.training + data.validation}
    assert found == {"1.png": [1, 1, 11, 11], "2.png": [2, 2, 12, 12]}
    assert read(tmp_path, split="test").training[0].file.parent.name == "test"


def test_images_without_exactly_one_box_are_all_reported(tmp_path):
    write_coco(tmp_path, {1: [], 2: [[1, 1, 5, 5], [9, 9, 5, 5]], 3: [[1, 1, 5, 5]]})
    with pytest.raises(InputError, match=r"(?s)1 image with no object: 1.*1 image with several objects: 2"):
        read(tmp_path)
