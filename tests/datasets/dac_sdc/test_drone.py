import csv
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.dac_sdc import drone, drone_results
from wattmark.datasets.images import workload

RULES = "dac-sdc-2020-fpga"
BOX = (10, 20, 19, 29)
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def found(box=BOX, name="0", order=range(4)):
    corners = "".join(f"<{CORNERS[index]}>{box[index]}</{CORNERS[index]}>" for index in order)
    return f"<object><name>{name}</name><bndbox>{corners}</bndbox></object>"


def label(*arguments, **keywords):
    size = "<size><width>640</width><height>360</height></size>"
    return f"<annotation><filename>0</filename>{size}{found(*arguments, **keywords)}</annotation>"


def image(name, box=BOX):
    return f"<image><filename>{name}</filename>{found(box)}</image>\n"


def run(*images, head="<runtime>2</runtime><energy>10</energy>", tail=""):
    return f"<results>\n{head}\n{''.join(images)}{tail}</results>\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read_truth(path):
    return drone.read_truth(path, ReadOptions())


def read_results(path, truth):
    return drone_results.read_results(path, truth, ReadOptions())


@pytest.fixture
def labels(tmp_path):
    return write(tmp_path / "labels", {"0.xml": label(), "1.xml": label()})


@pytest.fixture
def score(cli, labels, tmp_path):
    return lambda content: cli("score", RULES, labels, write(tmp_path, {"r.xml": content}) / "r.xml", "--json")


@pytest.fixture
def videos(tmp_path):
    files = {
        "boat1/000001.xml": label(name="boat1"),
        "car10/000001.xml": label((0, 0, 9, 9), "car10"),
        "car2/000001.xml": label(name="car2"),
    }
    return write(tmp_path / "videos", files)


@pytest.mark.parametrize("results", ["sdu_good", "converted/sdu_good.xml"])
def test_a_real_run_gets_the_official_mean_in_both_formats(cli, shared, results):
    data = shared / "dac-sdc/data"
    official = json.loads((data / "expected/sample1000.json").read_text())["sdu_good"]["all_1000"]["unrounded"]
    scored = cli("score", RULES, data / "sample1000", data / "sample1000/results" / results, "--json").json
    assert scored["metrics"]["iou"] == pytest.approx(official["iou"], abs=1e-12)
    assert scored["metrics"]["total"] is None


def test_each_image_of_a_real_broken_run_gets_the_official_overlap(shared):
    from wattmark.api.scoring import score

    data = shared / "dac-sdc/data"
    entry = score(RULES, data / "sample1000/labels", data / "sample1000/results/converted/sdu_broken.xml")
    with open(data / "expected/sample1000_per_image.csv") as file:
        official = [float(row["sdu_broken_iou_plus1"]) for row in csv.DictReader(file)]
    assert entry.score.explain().iou.tolist() == pytest.approx(official, abs=1e-12)
    assert any("861 inverted boxes" in warning for warning in entry.warnings)


@pytest.mark.parametrize(("year", "seconds"), [(2019, 0.033437728), (2020, 0.022290945), (2022, 1.973834276)])
def test_the_official_examples_are_read(shared, year, seconds):
    data = shared / "dac-sdc/data"
    example = data / f"format_examples/{year}_results.xml"
    detections = read_results(example, read_truth(data / "sample300"))
    assert len(detections.boxes) == example.read_text().count("<image>")
    assert detections.seconds == pytest.approx(seconds)


def test_a_real_training_frame_comes_with_its_image(shared):
    truth = read_truth(shared / "dac-sdc/data/train_layout")
    assert (truth.images, truth.classes, truth.sequences) == (("boat1/000001",), ("boat",), ("boat1",))
    assert truth.boxes.xyxy.tolist() == [[196, 164, 273, 323]]
    assert workload(truth).files[0].is_file()


def test_the_flat_layout_is_sorted_numerically(tmp_path):
    assert read_truth(write(tmp_path, {f"{n}.xml": label() for n in (10, 2, 1)})).images == ("1", "2", "10")


def test_stems_that_repeat_between_videos_stay_apart(videos, tmp_path, cli):
    truth = read_truth(videos)
    assert truth.images == ("boat1/000001", "car2/000001", "car10/000001")
    assert truth.classes == ("boat", "car")
    single = run(image("car10/000001.jpg"), image("C:\\data\\car2\\000001.jpg"), image("/data/boat1/000001.jpg"))
    write(tmp_path, {"r.xml": single, **{f"team/{name}.xml": label() for name in truth.images}})
    for results in ("r.xml", "team"):
        scored = cli("score", RULES, videos, tmp_path / results, "--json").json
        assert scored["metrics"]["iou"] == pytest.approx(2 / 3)
        assert scored["per_class"]["car"]["iou"] == 0.5


def test_a_stem_that_several_videos_share_is_not_guessed(videos, tmp_path):
    write(tmp_path, {"r.xml": run(image("000001.jpg"))})
    with pytest.raises(InputError, match=r"3 videos have a frame '000001\.jpg'; name the video too"):
        read_results(tmp_path / "r.xml", read_truth(videos))


@given(st.tuples(*[st.floats(-1e6, 1e6) | st.integers(-999, 999)] * 4), st.permutations(range(4)))
def test_corners_are_read_by_name(tmp_path, box, order):
    assert read_truth(write(tmp_path, {"0.xml": label(box, order=order)})).boxes.xyxy.tolist() == [list(box)]


@given(st.permutations(range(300)), st.integers(0, 40_000))
def test_a_long_run_is_read_whole_wherever_its_parts_end(tmp_path, order, padding):
    if not (tmp_path / "labels").exists():
        write(tmp_path / "labels", {f"{n}.xml": label() for n in range(300)})
    images = [image(f"{n}.jpg", (n, 0, 500, 9)) for n in order]
    text = run(*images, head=f"<runtime>2</runtime><!--{' ' * padding}-->", tail="<energy>7</energy>")
    detections = read_results(write(tmp_path, {"r.xml": text}) / "r.xml", read_truth(tmp_path / "labels"))
    assert detections.boxes.image.tolist() == detections.boxes.xyxy[:, 0].tolist() == order
    assert (detections.seconds, detections.energy_j) == (2, 7)


PLAIN = run(image("0.jpg"), image("1.jpg", (15, 20, 24, 29)))


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(".jpg", ".JPG"),
        PLAIN.replace(".jpg", ""),
        PLAIN.replace("<filename>", "<filename>\n  images/").replace("</", " </"),
        PLAIN.replace("<image>", "<!-- <image><filename>7</filename></image> --><image id='1'>"),
        PLAIN.replace(">15<", "><![CDATA[15.0]]><"),
    ],
)
def test_results_as_other_programs_write_them(score, content):
    metrics = score(content).json["metrics"]
    assert [metrics[key] for key in ("iou", "fps", "power_w")] == pytest.approx([(1 + 1 / 3) / 2, 1, 5])


def test_a_left_out_image_is_a_miss_and_buys_no_speed(score):
    scored = score(run(image("1.jpg"))).json
    assert (scored["metrics"]["iou"], scored["metrics"]["fps"]) == (0.5, 0.5)
    assert any("leave out 1 of 2 images" in warning for warning in scored["warnings"])


def test_empty_results_score_zero(score, cli, labels, tmp_path):
    (tmp_path / "nothing").mkdir()
    assert score("<results/>").json["metrics"]["iou"] == 0
    assert cli("score", RULES, labels, tmp_path / "nothing", "--json").json["metrics"]["iou"] == 0


def test_a_box_too_large_for_arithmetic_is_a_miss(score):
    finished = score(run(image("0.jpg"), image("1.jpg", (-1.7e308, 1e308, 1.7e308, 1e308))))
    assert finished.json["metrics"]["iou"] == 0.5


BOMB = '<!DOCTYPE results [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><results>&b;</results>'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (run(image("0.jpg"), image("0.png")), "image 2 (0.png): '0.png' is answered twice"),
        (run(image("7.jpg")), "image 1 (7.jpg): the dataset has no image"),
        (run(image("")), "image 1: it has no filename"),
        (run(image("1.jpg", (0, "nan", 9, 9))), "image 1 (1.jpg): ymin is nan"),
        (run(image("1.jpg", ("-inf", 0, "inf", 9))), "xmin is -inf"),
        (run(image("1.jpg", (0, 0, "9,5", 9))), "xmax '9,5' is not a number"),
        (run(image("1.jpg", (0, 0, 9, ""))), "the box has no ymax"),
        (run(image("1.jpg").replace("bndbox", "box")), "has no bndbox"),
        (run(head="<runtime>2 s</runtime>"), "runtime '2 s' is not a number"),
        (PLAIN[:-30], "line 4: broken or cut-off XML"),
        (PLAIN + PLAIN, "broken or cut-off XML"),
        ("", "broken or cut-off XML"),
        ('<?xml version="1.0" encoding="shift_jis"?><results/>', "save the file as UTF-8"),
        (BOMB, "defines XML entities"),
        (BOMB.encode("utf-16"), "defines XML entities"),
        (label(), "for one file per image, give their folder"),
    ],
)
def test_bad_results_are_refused_with_file_record_and_cause(score, content, message):
    finished = score(content)
    assert finished.status == 2
    assert "r.xml" in finished.err
    assert message in finished.err


def test_all_problems_are_reported_in_one_pass(score):
    assert "3 problems" in score(run(image("7.jpg"), image("0.jpg", (0, 0, "x", 9)), image("8.jpg"))).err


@pytest.mark.parametrize(
    ("content", "message"),
    [("<annotation/>", "has no object"), (label()[:-5], "cut-off XML"), (run(), "holds results, not a label")],
)
def test_a_bad_label_is_named(labels, content, message):
    with pytest.raises(InputError, match=rf"2\.xml.*{message}"):
        read_truth(write(labels, {"2.xml": content}))


def test_labels_without_images_cannot_be_run(labels):
    with pytest.raises(InputError, match="no image was found for 1 label of 2"):
        workload(read_truth(write(labels, {"0.jpg": b""})))


def test_a_zip_of_the_starter_kits_result_folder(cli, labels, tmp_path):
    write(tmp_path / "upload", {"result/red/results.xml": PLAIN, "__MACOSX/._results.xml": b"\0"})
    archive = shutil.make_archive(tmp_path / "upload", "zip", tmp_path / "upload")
    assert cli("score", RULES, labels, archive, "--json").json["metrics"]["iou"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("log", "text"),
    [
        ("red.txt", "\npynquser Frames per second: 24.5\n"),
        ("alltime.txt", "red Frames per second:24.5, imgNum: 2, runtime: 0.08\nblue Frames per second:9\n"),
        ("alltime.txt", "REDFrames per second:3, imgNum: 2, runtime: 1\r\n\r\nREDFrames per second:24.5\r\n"),
    ],
)
@pytest.mark.parametrize("named", ["result", "result/xml/red"])
def test_the_timing_log_gives_the_speed(cli, labels, tmp_path, log, text, named):
    write(tmp_path / "result", {"xml/red/0.xml": label(), "xml/red/1.xml": label(), f"time/{log}": text})
    metrics = cli("score", RULES, labels, tmp_path / named, "--json").json["metrics"]
    assert (metrics["iou"], metrics["fps"], metrics["energy_j"]) == (1, 24.5, None)


def test_another_teams_speed_is_not_borrowed(labels, tmp_path):
    files = {"xml/red/0.xml": label(), "xml/blue/0.xml": label(), "time/alltime.txt": "blue Frames per second: 9"}
    result = write(tmp_path / "result", files)
    detections = read_results(result / "xml/red", read_truth(labels))
    assert detections.fps is None
    assert "alltime.txt has no line for red, so the speed is unknown" in detections.warnings
    with pytest.raises(InputError, match="name one team's"):
        read_results(result, read_truth(labels))


def test_another_videos_results_are_not_taken_for_this_ones(cli, tmp_path):
    (tmp_path / "boat1").mkdir()
    (tmp_path / "boat1/000001.xml").write_text(label(name="boat1"))
    for video, status in (("boat1", 0), ("car1", 2)):
        (tmp_path / "results.xml").write_text(f"<results>{image(f'{video}/000001.jpg')}</results>")
        assert cli("score", RULES, tmp_path / "boat1", tmp_path / "results.xml").status == status


@pytest.mark.parametrize(
    ("names", "answered"),
    [(["a.jpg", "b.jpg", "c.jpg"], "abc"), (["a.jpg", "c.jpg", "b.jpg"], "acb"), (["c", "a.png"], "ca")],
)
def test_answers_find_their_images_in_any_order(tmp_path, names, answered):
    truth = read_truth(write(tmp_path / "labels", {f"{name}.xml": label() for name in "abc"}))
    results = read_results(write(tmp_path, {"results.xml": run(*map(image, names))}) / "results.xml", truth)
    assert "".join(truth.images[at] for at in results.boxes.image) == answered


def test_an_id_with_a_dot_is_not_taken_for_the_next_images_file(tmp_path):
    truth = read_truth(write(tmp_path / "labels", {"a.xml": label(), "a.zoom.xml": label()}))
    results = read_results(write(tmp_path, {"results.xml": run(image("a.zoom"))}) / "results.xml", truth)
    assert [truth.images[at] for at in results.boxes.image] == ["a.zoom"]
