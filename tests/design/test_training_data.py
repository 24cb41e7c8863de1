import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests import lab
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.reader import read_single_objects
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.design.training_data import Labelled, validation_groups
from wattmark.models.skynet import ANCHORS_WH, Head, member
from wattmark.models.training.examples import IGNORED


def read(path, **options):
    return Labelled.read(path, ReadOptions(**options))


def write_coco(folder, boxes_by_image):
    folder.mkdir(exist_ok=True)
    images = [{"id": id, "file_name": f"{id}.png", "width": 40, "height": 40} for id in boxes_by_image]
    for image in images:
        Image.new("RGB", (40, 40)).save(folder / image["file_name"])
    boxes = [(id, box) for id, boxes in boxes_by_image.items() for box in boxes]
    annotations = [{"id": n, "image_id": id, "category_id": 1, "bbox": box[:4]} for n, (id, box) in enumerate(boxes, 1)]
    for annotation, (_, box) in zip(annotations, boxes, strict=True):
        annotation.update(*box[4:])
    categories = [{"id": id, "name": name} for id, name in enumerate(("cat", "bird", "dog"), 1)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "_annotations.coco.json").write_text(json.dumps(document))


@given(st.lists(st.integers(1, 30), min_size=2, max_size=12), st.floats(0.01, 0.99), st.integers(0, 99))
def test_validation_takes_just_enough_videos_and_never_all(lengths, share, seed):
    groups = tuple(f"video{video}" for video, length in enumerate(lengths) for _ in range(length))
    chosen = validation_groups(groups, share, seed)
    shares = [sum(map(groups.count, videos)) / len(groups) for videos in (chosen[:-1], chosen)]
    assert 0 < len(set(chosen)) < len(lengths)
    assert shares[0] < share
    assert shares[1] >= share or len(chosen) == len(lengths) - 1


def test_a_video_that_is_most_of_the_data_is_learned_from():
    groups = ("long",) * 100 + ("short", "brief") * 2
    assert all(sorted(validation_groups(groups, 0.1, seed)) == ["brief", "short"] for seed in range(6))


def test_no_video_is_on_both_sides(tmp_path):
    for video in range(4):
        write_drone_scenes(tmp_path / f"car{video}", 3, video)
    sides = read(tmp_path).divided(0.25, seed=0)
    assert [(len(side), len({example.file.parent for example in side.examples})) for side in sides] == [(9, 3), (3, 1)]


def test_a_lone_video_is_cut_in_time(tmp_path):
    write_drone_scenes(tmp_path / "car1", 8, 0)
    _, kept_out = read(tmp_path).divided(0.25, seed=0)
    assert [example.file.name for example in kept_out.examples] == ["6.jpg", "7.jpg"]


def test_boxes_stay_with_their_images_and_the_scored_split_is_left_alone(tmp_path):
    write_coco(tmp_path / "train", {2: [[2, 2, 10, 10]], 1: [[1, 1, 10, 10]]})
    write_coco(tmp_path / "test", {3: [[3, 3, 10, 10]], 4: [[4, 4, 10, 10]]})
    data = read(tmp_path)
    found = {example.file.name: example.xyxy.tolist() for side in data.divided(0.5, 0) for example in side.examples}
    assert found == {"1.png": [[1, 1, 11, 11]], "2.png": [[2, 2, 12, 12]]}
    assert data.head_for(member("C")) == Head(ANCHORS_WH, ("cat",))
    assert read(tmp_path, split="test").examples[0].file.parent.name == "test"


def test_single_objects_come_in_the_order_of_their_images(tmp_path):
    write_coco(tmp_path, {2: [[2, 2, 5, 5]], 1: [[1, 1, 9, 9]]})
    for truth in (read(tmp_path).truth, read_single_objects(tmp_path, ReadOptions(truth_format="coco"))):
        assert (truth.boxes.xyxy[:, 0].tolist(), truth.area.tolist()) == ([1, 2], [81, 25])


def test_many_objects_get_their_classes_and_anchors_of_their_own_sizes(tmp_path):
    dog, crowd = {"category_id": 3}, {"category_id": 2, "iscrowd": 1}
    write_coco(tmp_path, {1: [], 2: [[0, 0, 20, 40, dog], [1, 1, 30, 30, crowd], [9, 9, 4, 2]], 3: [[1, 1, 10, 10]]})
    data = read(tmp_path)
    assert [example.labels.tolist() for example in data.examples] == [[], [1, IGNORED, 0], [0]]
    # A frame of 40 x 40 pixels becomes 40 x 20 cells.
    assert data.head_for(member("C")) == Head(((4, 1), (10, 5), (20, 20)), ("cat", "dog"), 0.01)
    assert data.part(np.array([1])).truth.crowd.tolist() == [False, True, False]


def test_unlabelled_regions_stay_with_their_images_and_are_no_background(tmp_path):
    car, region = "2,2,9,9,1,4,0,0\n", "20,20,10,10,0,0,0,0\n"
    for folder in ("annotations", "images"):
        (tmp_path / folder).mkdir()
    for name, lines in {"a": region + car, "b": car, "c": region + car + car}.items():
        (tmp_path / f"annotations/{name}.txt").write_text(lines)
        Image.new("RGB", (40, 40)).save(tmp_path / f"images/{name}.jpg")
    part = read(tmp_path).part(np.array([1, 2]))
    assert part.truth.ignored.image.tolist() == [1]
    assert [example.labels.tolist() for example in part.examples] == [[0], [0, 0, IGNORED]]
    assert part.examples[1].xyxy[-1].tolist() == [20, 20, 30, 30]


def test_a_part_gets_the_head_that_the_whole_needs(tmp_path):
    write_coco(tmp_path, {1: [[1, 1, 5, 5]], 2: [[1, 1, 5, 5]] * 2})
    assert read(tmp_path).part(np.array([0])).head_for(member("C")).many


def test_training_must_be_left_an_object(tmp_path):
    (kept_out,) = validation_groups(("1", "2"), 0.5, seed=0)
    write_coco(tmp_path, {1: [], 2: []} | {int(kept_out): [[1, 1, 5, 5]]})
    with pytest.raises(InputError, match="too few objects"):
        read(tmp_path).divided(0.5, seed=0)


def test_a_dataset_without_an_object_is_refused(tmp_path):
    write_coco(tmp_path, {1: [], 2: [[1, 1, 5, 5, {"iscrowd": 1}]]})
    with pytest.raises(InputError, match="no object to learn from"):
        read(tmp_path)


def test_lanes_are_not_learned_as_boxes(shared):
    data = read(shared / "dac-sdc/data/driving20")
    boxes = sum(polygons is None for polygons in data.truth.boxes.polygons)
    assert sum(len(example.xyxy) for example in data.examples) == boxes < len(data.truth.boxes)


def test_a_difficult_flag_leaves_one_object_an_image_as_it_is(tmp_path):
    label = lab.drone_set(tmp_path / "data") / "0.xml"
    label.write_text(label.read_text().replace("</name>", "</name><difficult>1</difficult>"))
    data = Labelled.read(tmp_path / "data", ReadOptions(truth_format="voc"))
    assert (data.one_object_each, data.examples[0].labels.tolist()) == (True, [0])
