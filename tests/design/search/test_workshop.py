import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.design.search.test_goal import goal
from tests.design.test_training_data import read
from wattmark.core.progress import silent
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.design.search.stages import frames_to_report
from wattmark.models.candidates import Candidate
from wattmark.models.skynet import Head, Network
from wattmark.models.training.recipe import Recipe

CANDIDATE = Candidate("tiny", "final", Network((4, 4), (0,), input_wh=(32, 16)), {"local": {}})


@pytest.fixture
def workshop(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    pytest.importorskip("optuna")
    from wattmark.design.search import study, workshop

    monkeypatch.setattr(workshop, "STEPS_BETWEEN_CHECKPOINTS", 2)
    write_drone_scenes(tmp_path / "scenes", 2, seed=0)
    data, wanted = read(tmp_path / "scenes"), goal(rules="dac-sdc-2019-gpu", formula="iou")

    def open_in(name, progress=silent):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        clock = study.Clock(folder, 1, time.monotonic())
        return workshop.Workshop(wanted, [], None, data, data, Recipe(), None, clock, folder, progress)

    return open_in


def test_a_long_training_goes_on_from_its_checkpoint_to_the_same_weights(workshop, tmp_path):
    def interrupt(step, per_cent, total):
        if per_cent > 60:
            raise KeyboardInterrupt

    workshop("whole").trained(CANDIDATE, 9, 1e9)
    with pytest.raises(KeyboardInterrupt):
        workshop("cut", interrupt).trained(CANDIDATE, 9, 1e9)
    seen = []
    workshop("cut", lambda step, per_cent, total: seen.append(per_cent)).trained(CANDIDATE, 9, 1e9)
    assert seen == [70, 80, 90]
    assert (tmp_path / "cut/tiny/model.onnx").read_bytes() == (tmp_path / "whole/tiny/model.onnx").read_bytes()


@pytest.mark.parametrize(("stage", "fps"), [("features", 1), ("final", 100)])
def test_one_noisy_figure_cannot_throw_the_long_training_away(workshop, stage, fps):
    noisy = workshop("noisy")
    noisy._on_targets = lambda candidate, model: replace(candidate, figures={"local": {"fps": 1}})
    network = replace(CANDIDATE.network, head=Head(score_threshold=0.01))
    assert noisy.trained(Candidate("tiny", stage, network, {"local": {"fps": 100}}), 0, 1e9).figure("fps") == fps


def test_a_training_ends_with_its_time(workshop):
    assert 0 < workshop("brief").trained(CANDIDATE, 10**9, 0).steps < 10**9


@pytest.mark.parametrize(("fps", "frames"), [(10, 200), (1, 100), (100, 2000)])
def test_a_slow_network_is_reported_on_as_many_frames_as_the_time_allows(fps, frames):
    # 15% of 20 minutes, for nine runs.
    finalists = [SimpleNamespace(figures={"local": {"fps": speed}}) for speed in (fps, 1000)]
    assert frames_to_report(finalists, 1200) == pytest.approx(frames, abs=1)


def test_one_lucky_run_does_not_carry_a_network_into_the_long_training(workshop, monkeypatch):
    shop, speeds = workshop("noisy"), iter([300, 110, 55])
    shop.goal, shop.benches = goal("fps>=200"), [SimpleNamespace(target=SimpleNamespace(name="local"))]
    monkeypatch.setattr(shop, "_on_targets", lambda one, model: replace(one, figures={"local": {"fps": next(speeds)}}))
    assert shop.measured("tiny", "features", CANDIDATE.network).excess == pytest.approx(0.5)


def test_fallbacks_are_clearly_smaller(workshop):
    from wattmark.design.search.stages import stepping_down

    sizes = [(100, 0), (95, 0), (50, 0.1), (60, 0), (55, 0), (20, 0)]
    tried = [Candidate(str(size), "swarm", Network((size,), ()), {}, excess) for size, excess in sizes]
    assert [one.name for one in stepping_down(tried)] == ["100", "60", "20", "95", "50", "55"]
