import json
import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.datasets.tracking.layouts import BOX, write_sequence
from tests.submissions.built import start_here
from wattmark import profile, score
from wattmark.core.errors import InputError
from wattmark.models.siamese.designs import MINI, SIAMMASK_PYSOT, SIAMMASK_RESNET, SIAMRPN_SKYNET, designs_of
from wattmark.models.siamese.layers import fresh_weights, network_of
from wattmark.ranking.published import published_table
from wattmark.submissions.loading import build_reference


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def state(torch):
    return {key: torch.from_numpy(values) for key, values in fresh_weights(SIAMRPN_SKYNET, 1).items()}


def test_a_checkpoint_is_read_bare_or_as_a_training_on_several_gpus_saves_it(torch, state, tmp_path):
    counter = {"module.features.downsample.downsample.1.num_batches_tracked": torch.tensor(7)}
    wrapped = {"epoch": 3, "state_dict": {f"module.{key}": value for key, value in state.items()} | counter}
    torch.save(state, tmp_path / "bare.pth")
    torch.save(wrapped, tmp_path / "wrapped.pth", _use_new_zipfile_serialization=False)
    for name in ("bare", "wrapped"):
        assert not build_reference("siamrpn", {"checkpoint": f"{tmp_path / name}.pth"}, tmp_path / name).untrained
        assert state["rpn_model.loc.head.3.weight"].numpy().tobytes() in (tmp_path / name / "search.onnx").read_bytes()


@pytest.mark.parametrize("module", [b"numpy._core", b"numpy.core"])
def test_a_training_snapshot_may_hold_numpy_numbers(torch, tmp_path, module):
    from wattmark.models.siamese.checkpoints import read_checkpoint

    path, optimiser = tmp_path / "e20.pth", {"param_groups": [{"lr": np.logspace(-2, -3, 5)[1]}]}
    snapshot = {"state_dict": {"a": torch.ones(2)}, "optimizer": optimiser, "best_acc": np.float32(0.5)}
    torch.save(snapshot, path, _use_new_zipfile_serialization=False)
    path.write_bytes(path.read_bytes().replace(b"numpy._core", module))
    assert read_checkpoint(path)["state_dict"]["a"].tolist() == [1, 1]


@pytest.mark.parametrize("design", [SIAMMASK_PYSOT, SIAMMASK_RESNET], ids=["pysot", "the authors"])
def test_the_keys_tell_whose_siammask_it_is(torch, design, tmp_path):
    from wattmark.models.siamese.checkpoints import fitting_weights

    state = {key: torch.zeros(1).expand(shape) for key, shape in network_of(design).shapes.items()}
    assert fitting_weights(tmp_path, state, designs_of("siammask", "resnet50"))[0] == design


def test_a_checkpoint_that_does_not_fit_names_the_first_keys_that_differ(torch, state, tmp_path):
    options = {"checkpoint": str(tmp_path / "mine.pth")}
    torch.save(state, options["checkpoint"])
    with pytest.raises(InputError, match=r"lacks mask_model\.mask\.conv_kernel\.0\.weight.*it is for siamrpn"):
        build_reference("siammask", options, tmp_path / "built")
    torch.save(state | {"extra": torch.zeros(1), "rpn_model.cls.head.3.bias": torch.zeros(6)}, options["checkpoint"])
    with pytest.raises(InputError, match=r"also has extra; .*rpn_model\.cls\.head\.3\.bias \(6, not 10\)"):
        build_reference("siamrpn", options, tmp_path / "built")


def test_a_checkpoints_code_is_never_run(torch, tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"state_dict": Code()}, tmp_path / "mine.pth")
    with pytest.raises(InputError, match="is not a checkpoint that holds only weights"):
        build_reference("siamrpn", {"checkpoint": str(tmp_path / "mine.pth")}, tmp_path / "built")
    assert not (tmp_path / "ran").exists()


def test_siammask_saves_a_mask_around_its_box(tmp_path):
    manifest = build_reference("siammask", {"masks": str(tmp_path / "masks")}, tmp_path)
    with pytest.raises(OSError, match="run with --isolation none"):
        start_here(tmp_path, manifest)
    (tmp_path / "masks").mkdir()
    tracker, frame = start_here(tmp_path, manifest), Image.new("RGB", (320, 240), "grey")
    tracker.init(frame, [100, 80, 32, 32])
    tracker.update(frame)
    (saved,) = tmp_path.glob("masks/100_80_32_32-*/00000002.png")
    # Untrained logits are near 0, so the whole window of twice the target's size is above the threshold.
    assert Image.open(saved).size == frame.size
    np.testing.assert_allclose(Image.open(saved).getbbox(), [84, 64, 148, 128], atol=1)


def test_an_untrained_tracker_has_speed_and_energy_but_no_accuracy_and_no_rank(cli, tmp_path):
    write_sequence(tmp_path / "data", "a", [BOX] * 2, images=True)
    entries = "".join(f'[[submission]]\nsource = "{name}"\n' for name in ("siamrpn", "static"))
    head = 'title = "Two"\nrules = "got10k"\ndataset = "data"\nmeter = "estimate"\nidle = 0\n'
    (tmp_path / "contest.toml").write_text(head + entries)
    static, siamrpn = cli("contest", tmp_path / "contest.toml", "--out", tmp_path / "out", "--json").json["rows"]
    assert (static["rank"], siamrpn["rank"], siamrpn["metrics"]["ao"]) == (1, None, None)
    assert min(siamrpn["metrics"]["fps"], siamrpn["metrics"]["energy_j"]) > 0
    assert "untrained" in str(siamrpn)


def test_siam_mini_is_small_and_follows_real_targets(shared, tmp_path):
    tracker, real = start_here(tmp_path, build_reference("siam-mini", {}, tmp_path)), shared / "tracking/data"
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 1_000_000
    boxes = {}
    for folder in (real / "got10k_realframes/val").glob("Real_*"):
        first, *rest = sorted(folder.glob("*.jpg"))
        given = np.loadtxt(folder / "groundtruth.txt", delimiter=",")[0]
        tracker.init(Image.open(first), given)
        boxes[folder.name] = [given, *(tracker.update(Image.open(file)) for file in rest)]
    assert score("got10k", real / "got10k_realframes", boxes).metrics["ao"] > 0.30


def test_a_profile_is_of_a_frame_and_leaves_out_the_template():
    found = profile("siam-mini", accelerator="gap8")
    assert (found.macs, list(found.inputs)) == (network_of(MINI).macs, ["search.onnx"])
    assert "Left out, since it runs only on a sequence's first frame: template.onnx." in found.notes
    assert "do not name" not in str(found.notes)


def test_the_backbones_example_prints_gains_beside_the_papers(tmp_path, monkeypatch, capsys):
    figures = {
        "skynet": {"fps": 30, "energy_per_frame_j": 1, "parameters": 10, "macs": 100},
        "resnet50": {"fps": 10, "energy_per_frame_j": None, "parameters": 50, "macs": 700},
    }
    rows = [{"name": f"{model}-{on}", "metrics": figures[on]} for model in ("siamrpn", "siammask") for on in figures]
    (tmp_path / "board.json").write_text(json.dumps({"rows": rows}))
    monkeypatch.setattr("sys.argv", ["", str(tmp_path / "board.json")])
    runpy.run_path(str(Path(__file__).parents[3] / "examples/backbones/beside_the_paper.py"))
    _, rpn, mask, last = capsys.readouterr().out.splitlines()
    claims = [row.cells["value"] for row in published_table("skynet-tracking").rows]
    assert rpn.split() == ["SiamRPN++", "3.00", "-", "5.00", "7.00", claims[0]]
    assert mask.endswith(claims[1])
    assert claims[2] in last
