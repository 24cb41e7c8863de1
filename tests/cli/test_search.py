import json
import subprocess
import sys

import pytest

import wattmark
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.design.search.space import Space
from wattmark.submissions.manifest import read_manifest

TINY = ("--minutes", 60, "--steps", 1, "--candidates", 2, "--input-size", "64x32", "--meter", "estimate")


@pytest.fixture
def scenes(tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("optuna")
    write_drone_scenes(tmp_path / "scenes", 10, seed=5)
    return tmp_path / "scenes"


def told(log):
    return [line.partition(":")[0] for line in log.splitlines() if " M MACs" in line]


@pytest.mark.slow
def test_a_killed_search_resumes_and_returns_a_submission_within_its_bounds(cli, scenes, tmp_path):
    out = tmp_path / "found"
    command = ("search", scenes, "--out", out, *TINY, "--require", "macs<=1e6", "--json")
    before = ""
    with subprocess.Popen(
        [sys.executable, "-m", "wattmark", *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as first:
        for line in map(bytes.decode, first.stderr):
            before += line
            # The second stage has finished one move, and is measuring another.
            if line.startswith("Measuring") and any(name.endswith("-0") for name in told(before)):
                first.kill()
                break
    assert first.returncode == -9, before

    done = cli(*command)
    assert done.status == 0, done.err
    assert [name for name in told(before) if name.startswith("sketch")] == [
        f"sketch-{kind}" for kind in ("depthwise3", "depthwise5", "plain3", "inverted")
    ]
    assert not set(told(before)) & set(told(done.err))
    assert line.startswith(f"Measuring {told(done.err)[0]} on local")
    assert [name.rpartition("-")[2] for name in told(done.err)[-4:]] == ["again", "bypass", "relu6", "final"]

    winner, *others = done.json["rows"]
    assert (winner["rank"], winner["name"]) == (1, read_manifest(out / "best").name)
    assert all(row["rank"] is None for row in others)
    (held_out,) = (out / "held-out.txt").read_text().split()
    (alone := tmp_path / "alone").mkdir()
    for suffix in (".jpg", ".xml"):
        (alone / held_out).with_suffix(suffix).write_bytes((scenes / held_out).with_suffix(suffix).read_bytes())
    again = cli(
        "run", "dac-sdc-2019-gpu", alone, out / "best", "--out", tmp_path / "run", "--require", "macs<=1e6", "--json"
    )
    assert (again.status, again.json["metrics"]["iou"]) == (0, winner["metrics"]["iou"])
    page = (out / "site" / "index.html").read_text()
    assert all(words in page for words in ("The bundles", "Progress", "beside SkyNet", *told(done.err)))

    other = cli(*command, "--require", "fps>=1")
    assert (other.status, "began with other --require (macs<=1000000)" in other.err) == (2, True)


@pytest.mark.slow
def test_where_nothing_meets_the_bounds_the_nearest_is_given(scenes, tmp_path):
    write_drone_scenes(tmp_path / "crowds", 10, seed=5, objects=3)
    out, tiny = tmp_path / "found", {"minutes": 60, "steps": 1, "candidates": 1, "input_size": "64x32"}
    found = wattmark.search(tmp_path / "crowds", out, accelerator="ultra96", require="fps_ceiling>=1e9", **tiny)

    assert found.best is None
    assert found.verdict.startswith(f"No network meets the bounds. The nearest, which is in best/, is {found.chosen}")
    assert "map" in found.rows[0].entry.metrics
    # The Ultra96's design has units for one kind of bundle.
    assert {one.network.kind for one in found.candidates if one.steps} == {"depthwise3"}
    nearest = json.loads((out / "best" / "training.json").read_text())["figures"]["local"]["fps_ceiling"]
    assert nearest == max(one.figure("fps_ceiling") or 0 for one in found.candidates)
    slower = [one for one in found.candidates if one.stage != "sketch" and one.figure("fps_ceiling") < nearest]
    assert slower
    assert not any(one.steps or one.figure("fps") for one in slower)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--minutes", 0), "--minutes must be above 0"),
        (("--minutes", "nan"), "--minutes must be above 0"),
        (("--steps", 0), "--steps must be at least 1"),
        (("--require", "fsp>=3"), "did you mean 'fps'"),
        (("--require", "fps_ceiling>=3"), "give --accelerator"),
        (("--accelerator", "ultra69"), "did you mean 'ultra96'"),
        (("--rules", "got10k"), "designs detectors"),
        (("--formula", "iou / baseline(iou)"), "no entry is named as the baseline"),
        (("--target", "ssh://a@127.0.0.1", "--target", "ssh://b@127.0.0.1"), "names one machine twice"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(cli, scenes, tmp_path, arguments, cause):
    done = cli("search", scenes, "--out", tmp_path / "out", "--minutes", 1, *arguments)
    assert (done.status, cause in done.err, (tmp_path / "out").exists()) == (2, True, False)


def test_only_the_training_frames_shape_the_networks(scenes, tmp_path, monkeypatch):
    def suiting(data, input_wh, with_classes):
        raise LookupError(f"{len(data)} frames")

    monkeypatch.setattr(Space, "suiting", suiting)
    with pytest.raises(LookupError, match=r"^[1-8] frames"):
        wattmark.search(scenes, tmp_path / "out", minutes=1)


def test_a_folder_of_other_files_is_left_alone(cli, scenes):
    done = cli("search", scenes, "--out", scenes, "--minutes", 1)
    assert (done.status, "a search did not write" in done.err) == (2, True)
