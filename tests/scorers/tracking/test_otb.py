import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.datasets.tracking.layouts import BOX, only, write_rows, write_sequence
from wattmark.api.scoring import score

FAR = [200, 200, 5, 5]


def assert_as_reported(metrics, curves, report):
    expected = {"auc": report["success_score"], "precision": report["precision_score"]}
    assert only(metrics, expected) == pytest.approx(expected, abs=1e-12)
    assert curves["success"] == pytest.approx(report["success_curve"], abs=1e-12)
    assert curves["precision"] == pytest.approx(report["precision_curve"], abs=1e-12)


@pytest.fixture
def score_tracks(cli, tmp_path):
    def call(*options, **sequences):
        for name, (truth, track) in sequences.items():
            write_rows(tmp_path / "otb" / name / "groundtruth_rect.txt", truth)
            write_rows(tmp_path / "results" / f"{name}.txt", track)
        return cli("score", "otb", tmp_path / "otb", tmp_path / "results", *options)

    return call


def test_the_official_values_of_ten_trackers(cli, shared):
    folder = shared / "tracking/data/otb_crossing"
    official = json.loads((folder / "expected.json").read_text())["official"]
    assert len(official) == 10
    for tracker, report in official.items():
        scored = cli("score", "otb", folder, folder / "results" / tracker, "--json").json
        assert_as_reported(scored["metrics"], scored["curves"], report)


@pytest.mark.parametrize("tracker", ["ATOM", "DiMP50", "SiamRPN++"])
def test_the_official_one_pass_values_on_long_sequences(cli, shared, tracker):
    folder = shared / "tracking/data/lasot_real"
    report = json.loads((folder / "expected_ope.json").read_text())["got10k"][tracker]["overall"]
    scored = cli("score", "otb", folder / "val", folder / "results/GOT-10k" / tracker, "--json").json
    assert_as_reported(scored["metrics"], scored["curves"], report)


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), decimals=st.sampled_from([0, 3]))
def test_the_toolkit_agrees_on_random_tracks(tmp_path_factory, seed, decimals):
    experiments = pytest.importorskip("got10k.experiments")
    root, random = tmp_path_factory.mktemp("random"), np.random.default_rng(seed)

    class Sequences(list):
        seq_names = ("A", "B", "C")

    sequences = Sequences()
    for name in sequences.seq_names:
        frames = random.integers(2, 30)
        truth = random.uniform(1, 12, (frames, 4)).round(decimals)
        track = truth + random.normal(0, 1, (frames, 4)) * random.choice([0, 1, 20], (frames, 1))
        write_rows(root / "otb" / name / "groundtruth_rect.txt", truth)
        write_rows(root / "Mine" / f"{name}.txt", track.round(decimals))
        write_rows(root / "Mine/times" / f"{name}_time.txt", random.uniform(0.01, 1, frames))
        sequences.append(([], truth))
    # Its constructor would download OTB.
    experiment = object.__new__(experiments.ExperimentOTB)
    vars(experiment).update(dataset=sequences, result_dir=str(root), report_dir=str(root / "reports"))
    vars(experiment).update(nbins_iou=21, nbins_ce=51, plot_curves=lambda *arguments: None)
    report = experiment.report(["Mine"])["Mine"]["overall"]

    ours = score("otb", root / "otb", root / "Mine").score
    assert_as_reported(ours.metrics, ours.curves, report)
    assert ours.metrics["toolkit_fps"] == pytest.approx(report["speed_fps"], rel=1e-12)


def test_a_perfect_tracker_has_auc_20_of_21_and_ao_1(cli, score_tracks, tmp_path):
    """The trapezoid rule would give 0.975."""
    assert score_tracks("--json", A=([BOX] * 3, [BOX] * 3)).json["metrics"]["auc"] == pytest.approx(20 / 21)
    write_sequence(tmp_path / "val", "A", [BOX] * 3)
    assert cli("score", "got10k", tmp_path, tmp_path / "results", "--json").json["metrics"]["ao"] == 1


def test_sequences_weigh_the_same_however_long(score_tracks):
    scored = score_tracks("--json", Long=([BOX] * 100, [BOX] * 100), Short=([BOX] * 2, [FAR] * 2)).json
    assert only(scored["metrics"], ["auc", "precision"]) == pytest.approx({"auc": 15 / 21, "precision": 0.75})


def test_absent_frames_are_left_out_and_the_score_names_its_rules(score_tracks):
    """pysot keeps them in the denominator, so figures from the two cannot be compared."""
    sequence = [BOX, [np.nan] * 4, BOX, BOX], [BOX, FAR, BOX, [np.nan] * 4]
    scored = score_tracks("--json", A=sequence).json
    assert only(scored["metrics"], ["auc", "precision"]) == pytest.approx({"auc": 40 / 63, "precision": 2 / 3})
    assert scored["warnings"] == ["frames whose truth is NaN are not scored, in A", "1 NaN box scored as a miss, in A"]
    assert "under otb" in score_tracks(A=sequence).out


def test_a_precision_that_equals_a_requirement_meets_it(score_tracks):
    assert score_tracks("--require", "precision>=0.1", A=([BOX] * 10, [FAR] * 10)).status == 0
