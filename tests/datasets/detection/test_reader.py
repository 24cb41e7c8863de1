"""Any format of results against any format of truth, as clean files and as people save them."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import lab
from tests.datasets.detection import layouts
from tests.datasets.detection.layouts import CLASSES, IMAGES, MAP, RESULTS, TRUTHS
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.reader import read_results, read_truth

each_truth = pytest.mark.parametrize("truth", TRUTHS)
each_results = pytest.mark.parametrize("results", RESULTS)

SAVINGS = {
    "BOM and CRLF": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "empty lines": lambda text: (text.replace("\n", "\n\n") + "\n").encode(),
    "no last newline": lambda text: text.rstrip("\n").encode(),
}


def text_files(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.suffix not in (".jpg", ".png")]


@each_truth
@each_results
def test_every_pairing_gives_the_value_worked_by_hand(score, tmp_path, truth, results):
    found = score(truth(tmp_path / "truth"), results(tmp_path / "found"), *TRUTHS[truth], *RESULTS[results])
    assert found["metrics"]["map"] == pytest.approx(MAP)
    assert found["per_class"]["cat"] == {"ap": pytest.approx(5 / 6), "tp": 2, "fp": 1, "truths": 2}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(("truth", "results"), list(zip(TRUTHS, [*RESULTS, *RESULTS], strict=False)))
def test_files_as_people_save_them(score, tmp_path, truth, results, saving):
    paths = truth(tmp_path / "truth"), results(tmp_path / "found")
    for file in text_files(tmp_path):
        file.write_bytes(SAVINGS[saving](file.read_text()))
        file.with_name(f"._{file.name}").write_bytes(b"\0\5\26\7")
    assert score(*paths, *TRUTHS[truth], *RESULTS[results])["metrics"]["map"] == pytest.approx(MAP)


@each_results
def test_zips_with_a_wrapping_folder_and_capital_suffixes(score, tmp_path, results):
    layouts.voc(tmp_path / "VOCdevkit/VOC2007")
    results(tmp_path / "found")
    for file in text_files(tmp_path):
        file.rename(file.with_suffix(file.suffix.upper()))
    zips = [shutil.make_archive(tmp_path / name, "zip", tmp_path, name) for name in ("VOCdevkit", "found")]
    assert score(*zips, *RESULTS[results])["metrics"]["map"] == pytest.approx(MAP)


@pytest.mark.parametrize("separator", ["\t", ",", ", ", ";", "   "])
def test_other_separators_under_a_heading(score, tmp_path, separator):
    results = layouts.voc_results(tmp_path / "found")
    for file in results.iterdir():
        file.write_text(("image score xmin ymin xmax ymax\n" + file.read_text()).replace(" ", separator))
    assert score(layouts.voc(tmp_path / "truth"), results)["metrics"]["map"] == pytest.approx(MAP)


@each_results
@pytest.mark.parametrize("rules", ["voc2007", "coco"])
def test_empty_results_score_zero(score, tmp_path, results, rules):
    found = score(layouts.coco(tmp_path / "truth"), results(tmp_path / "found", []), rules=rules)
    assert next(iter(found["metrics"].values())) == 0


@pytest.mark.parametrize("truth", [truth for truth in TRUTHS if truth is not layouts.tdcb])
def test_a_run_answers_from_zero_and_the_dataset_converts(cli, tmp_path, truth):
    origin = 1 if truth is layouts.voc else 0
    data = truth(tmp_path / "truth", [(image, "cat", (16, 16, 48, 64)) for image in IMAGES])
    answer = [{"xyxy": [edge - origin for edge in (16, 16, 48, 64)], "score": 1, "label": "cat"}]
    team = lab.detector(tmp_path / "team", answer=repr(answer))
    options = ["--iou", 1, "--meter", "estimate", "--isolation", "none", *TRUTHS[truth], "--json"]
    assert cli("run", "voc2010", data, team, "--out", tmp_path / "record", *options).json["metrics"]["map"] == 1


@each_truth
def test_a_label_without_its_image_stops_a_run_before_it_starts(cli, tmp_path, truth):
    data = truth(tmp_path / "truth")
    next(path for path in data.rglob("b*") if path.suffix in (".jpg", ".png")).unlink()
    done = cli("run", "voc2010", data, "centre-box", "--out", tmp_path / "record", *TRUTHS[truth])
    assert done.status == 2
    assert "no image was found for 1 label of 3 (b)" in done.err
    assert not (tmp_path / "record").exists()


@st.composite
def boxes(draw):
    x, y, width, height = (draw(st.integers(low, high)) / 4 for low, high in ((0, 400), (0, 200), (1, 400), (1, 200)))
    return draw(st.sampled_from(IMAGES)), draw(st.sampled_from(CLASSES)), (x, y, x + width, y + height)


def rows(names, held, *more):
    labelled = zip(held.boxes.image, held.boxes.label, held.boxes.xyxy.tolist(), *more, strict=True)
    return sorted((names[image], held.classes[label], tuple(xyxy), *rest) for image, label, xyxy, *rest in labelled)


@given(
    truth=st.sampled_from(list(TRUTHS)),
    results=st.sampled_from(list(RESULTS)),
    objects=st.lists(boxes(), min_size=1, max_size=8),
    found=st.lists(st.tuples(boxes(), st.floats(0, 1)).map(lambda pair: (*pair[0], pair[1])), max_size=8),
)
def test_every_box_is_read_as_it_was_written(tmp_path_factory, truth, results, objects, found):
    folder = tmp_path_factory.mktemp("scene")
    options = ReadOptions(None, *(next(iter(words[1:]), None) for words in (TRUTHS[truth], RESULTS[results])))
    labels = read_truth(truth(folder / "truth", objects), options)
    assert rows(labels.images, labels) == sorted(objects)
    detections = read_results(results(folder / "found", found), labels, options)
    assert rows(labels.images, detections, detections.score.tolist()) == sorted(found)


def test_cyclist_results_may_be_named_after_the_image_files(score, tmp_path):
    found = [(f"{image}_leftImg8bit", *rest) for image, *rest in layouts.FOUND]
    scored = score(layouts.tdcb(tmp_path / "truth"), layouts.voc_results(tmp_path / "found", found))
    assert scored["metrics"]["map"] == pytest.approx(MAP)
