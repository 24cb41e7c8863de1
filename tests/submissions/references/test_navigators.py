import csv
import json

import numpy as np
import pytest

from tests.submissions.built import FailedError, answer_alone
from wattmark import open_record
from wattmark.datasets.navigation.preprocessing import prepare
from wattmark.submissions.loading import build_reference


@pytest.fixture
def frames(shared, assets):
    return shared / "dronet/data/dronet_frames"


def expected_answers(frames, model):
    with open(frames / "expected_predictions.csv") as file:
        return {
            f"{row['sequence']}/{row['file']}": [float(row[f"{model}_steer"]), float(row[f"{model}_coll"])]
            for row in csv.DictReader(file)
        }


@pytest.mark.parametrize("bits", [16, 32])
def test_dronets_size(assets, tmp_path, bits):
    manifest = build_reference("dronet", {"bits": bits}, tmp_path)
    # Keras counts 321,634, with the 704 running statistics of the batch norms.
    assert (manifest.parameters, manifest.macs) == (321_634 - 704, 41_103_104)


def test_16_bits_on_python_36(frames, python36, tmp_path):
    frame_id, expected = next(iter(expected_answers(frames, "dronet_keras").items()))
    manifest = build_reference("dronet", {"bits": "16"}, tmp_path)
    answer = answer_alone(tmp_path, manifest, prepare(next(frames.glob(f"*/{frame_id}"))), python36)
    assert answer == pytest.approx(expected, abs=0.02)


def test_only_the_networks_need_onnxruntime(assets, tmp_path):
    def answer(name):
        manifest = build_reference(name, {}, tmp_path / name)
        return answer_alone(tmp_path / name, manifest, np.zeros((200, 200), np.uint8), hidden=["onnxruntime"])

    assert answer("constant") == [0, 0]
    with pytest.raises(FailedError, match="pip install onnxruntime"):
        answer("dronet")


def test_the_example_contest_gives_the_expected_answer_for_every_frame(example_contest, frames):
    rows = example_contest("dronet", frames)
    answers = {name: open_record(row["record"]).answers()[0].values for name, row in rows.items()}
    official = json.loads((frames / "expected.json").read_text())["udacity"]
    models = {"dronet": "dronet_keras", "pulp-dronet-v2": "v2_original", "pulp-dronet-v2-himax": "v2_original_himax"}
    for name, model in models.items():
        expected = expected_answers(frames, model)
        assert answers[name].keys() == expected.keys()
        np.testing.assert_allclose([answers[name][frame] for frame in expected], list(expected.values()), atol=1e-4)
        assert rows[name]["metrics"]["eva"] == pytest.approx(official[model]["official"]["evas"], abs=1e-5)
    assert rows["constant"]["metrics"]["eva"] == pytest.approx(0, abs=1e-12)

    fixed, exact = (np.array([answers[name][frame] for frame in expected]) for name in ("dronet-16bit", "dronet"))
    assert not (fixed[:, 0] * 2**11 % 1).any()
    assert np.abs(fixed - exact).mean() < 0.005
