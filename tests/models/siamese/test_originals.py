"""All five published models against what pysot and the SkyNet authors' code gave under the same weights.

The ResNets track one frame, unless WATTMARK_TEST_EVERY_FRAME is set: all twelve take half a minute.
"""

import os
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tests.models.siamese.seeded import ORIGINALS, expected_of, probe, seeded_weights, shapes_of
from tests.submissions.built import start_here
from wattmark.models.siamese.labels import BACKGROUND, TARGET, every_label
from wattmark.models.siamese.layers import network_of
from wattmark.submissions.references.siamese import fill_siamese_folder, write_graphs


def run(session, inputs):
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, inputs), strict=True))


@pytest.fixture(scope="module", params=ORIGINALS)
def model(request, shared, tmp_path_factory):
    design, folder = ORIGINALS[request.param], tmp_path_factory.mktemp("siamese")
    shapes = shapes_of(shared, request.param)
    weights = seeded_weights(shapes)
    write_graphs(folder, design, weights)
    tracker = start_here(folder, fill_siamese_folder(folder, "seeded", design))
    for graph in folder.glob("*.onnx"):
        graph.unlink()
    kernels = run(tracker._template, {"image": probe(1, design.template_side)})
    answers = run(tracker._search, {"image": probe(2, design.search_side), **kernels})
    expected = expected_of(shared, request.param)
    return SimpleNamespace(
        design=design, shapes=shapes, weights=weights, tracker=tracker, answers=answers, expected=expected
    )


def assert_as_recorded(values, recorded):
    assert values.size == np.prod(recorded["shape"])
    found = [*values.ravel()[recorded["index"]], values.mean(dtype=float), values.std(dtype=float)]
    assert found == pytest.approx([*recorded["value"], recorded["mean"], recorded["std"]], abs=0.001)


@pytest.mark.slow
def test_keys_parameters_and_macs(model):
    network, macs = network_of(model.design), model.expected["macs"]
    assert network.shapes == model.shapes
    assert network.parameters == model.expected["parameters"]["whole"]
    assert network.macs == macs["boxes_per_frame"] + macs["mask_per_frame"] + macs["refine_per_frame"]
    assert network.template.macs == macs["template_once"]


@pytest.mark.slow
def test_outputs(model):
    answers, recorded = model.answers, model.expected["probe"]
    for name in {"cls", "loc", "mask"} & recorded.keys():
        assert_as_recorded(answers[name], recorded[name])
    if model.design.refines:
        assert_as_recorded(model.tracker._refined(answers, 10, 14), recorded["refine_row10_column14"])


def test_labels_and_losses(model):
    torch = pytest.importorskip("torch")
    from wattmark.models.siamese.functional import answer, losses

    design, answers = model.design, {name: torch.tensor(values) for name, values in model.answers.items()}
    # The network that is trained is the one that is run. The other two ResNets add no step to these.
    if design.backbone != "resnet50" or design.refines:
        weights = {key: torch.from_numpy(values) for key, values in model.weights.items()}
        crops = torch.tensor(probe(1, design.template_side)), torch.tensor(probe(2, design.search_side))
        answers = answer(network_of(design), weights, *crops, batch_statistics=False)
        assert_as_recorded(answers["loc"].numpy(), model.expected["probe"]["loc"])
    if recorded := model.expected.get("training"):
        labels = every_label(design, np.array(recorded["box_corners"]))
        assert np.flatnonzero(labels.classes == TARGET).tolist() == recorded["positives"]
        assert (labels.classes == BACKGROUND).sum() == recorded["negative_count"]
        assert labels.offsets[:, recorded["positives"][0]] == pytest.approx(recorded["first_positive_target"])
        mask = -torch.ones(design.search_side, design.search_side)
        mask[90:150, 100:170] = 1
        masks = {0: mask} if "mask" in recorded["losses"] else {}
        found = losses(answers, torch.tensor(labels.classes)[None], torch.tensor(labels.offsets)[None], masks)
        assert {name: float(loss) for name, loss in found.items()} == pytest.approx(recorded["losses"], abs=0.001)


def test_tracked_boxes(model, shared, monkeypatch):
    tracker, tracks, crcs = model.tracker, list(model.expected["tracks"].items()), []
    cut = tracker._crop

    def crop(*arguments):
        pixels = cut(*arguments)
        crcs.append(zlib.crc32(pixels.astype(np.uint8).tobytes()))
        return pixels

    monkeypatch.setattr(tracker, "_crop", crop)
    brief = model.design.backbone == "resnet50" and not os.environ.get("WATTMARK_TEST_EVERY_FRAME")
    for name, recorded in tracks[-1:] if brief else tracks:
        folder = shared / "tracking/data/got10k_realframes/val" / name
        tracker.init(Image.open(folder / "00000001.jpg"), recorded["init_box"])
        assert crcs[-1] == recorded["template_crc32"]
        for frame in recorded["frames"][:1] if brief else recorded["frames"]:
            box = tracker.update(Image.open(folder / f"{frame['frame']:08d}.jpg"))
            assert (crcs[-1], box) == (frame["crop_crc32"], pytest.approx(frame["box"], abs=0.01))
            if model.design.masks:
                # The originals place theirs to within a pixel, and random weights give a mask that is all edges.
                assert np.count_nonzero(tracker.mask) == pytest.approx(frame["mask_pixels"], rel=0.06)
