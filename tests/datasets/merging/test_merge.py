import json
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests import lab
from tests.datasets.detection import layouts
from tests.datasets.detection.layouts import MAP, TRUTHS, draw, write

BOX, ELSEWHERE = (40, 20, 80, 100), (150, 20, 190, 100)
# A frame's grey level tells the detector what to answer.
ANSWERS = {
    20: [("person", BOX, 0.9)],
    60: [("person", BOX, 0.7)],
    100: [("person", BOX, 0.8)],
    140: [("cyclist", BOX, 0.6)],
    180: [("cyclist", BOX, 0.5)],
}


@pytest.fixture
def merge(cli, tmp_path):
    def call(*arguments, out="merged"):
        done = cli("dataset", "merge", *arguments, "--out", tmp_path / out, "--json")
        assert done.status == 0, done.err
        return done.json

    return call


def inria(root):
    """One name in both splits, and among the negatives too."""
    for split, level in (("Train", 20), ("Test", 60)):
        write(root / split / "annotations/crop.txt", layouts.inria_text([BOX]))
        draw(root / split / "pos/crop.png", colour=(level,) * 3)
    draw(root / "Test/neg/crop.png", colour=(100,) * 3)
    return root


def tdcb(root):
    frames = [("train", 140, [("cyclist", BOX)]), ("test", 180, [("cyclist", ELSEWHERE), ("pedestrian", BOX)])]
    for number, (split, level, objects) in enumerate(frames):
        stem = f"{split}/tsinghuaDaimlerDataset/tsinghuaDaimlerDataset_2014-12-0{number + 1}_082614_000000001"
        write(root / f"labelData/{stem}_labelData.json", layouts.tdcb_frame(objects))
        draw(root / f"leftImg8bit/{stem}_leftImg8bit.png", colour=(level,) * 3)
    return root


def listed(tree, split):
    return (tree / f"ImageSets/Main/{split}.txt").read_text().split()


def test_merge_then_run_then_score_gives_the_map_worked_by_hand(merge, cli, tmp_path):
    merged = merge(inria(tmp_path / "inria"), tdcb(tmp_path / "tdcb"), "--rename", "pedestrian=person")
    assert (merged["images"], merged["classes"]) == (5, ["person", "cyclist"])
    assert any(
        "train split labels cyclists alone, so its frames are only in train" in warning
        for warning in merged["warnings"]
    )
    tree = tmp_path / "merged"
    assert {Image.open(path).format for path in (tree / "JPEGImages").iterdir()} == {"JPEG"}
    assert (len(listed(tree, "train")), len(listed(tree, "test"))) == (4, 1)

    answer = f"[dict(label=n, xyxy=b, score=s) for n, b, s in {ANSWERS}[int(image.mean() // 40) * 40 + 20]]"
    team, record = lab.detector(tmp_path / "team", answer=answer), tmp_path / "record"
    ran = cli("run", "voc2010", tree, team, "--split", "all", "--out", record, "--meter", "estimate", "--iou", 1)
    assert ran.status == 0, ran.err
    scored = cli("score", "voc2010", tree, record, "--iou", 1, "--json").json
    # Of 3 people: hit, the negative image, hit. Of 2 cyclists: hit, then false.
    person, cyclist = (1 + 2 / 3) / 3, 1 / 2
    assert scored["metrics"]["map"] == pytest.approx((person + cyclist) / 2)
    assert scored["per_class"]["person"] == {"ap": pytest.approx(person), "tp": 2, "fp": 1, "truths": 3}


def test_inria_gains_one_pixel_on_its_way_to_voc(merge, tmp_path):
    merge(inria(tmp_path / "inria"), "--split", "Train")
    (label,) = (tmp_path / "merged/Annotations").iterdir()
    assert [corner.text for corner in ElementTree.parse(label).find("object/bndbox")] == ["41", "21", "81", "101"]


def test_names_that_collide_lose_nothing(merge, cli, tmp_path):
    sources = [layouts.voc(tmp_path / place / "VOC") for place in ("one", "two")]
    draw(sources[1] / "JPEGImages/a.jpg", colour="red")
    merge(*sources)
    tree = tmp_path / "merged"
    assert len({name.casefold() for name in listed(tree, "train") + listed(tree, "test")}) == 6
    copies = sorted(path.read_bytes() for path in (tree / "JPEGImages").iterdir())
    assert copies == sorted(path.read_bytes() for source in sources for path in source.rglob("*.jpg"))
    assert cli("dataset", "stats", tree, "--json").json["objects"] == 6


@pytest.mark.parametrize("truth", TRUTHS)
def test_converted_to_coco_any_truth_scores_the_same(merge, cli, tmp_path, truth):
    merge(truth(tmp_path / "truth"), "--to", "coco", *TRUTHS[truth])
    results = layouts.voc_results(tmp_path / "found")
    scored = cli("score", "voc2010", tmp_path / "merged", results, "--iou", 1, "--json").json
    assert scored["metrics"]["map"] == pytest.approx(MAP)


def test_pycocotools_reads_the_converted_file(merge, tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    merge(layouts.voc(tmp_path / "truth"), "--to", "coco")
    read = coco.COCO(tmp_path / "merged/annotations/instances_test.json")
    rows = [
        (read.imgs[a["image_id"]]["file_name"], read.cats[a["category_id"]]["name"], a["bbox"])
        for a in read.anns.values()
    ]
    assert rows == [(f"{image}.jpg", name, layouts.xywh(box)) for image, name, box in layouts.OBJECTS]
    assert 0 not in read.anns


def test_hostile_names_stay_inside_the_tree_and_stay_text(merge, cli, tmp_path):
    document = layouts.coco_document()
    document["images"][0]["file_name"] = "../../a b.jpg"
    document["categories"][0]["name"] = "<cat & dog>"
    merge(write(tmp_path / "in/instances.json", json.dumps(document)), "--labels-only", out="deep/merged")
    assert {path.parent for path in tmp_path.rglob("*.xml")} == {tmp_path / "deep/merged/Annotations"}
    assert cli("dataset", "stats", tmp_path / "deep/merged", "--json").json["per_class"]["<cat & dog>"]["objects"] == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--rename", "cats=pet"], "did you mean 'cat'"),
        (["--rename", "cat"], "OLD=NEW"),
        (["--keep", "dog"], "no class is named 'dog'"),
        (["--ratio", "8"], "such as 8:2"),
    ],
)
def test_a_wrong_option_writes_nothing(cli, tmp_path, options, cause):
    done = cli("dataset", "merge", layouts.voc(tmp_path / "truth"), "--out", tmp_path / "merged", *options)
    assert (done.status, cause in done.err, (tmp_path / "merged").exists()) == (2, True, False)


def test_a_broken_image_leaves_no_half_tree(cli, tmp_path):
    image = layouts.voc(tmp_path / "truth") / "JPEGImages/b.jpg"
    image.write_bytes(image.read_bytes()[:300])
    done = cli("dataset", "merge", tmp_path / "truth", "--out", tmp_path / "merged")
    assert (done.status, "b.jpg" in done.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["truth"]


def test_the_drone_rules_keep_to_a_merged_trees_split_and_pixels(merge, cli, tmp_path):
    merge(lab.drone_set(tmp_path / "drones", 10), "--ratio", "7:3")
    x, y, xmax, ymax = lab.mark(int(listed(tmp_path / "merged", "test")[0]))
    team = lab.detector(tmp_path / "team", answer=f"[dict(xyxy={[x, y, xmax, ymax]})]")
    write(tmp_path / "merged/ImageSets/Main/one.txt", listed(tmp_path / "merged", "test")[0])
    for options, frames in (([], 3), (["--split", "one"], 1)):
        out = ["--out", tmp_path / f"record{frames}", "--meter", "estimate", "--json"]
        metrics = cli("run", lab.RULES, tmp_path / "merged", team, *out, *options).json["metrics"]
        assert metrics["frames"] == frames
    assert metrics["iou"] == 1


@pytest.mark.parametrize("to", ["voc", "coco"])
def test_a_converted_tree_keeps_its_levels_of_occlusion(merge, cli, tmp_path, to):
    frame = layouts.tdcb_frame([("cyclist", BOX)])
    frame["children"][0]["tags"] = ["occluded>40"]
    merge(write(tmp_path / "tdcb/a_labelData.json", frame).parent, "--to", to)
    results = write(tmp_path / "found/cyclist.txt", "").parent
    metrics = cli("score", "tdcb", tmp_path / "merged", results, "--json").json["metrics"]
    assert [metrics[f"ap_{level}_ignore"] for level in ("easy", "moderate", "hard")] == [None, None, 0]


@pytest.mark.parametrize("seed", range(6))
def test_frames_without_labels_for_people_are_not_tested_on(merge, tmp_path, seed):
    merged = merge(tdcb(tmp_path / "tdcb"), "--ratio", "1:1", "--seed", seed)
    assert merged["splits"]["test"]["objects"] == {"cyclist": 1, "pedestrian": 1}


def test_a_ratio_that_tests_on_such_frames_is_warned_of(merge, tmp_path):
    merged = merge(tdcb(tmp_path / "tdcb"), "--ratio", "0:1")
    assert any("puts 1 frame of it in test" in warning for warning in merged["warnings"])
