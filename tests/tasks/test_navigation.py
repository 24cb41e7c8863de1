import json

import pytest

from tests import lab
from tests.datasets.navigation.layouts import in_our_keys, read_rows, write_frames, write_lines

# Steers by the brightness of what it is given.
NAVIGATOR = """
class Mine:
    def navigate(self, image):
        assert (image.shape, image.dtype.name) == ((200, 200), "uint8")
        return image.max() / 255 + 0.25, 0.75
"""


@pytest.fixture
def data(tmp_path):
    write_frames(tmp_path / "data/testing/road/images", "1.png", "2.jpg")
    write_lines(tmp_path / "data/testing/road/sync_steering.txt", "# angle", 0.75, -0.25)
    write_frames(tmp_path / "data/testing/wall", "frame_2.pgm", "frame_10.pgm")
    write_lines(tmp_path / "data/testing/wall/labels.txt", 0, 1)
    return tmp_path / "data"


def test_a_navigator_gets_the_crop_and_its_record_scores_again_from_labels_alone(cli, data, tmp_path):
    write_lines(tmp_path / "mine/mine.py", NAVIGATOR)
    write_lines(tmp_path / "mine/submission.toml", 'name = "Mine"', 'task = "navigate"', 'entry = "mine:Mine"')
    metrics = cli("run", "dronet", data, tmp_path / "mine", "--out", tmp_path / "record", "--json").json["metrics"]
    figures = {"eva": 0, "rmse": 0.5, "accuracy": 0.5, "precision": 0.5, "recall": 1, "f1": 2 / 3, "frames": 4}
    assert {key: metrics[key] for key in figures} == pytest.approx(figures)

    for image in list(data.rglob("*.[pj][ngp][gm]")):
        image.unlink()
    assert cli("score", "dronet", data, tmp_path / "record", "--json").json["metrics"] == metrics


def test_without_its_weights_dronet_stops_and_scores_nothing(cli, data, tmp_path, monkeypatch):
    """DroNet's script goes on with an untrained network."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("WATTMARK_ASSETS", str(write_lines(tmp_path / "assets/model_weights.h5", "no weights").parent))
    refused = cli("run", "dronet", data, "dronet", "--out", tmp_path / "record", "--json")
    assert (refused.status, refused.out) == (2, "")
    assert "model_weights.h5" in refused.err


def test_dronet_on_real_frames_gives_the_reference_outputs(cli, shared, assets, tmp_path):
    data = shared / "dronet/data/dronet_frames"
    metrics = cli("run", "dronet", data, "dronet", "--out", tmp_path / "record", "--json").json["metrics"]
    calls = lab.calls(tmp_path / "record")
    answers = {call["frames"][0]: call["answers"][0] for call in calls}
    rows = read_rows(data / "expected_predictions.csv")
    assert len(answers) == len(rows) == 166
    for row in rows:
        outputs = [float(row["dronet_keras_steer"]), float(row["dronet_keras_coll"])]
        assert answers[f"{row['sequence']}/{row['file']}"] == pytest.approx(outputs, abs=1e-4)

    expected = json.loads((data / "expected.json").read_text())
    steering = in_our_keys(expected["udacity"]["dronet_keras"])
    assert {key: metrics[key] for key in steering} == pytest.approx(steering, abs=1e-4)
    for name, folder in (("zurich", "Zurich_Bicycle_Dataset"), ("himax", "Himax_Dataset")):
        part = cli("score", "dronet", data / folder, tmp_path / "record", "--json").json["metrics"]
        collision = in_our_keys(expected[name]["dronet_keras"])
        assert {key: part[key] for key in collision} == pytest.approx(collision, abs=1e-9)


@pytest.mark.parametrize("answer", ["np.full((1, 1), 0.25), np.full(1, 0.75)", "np.array([[0.25, 0.75]])"])
def test_a_networks_outputs_may_keep_their_batch_axis(cli, data, tmp_path, answer):
    team = lab.submission(
        tmp_path / "team", f"class Model:\n    def navigate(self, _): return {answer}", task="navigate"
    )
    metrics = cli("run", "dronet", data, team, "--out", tmp_path / "record", "--json").json["metrics"]
    assert (metrics["rmse"], metrics["recall"]) == (0.5, 1)
