from dataclasses import replace

import numpy as np
import pytest

from wattmark.models.onnx_files import count_macs
from wattmark.models.skynet import Bypass, Head, Network, member
from wattmark.models.skynet_graph import convolutions_of, skynet_model
from wattmark.submissions.scripts.runtime import open_session


@pytest.mark.parametrize(
    "network",
    [
        member("A", 0.1),
        member("C", 0.1),
        replace(member("B", 0.1), activation="relu"),
        Network((4, 6, 5, 3), pool_after=(0, 1, 3), bypass=Bypass(0, 3)),
        Network((4, 6, 5), pool_after=(), bypass=Bypass(0, 2)),
        Network((4, 6), (0,), kind="depthwise5", input_wh=(64, 48), head=Head(classes=("a", "b"))),
        Network((4, 6, 5), (0, 1), Bypass(1, 2), kind="plain3", head=Head(((1, 1),), ("a",), 0.1)),
        Network((4, 4, 4, 6), (0, 1), Bypass(1, 3), kind="inverted"),
    ],
)
def test_the_folded_graph_is_the_trained_network(network):
    torch = pytest.importorskip("torch")
    from wattmark.models.training.module import SkyNet

    torch.manual_seed(0)
    module = SkyNet(network)
    images = torch.randn(2, 3, *network.input_wh[::-1])
    with torch.no_grad():
        for norm in module.modules():
            if isinstance(norm, torch.nn.BatchNorm2d):
                norm.momentum = 1
                norm.weight.uniform_(-4, 4)  # Wide enough to reach ReLU6's ceiling.
                norm.bias.normal_()
        module(images)
        expected = module.eval()(images).numpy()

    model = skynet_model(network, module.folded())
    session = open_session(model.SerializeToString())
    np.testing.assert_allclose(session.run(None, {"image": images.numpy()})[0], expected, atol=2e-3)
    assert sum(parameter.numel() for parameter in module.parameters()) == network.parameters
    assert count_macs(model) == network.macs

    again = SkyNet(network).eval()
    again.start_from(network, convolutions_of(model))
    np.testing.assert_allclose(again(images).detach().numpy(), expected, atol=2e-3)


def test_a_new_head_keeps_the_boxes_and_the_classes_that_it_shares():
    torch = pytest.importorskip("torch")
    from wattmark.models.training.module import SkyNet

    old = Network((4, 4), (0,), input_wh=(16, 16), head=Head(classes=("cat", "dog")))
    new = replace(old, head=Head(classes=("bird", "cat", "cow")))
    trained, tuned, images = SkyNet(old).eval(), SkyNet(new).eval(), torch.randn(1, 3, 16, 16)
    tuned.start_from(old, trained.folded())
    before, after = (module(images).reshape(2, -1, 64) for module in (trained, tuned))
    torch.testing.assert_close(after[:, [0, 1, 2, 3, 4, 6]], before[:, :6])
