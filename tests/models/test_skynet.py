import json

import numpy as np
import pytest

from wattmark.core.errors import InputError
from wattmark.models.skynet import FAMILY, Bypass, Network, member
from wattmark.models.skynet_graph import skynet_model, unpack_weights
from wattmark.submissions.scripts.runtime import open_session


@pytest.mark.parametrize(
    ("variant", "parameters", "macs"),
    [
        ("A", 309_057, 359_526_400),
        ("B", 380_033, 414_182_400),
        ("C", 442_049, 463_718_400),
        # SkyNet's first four bundles, and a head from 384 channels to 10 on 20 x 40 cells.
        ("ismart2", 273 + 5_328 + 19_872 + 76_608 + 3_840, 195_379_200 + 3_840 * 800),
    ],
)
def test_counts(variant, parameters, macs):
    assert (member(variant).parameters, member(variant).macs) == (parameters, macs)


def test_width_and_activation():
    assert member("C", 0.25).parameters == 32_489
    assert member("A", 0.001).channels == (1, 1, 1, 1, 1)
    assert [member("ismart2").activation, member("C").activation] == ["relu", "relu6"]


@pytest.mark.parametrize("width", [0, -1, 9, float("nan")])
def test_an_impossible_width(width):
    with pytest.raises(InputError, match="width must be"):
        member("C", width)


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        (((), ()), "at least one bundle"),
        (((4, 0), ()), "at least one bundle"),
        (((4, 4), (2,)), "at most once"),
        (((4, 4), (0, 0)), "at most once"),
        (((4,) * 6, tuple(range(6))), "cannot be halved"),
        (((4, 4), (), Bypass(1, 1)), "to a later one"),
    ],
)
def test_an_impossible_network(description, cause):
    with pytest.raises(InputError, match=cause):
        Network(*description)


def test_weights_of_another_network_are_refused(shared):
    with pytest.raises(ValueError, match="438,718 weights for a network that has 104,862"):
        unpack_weights(FAMILY["ismart2"], (shared / "models/data/weights/skynet_folded.bin").read_bytes())


def test_the_graph_answers_a_probe_as_the_authors_network_does(shared):
    probe = json.loads((shared / "models/data/expected.json").read_text())["skynet_probe"]
    weights = unpack_weights(FAMILY["C"], (shared / "models/data/weights/skynet_folded.bin").read_bytes())
    pixels = (7 * np.arange(3 * 160 * 320) % 251).reshape(1, 3, 160, 320)
    session = open_session(skynet_model(FAMILY["C"], weights).SerializeToString())
    (output,) = session.run(None, {"image": ((pixels / 255 - 0.5) / 0.25).astype(np.float32)})[0]
    assert output.mean(axis=(1, 2)) == pytest.approx(probe["channel_means"], abs=1e-4)
    assert output[:, 0, 0] == pytest.approx(probe["row0_col0"], abs=1e-4)
    assert output[:, 7, 23] == pytest.approx(probe["row7_col23"], abs=1e-4)
