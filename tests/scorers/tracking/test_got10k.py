import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.datasets.tracking.layouts import BOX, in_our_keys, only, toolkit_report, write_sequence, write_track
from wattmark.api.scoring import score
from wattmark.scorers.tracking.got10k import VIDEOS_AT_ONCE

EDGE = [
    "Base",
    "Oracle",
    "ThreeReps",
    "UnevenReps",
    "BadTimes",
    "ZeroTimes",
    "TinyTime",
    "InfBox",
    "CommaSpaceCRLF",
    "StrayFile",
]
REAL = {
    "got10k_realframes": ["IdentityTracker", "KCF", "CSRT", "MedianFlow", "MIL"],
    "lasot_real": ["ATOM", "DiMP50", "SiamRPN++"],
}


def close(expected):
    return pytest.approx(expected, abs=1e-12)


def assert_as_reported(scored, report):
    overall = {**in_our_keys(report["overall"]), "sr75": report["overall"]["succ_curve"][75]}
    assert only(scored["metrics"], overall) == close(overall)
    assert scored["curves"]["success"] == close(report["overall"]["succ_curve"])
    assert list(scored["per_sequence"]) == list(report["seq_wise"])
    for name, figures in report["seq_wise"].items():
        expected = {**in_our_keys(figures), "frames": figures["length"] + 1}
        assert only(scored["per_sequence"][name], expected) == close(expected)


@pytest.fixture
def scored_set(cli, shared):
    def call(name, tracker):
        folder = shared / "tracking/data" / name
        finished = cli("score", "got10k", folder, folder / "results/GOT-10k" / tracker, "--json")
        return finished.json, json.loads((folder / "expected.json").read_text())

    return call


@pytest.mark.parametrize(
    ("name", "tracker"),
    [(name, tracker) for name, trackers in {**REAL, "got10k_edge": EDGE}.items() for tracker in trackers],
)
def test_the_official_values(scored_set, name, tracker):
    scored, expected = scored_set(name, tracker)
    assert_as_reported(scored, expected["official"][tracker])
    if name in REAL or tracker in expected["derived_not_official"]:
        assert scored["metrics"]["mao"] == close(expected["derived_not_official"][tracker]["class_balanced_mao"])


@pytest.mark.parametrize(("tracker", "same_as"), [("Tabs", "Base"), ("Spaces", "Base"), ("NanBox", "InfBox")])
def test_results_on_which_the_toolkit_crashes_or_gives_nan(scored_set, tracker, same_as):
    scored, expected = scored_set("got10k_edge", tracker)
    assert_as_reported(scored, expected["official"][same_as])
    assert any("1 NaN box scored as a miss" in warning for warning in scored["warnings"]) == (tracker == "NanBox")


def test_a_missing_time_file_costs_only_its_speed(scored_set):
    scored, expected = scored_set("got10k_edge", "NoTimeAtAll")
    assert scored["metrics"]["ao"] == close(expected["official"]["Base"]["overall"]["ao"])
    assert only(scored["metrics"], ["fps", "toolkit_fps"]) == {"fps": None, "toolkit_fps": None}
    scored, expected = scored_set("got10k_edge", "NoTimeLater")
    assert scored["metrics"]["toolkit_fps"] == close(expected["official"]["NoTimeLater"]["overall"]["speed_fps"])
    assert scored["per_sequence"]["Edge_Val_000002"]["toolkit_fps"] is None


def test_a_target_that_is_never_visible_stays_out_of_every_mean(scored_set):
    scored, expected = scored_set("got10k_edge/all_hidden", "Base")
    assert_as_reported(scored, expected["official"]["Base"])
    (hidden,) = (name for name, figures in scored["per_sequence"].items() if figures["ao"] is None)
    assert scored["metrics"]["mao"] == close(expected["official"]["Base"]["overall"]["ao"])
    assert any(f"no frame is scored in {hidden}" in warning for warning in scored["warnings"])


def test_each_frames_overlap_is_the_toolkits(shared):
    folder = shared / "tracking/data/got10k_edge"
    expected = json.loads((folder / "expected.json").read_text())["per_frame_Base"]
    sequences = score("got10k", folder, folder / "results/GOT-10k/Base").score.explain()
    assert [sequence.name for sequence in sequences] == list(expected)
    for sequence in sequences:
        ious = [frame["iou_with_bound"] if frame["scored"] else np.nan for frame in expected[sequence.name]]
        np.testing.assert_allclose(sequence.iou, ious, rtol=0, atol=1e-12)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), sequences=st.sampled_from([1, 2, 5, VIDEOS_AT_ONCE + 1]), whole=st.booleans())
def test_the_toolkit_agrees_on_random_tracks(tmp_path_factory, seed, sequences, whole):
    """Small whole boxes often land exactly on a threshold. Boxes overhang every edge, and some have negative sizes."""
    pytest.importorskip("got10k")
    root, random = tmp_path_factory.mktemp("random"), np.random.default_rng(seed)
    for number in range(sequences):
        frames, repetitions, name = random.integers(2, 20), random.integers(1, 4), f"Seq_{number}"
        truth = np.hstack([random.uniform(-3, 12, (frames, 2)), random.uniform(0, 12, (frames, 2))])
        tracks = truth + random.normal(0, 1, (repetitions, frames, 4)) * random.choice([0, 1, 8], (frames, 1))
        truth, tracks = (truth.round(), tracks.round()) if whole else (truth, tracks)
        cover = [random.integers(0, 2), 1, *random.integers(0, 4, frames - 2)]
        folder = write_sequence(root / "val", name, truth, cover, tuple(random.integers(10, 20, 2).tolist()))
        for frame in range(frames):
            (folder / f"{frame:08d}.jpg").touch()
        seconds = random.choice([0, np.nan, -1, 1e-6, 0.02, 0.3], (frames, repetitions))
        write_track(root / "GOT-10k/Mine", name, *tracks, seconds=seconds)
    ours = score("got10k", root, root / "GOT-10k/Mine").score
    scored = {"metrics": ours.metrics, "curves": ours.curves, "per_sequence": ours.per_sequence}
    assert_as_reported(scored, toolkit_report(root, root, "Mine", root / "reports"))


def test_the_three_kinds_of_mean_by_hand(cli, tmp_path):
    half, missed = [10, 10, 20, 10], [np.nan, 10, 20, 20]
    for name, object_class, track in [("A", "kite", [BOX] * 3), ("B", "kite", [missed]), ("C", "boat", [half] * 4)]:
        write_sequence(tmp_path / "val", name, [BOX] * (len(track) + 1), object_class=object_class)
        write_track(tmp_path / "results", name, [missed, *track], seconds=[1] + [0.25] * len(track))
    scored = cli("score", "got10k", tmp_path, tmp_path / "results", "--json").json
    figures = {"ao": 5 / 8, "sr50": 3 / 8, "sr75": 3 / 8, "mao": 1 / 2, "fps": 11 / 5, "toolkit_fps": 35 / 11}
    assert scored["metrics"] == close(figures)
    assert scored["warnings"] == ["1 NaN box scored as a miss, in B"]

    resampler = score("got10k", tmp_path, tmp_path / "results").score.resampler
    without = {"ao": [2 / 5, 5 / 7, 3 / 4], "sr50": [0, 3 / 7, 3 / 4], "mao": [1 / 4, 3 / 4, 1 / 2]}
    for key, expected in without.items():
        assert resampler(key).without_each(np.arange(3)) == close(expected)


def test_a_dataset_with_no_scored_frame_has_no_accuracy(cli, tmp_path):
    write_sequence(tmp_path / "val", "A", [BOX] * 2, cover=[8, 0])
    write_track(tmp_path / "results", "A", [BOX] * 2)
    assert set(cli("score", "got10k", tmp_path, tmp_path / "results", "--json").json["metrics"].values()) == {None}
