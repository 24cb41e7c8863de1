import json
import math
import shutil

import pytest

from tests.datasets.navigation.layouts import HEADER, write_frames, write_lines
from wattmark.api.scoring import score

ROWS = ["road,9.png,0.25,0.5", "road,10.png,-0.25,0.5", "wall,1.png,0,0.125", "wall,2.png,0,0.75"]
# The steering errors are 1/4 and -1/4, where the angles are 1/2 and -1/2.
FIGURES = {"eva": 0.75, "rmse": 0.25, "accuracy": 1, "precision": 1, "recall": 1, "f1": 1}


@pytest.fixture
def data(tmp_path):
    write_frames(tmp_path / "data/road/images", "9.png", "10.png")
    write_lines(tmp_path / "data/road/sync_steering.txt", "# angle", 0.5, -0.5)
    write_frames(tmp_path / "data/wall/images", "1.png", "2.png")
    write_lines(tmp_path / "data/wall/labels.txt", 0, 1)
    return tmp_path / "data"


@pytest.fixture
def score_lines(cli, data):
    def call(lines, *options, name="results.csv"):
        return cli("score", "dronet", data, write_lines(data.parent / name, *lines), "--json", *options)

    return call


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, *reversed(ROWS)],
        ["\ufeffMy run", "", HEADER.upper(), *(f"{row}\r" for row in ROWS), ",,,"],
        [
            HEADER.replace(",", ";"),
            *(row.replace(",", ";").replace(";0.", ";0,").replace("-0.", "-0,") for row in ROWS),
        ],
        [HEADER, "a/ROAD,images/9.png,0.25,", "road,10,-0.25,nan", "wall,1.png,NaN,0.125", "wall,2.png,,0.75"],
    ],
)
def test_a_csv_as_people_save_it(score_lines, lines):
    scored = score_lines(lines).json
    assert (scored["metrics"], scored["warnings"]) == (FIGURES, [])


def test_labels_without_their_images_are_enough(score_lines, data):
    for name in ("road", "wall"):
        shutil.rmtree(data / name / "images")
    assert score_lines([HEADER, *reversed(ROWS)]).json["metrics"] == FIGURES
    assert "answers 1 frame of road, which has 2 labels" in score_lines([HEADER, *ROWS[1:]]).err


def test_answers_for_other_frames_are_named(score_lines):
    scored = score_lines([HEADER, *ROWS, "road,11.png,9,0", "lane,1.png,0,0"]).json
    assert scored["metrics"] == FIGURES
    assert scored["warnings"] == ["ignored 2 answers for frames outside the dataset: road/11.png, lane/1.png"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([HEADER, *ROWS, ROWS[0]], "line 6: answers 9.png again"),
        ([HEADER, "road,9.png,left,0"], "line 2: steering 'left' is not a finite number"),
        ([HEADER, "wall,1.png,0,-3.5"], "a logit needs a sigmoid"),
        ([HEADER, "road,9.png,134,0"], "--results-format q5.11"),
        ([HEADER, "lane,1.png,0,0"], "answers no frame of the dataset"),
        (["sequence,file,label", "road,9.png,0"], "no column named steering or collision"),
        (["Result[steer][coll]: 1 2"], "1 value for 4 frames"),
        (["Result[steer][coll]: 1"], "line 1: two whole numbers must follow"),
    ],
)
def test_results_that_cannot_be_scored_are_refused(score_lines, lines, message):
    refused = score_lines(lines)
    assert refused.status == 2
    assert message in refused.err


def test_the_scripts_json_from_a_folder_a_zip_or_one_file(cli, data, tmp_path):
    steerings = {"pred_steerings": [0.25, -0.25], "real_steerings": [0.5, -0.5]}
    labels = {"pred_probabilities": [0.125, 0.75], "real_labels": [0, 1]}
    one = write_lines(tmp_path / "out/predicted_and_real_steerings.json", json.dumps(steerings))
    write_lines(tmp_path / "out/predicted_and_real_labels.json", json.dumps(labels))
    write_lines(tmp_path / "out/test_regression.json", '{"evas": 1}')
    for results in (tmp_path / "out", shutil.make_archive(tmp_path / "out", "zip", tmp_path / "out")):
        assert cli("score", "dronet", data, results, "--json").json["metrics"] == FIGURES
    metrics = cli("score", "dronet", data, one, "--json").json["metrics"]
    assert (metrics["eva"], metrics["f1"]) == (0.75, None)


def test_json_that_brings_other_labels_is_refused(score_lines):
    flattering = json.dumps({"pred_steerings": [0.25, -0.25], "real_steerings": [0.25, -0.25]})
    assert "differs from the dataset's labels in 2 frames" in score_lines([flattering], name="mine.json").err


@pytest.mark.parametrize("as_log", [True, False])
def test_raw_output_of_the_gap8(data, tmp_path, as_log):
    raw = [(134, -23937), (-2048, 0), (0, -1), (0, 2048)]
    if as_log:
        lines = ["\x1b[0mbooting", *(f"Result[steer][coll]:\t{steer}\t{logit}\r" for steer, logit in raw)]
    else:
        lines = [HEADER, *(f"{row.rsplit(',', 2)[0]},{pair[0]},{pair[1]}" for row, pair in zip(ROWS, raw, strict=True))]
    path = write_lines(tmp_path / "gap8.txt", *lines)
    entry = score("dronet", data, path, results_format=None if as_log else "q5.11")
    road, wall = entry.score.explain()
    assert road.steering.tolist() == [134 / 2048, -1]
    assert road.collision == pytest.approx([1 / (1 + math.exp(11.688)), 0.5], rel=1e-4)
    assert wall.collision[1] == pytest.approx(1 / (1 + math.exp(-1)))
    assert entry.metrics["accuracy"] == 1


def test_floats_are_not_taken_for_q5_11(score_lines):
    assert "is not Q5.11" in score_lines([HEADER, *ROWS], "--results-format", "q5.11").err


def test_a_spreadsheet_may_strip_a_sequences_leading_zero(score_lines, data):
    (data / "road").rename(data / "07")
    assert score_lines([HEADER, *(row.replace("road", "7") for row in ROWS)]).json["metrics"] == FIGURES
