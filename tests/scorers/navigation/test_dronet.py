import json
import statistics
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.datasets.navigation.layouts import HEADER, in_our_keys, read_rows, write_lines, write_outputs
from wattmark.api.scoring import score
from wattmark.scorers.navigation.dronet import collision_metrics, steering_metrics

MODELS = ("dronet_keras", "v2_original", "v2_original_himax")


def write_labels(folder, rows, file):
    for name, own in groupby(rows, lambda row: row["sequence"]):
        write_lines(folder / name / file, *(row["label"] for row in own))


@pytest.fixture
def predictions(shared):
    return shared / "dronet/data/dronet_predictions"


@pytest.fixture
def drive(tmp_path):
    """Writes one sequence and its answers, where None is a frame left out."""

    def write(file, labels, answers):
        write_lines(tmp_path / "data/drive" / file, *labels)
        for number in range(len(labels)):
            (tmp_path / f"data/drive/{number}.pgm").touch()
        cells = "{},0" if file == "sync_steering.txt" else "0,{}"
        rows = (f"drive,{n}.pgm,{cells.format(answer)}" for n, answer in enumerate(answers) if answer is not None)
        return tmp_path / "data", write_lines(tmp_path / "results.csv", HEADER, *rows)

    return write


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", ["udacity", "zurich", "himax"])
def test_the_official_values_on_the_whole_test_sets(cli, predictions, tmp_path, name, model):
    rows, expected = read_rows(predictions / f"{name}.csv"), json.loads((predictions / "expected.json").read_text())
    write_labels(tmp_path / "data", rows, "sync_steering.txt" if name == "udacity" else "labels.txt")
    scored = cli("score", "dronet", tmp_path / "data", write_outputs(tmp_path / "r.csv", rows, model), "--json").json
    defined = {key: value for key, value in scored["metrics"].items() if value is not None}
    assert defined == pytest.approx(in_our_keys(expected[name][model]), abs=1e-12)
    assert sum(figures["frames"] for figures in scored["per_sequence"].values()) == expected[name]["n"]


def test_the_official_values_from_the_scripts_own_files(cli, predictions, tmp_path):
    expected = json.loads((predictions / "expected.json").read_text())
    write_labels(tmp_path, read_rows(predictions / "udacity.csv"), "sync_steering.txt")
    write_labels(tmp_path, read_rows(predictions / "zurich.csv"), "labels.txt")
    figures = in_our_keys(expected["udacity"]["dronet_keras"]) | in_our_keys(expected["zurich"]["dronet_keras"])
    scored = cli("score", "dronet", tmp_path, predictions / "official_format", "--json").json
    assert scored["metrics"] == pytest.approx(figures, abs=1e-9)


@given(st.lists(st.tuples(st.integers(-100, 100), st.integers(-300, 300)), min_size=1))
def test_steering_metrics_agree_with_exact_arithmetic(pairs):
    labels, errors = [label for label, _ in pairs], [label - answer for label, answer in pairs]
    spread = statistics.pvariance(labels)
    expected = {
        "eva": 1 - statistics.pvariance(errors) / spread if spread else None,
        "rmse": statistics.fmean(error**2 for error in errors) ** 0.5 / 100,
    }
    assert steering_metrics(*np.array(pairs).T / 100) == pytest.approx(expected, abs=1e-9)


def test_recall_is_not_the_precision_and_one_half_is_an_alarm():
    """DroNet's script prints the precision twice."""
    figures = collision_metrics(np.array([1, 1, 1, 1, 0]), np.array([0.5, 0.499, 0, 0, 1]))
    assert figures == pytest.approx({"accuracy": 1 / 5, "precision": 1 / 2, "recall": 1 / 4, "f1": 1 / 3})


def test_no_collision_and_no_alarm_gives_0_as_in_the_script():
    assert collision_metrics(np.zeros(3), np.zeros(3)) == {"accuracy": 1, "precision": 0, "recall": 0, "f1": 0}


def test_a_negative_eva_is_flagged_with_the_frame_count(cli, drive):
    scored = cli("score", "dronet", *drive("sync_steering.txt", [0.5, -0.5], [-0.5, 0.5]), "--json").json
    assert scored["metrics"]["eva"] == -3
    assert "over 2 frames is below 0" in scored["warnings"][0]


def test_a_constant_answer_has_eva_0_and_no_warning(cli, drive):
    scored = cli("score", "dronet", *drive("sync_steering.txt", [0.1, -0.7, 0.3], [0.9] * 3), "--json").json
    assert scored["metrics"]["eva"] == pytest.approx(0, abs=1e-12)
    assert scored["warnings"] == []


def test_a_left_out_steering_frame_is_full_lock_the_wrong_way(drive):
    entry = score("dronet", *drive("sync_steering.txt", [0.5, -0.5, 0.25, 0], [None, None, 0.25, 0]))
    assert entry.metrics["rmse"] == pytest.approx((2 * 1.5**2 / 4) ** 0.5)
    assert "2 of 4 frames with a steering label had no answer" in entry.warnings[0]


def test_a_left_out_collision_frame_is_the_wrong_class(drive):
    entry = score("dronet", *drive("labels.txt", [1, 1, 0, 0], [1, None, None, 0]))
    assert [entry.metrics[key] for key in ("accuracy", "precision", "recall", "f1")] == [0.5] * 4


@pytest.mark.parametrize(
    ("file", "labels", "answers", "keys"),
    [
        ("sync_steering.txt", [0.5, -0.5, 0.25, 0, 0.1], [0.25, 0, 0.25, 0.5, 0], ("eva", "rmse")),
        ("labels.txt", [1, 1, 0, 1, 0], [1, 0, 1, 1, 0], ("accuracy", "precision", "recall", "f1")),
    ],
)
def test_leaving_frames_out_scores_as_the_drive_without_them(drive, file, labels, answers, keys):
    whole = score("dronet", *drive(file, labels, answers)).score
    without_the_first_two = [whole.resampler(key).without_each(np.array([0, 0, 1, 1, 1]))[0] for key in keys]
    expected = {"eva": 1 - np.var([0, -0.5, 0.1]) / np.var([0.25, 0, 0.1]), "rmse": np.sqrt(0.26 / 3)}
    expected |= {"accuracy": 2 / 3, "precision": 1 / 2, "recall": 1, "f1": 2 / 3}
    assert without_the_first_two == pytest.approx([expected[key] for key in keys])
