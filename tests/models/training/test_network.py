import numpy as np
import pytest

from wattmark.models.skynet import Bypass, Network, member
from wattmark.models.skynet_graph import skynet_model
from wattmark.submissions.scripts.runtime import open_session


@pytest.mark.parametrize(
    "network",
    [
        member("A", 0.1),
        member("C", 0.1),
        member("B", 0.1, "relu"),
        Network((4, 6, 5, 3), pool_after=(0, 1, 3), bypass=Bypass(0, 3)),
        Network((4, 6, 5), pool_after=(), bypass=Bypass(0, 2)),
    ],
)
def test_the_folded_graph_is_the_trained_network(network):
    torch = pytest.importorskip("torch")
    from wattmark.models.training.fitting import SkyNet

    torch.manual_seed(0)
    module = SkyNet(network)
    images = torch.randn(2, 3, 160, 320)
    with torch.no_grad():
        for norm in module.modules():
            if isinstance(norm, torch.nn.BatchNorm2d):
                norm.momentum = 1
                norm.weight.uniform_(-4, 4)  # Wide enough to reach ReLU6's ceiling.
                norm.bias.normal_()
        module(images)
        expected = module.eval()(images).numpy()

    session = open_session(skynet_model(network, module.folded()).SerializeToString())
    np.testing.assert_allclose(session.run(None, {"image": images.numpy()})[0], expected, atol=2e-3)
    assert sum(parameter.numel() for parameter in module.parameters()) == network.parameters
