import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.errors import InputError
from wattmark.models.accelerators import plan
from wattmark.models.dronet import build_dronet
from wattmark.models.graph import Convolution, Graph
from wattmark.submissions.references.navigators import DRONET
from wattmark.submissions.weights import fetch


def convolve(graph, source, outputs, inputs, side=1, groups=1, stride=1, name=None):
    kernel = Convolution(np.zeros((outputs, inputs // groups, side, side)))
    return graph.convolve(source, kernel, stride=stride, padding=(side // 2,) * 2, groups=groups, name=name)


def one_convolution(inputs, outputs, rows, columns, **window):
    graph = Graph("one", (inputs, rows, columns))
    return graph.model({convolve(graph, graph.input, outputs, inputs, name="only", **window): (outputs, "h", "w")})


def test_skynet_on_the_ultra96_takes_the_blocks_that_the_designs_loops_do(assets, tmp_path):
    import onnx

    from wattmark.submissions.loading import build_reference

    build_reference("skynet", {}, tmp_path)
    found = plan(onnx.load(tmp_path / "model.onnx"), "ultra96")
    tiles = [layer.tiles for layer in found.layers if layer.tiles]
    assert (sum(tiles[:-1:2]), sum(tiles[1::2]) + tiles[-1]) == (166, 683)
    assert 4 * found.cycles == 166 * 34_440 + 683 * 14_800
    assert found.fits
    assert found.fps_ceiling == pytest.approx(4 * 214e6 / 15_825_440)
    assert found.fps_ceiling > 25.05


def test_dronet_fits_the_gap8_because_its_first_map_is_pooled_as_it_is_made(assets):
    found = plan(build_dronet(fetch(DRONET)), "gap8")
    assert found.fits
    assert found.layers[0].memory_bytes == 2 * (200 * 200 + 32 * 49 * 49 + 832)
    assert found.fps_ceiling == pytest.approx(100e6 * 2.81 / 41_103_104)
    assert found.fps_ceiling > 6


def test_the_ultra96_pads_channels_and_tiles():
    # Stitched, 42 x 80 is two tiles; 33 channels are two groups, and 65 are three.
    (layer,) = plan(one_convolution(33, 65, 21, 40), "ultra96").layers
    assert (layer.tiles, layer.cycles, layer.memory_bytes) == (12, 12 * 14_800 / 4, 709_632)


@pytest.mark.parametrize(
    ("window", "words"),
    [
        ({"side": 3}, "3x3 full convolution at stride 1"),
        ({"side": 5, "groups": 4}, "5x5 depthwise"),
        ({"side": 3, "groups": 4, "stride": 2}, "at stride 2"),
        ({"groups": 2}, "1x1 grouped"),
    ],
)
def test_the_ultra96_has_two_units(window, words):
    found = plan(one_convolution(4, 4, 8, 8, **window), "ultra96")
    assert (found.fits, found.fps_ceiling) == (False, None)
    assert found.reasons[0].startswith("only: ")
    assert words in found.reasons[0]


def test_the_ultra96_leaves_decoding_to_its_cores_but_nothing_between_convolutions():
    def network(between):
        graph = Graph("two", (4, 8, 8))
        first = convolve(graph, graph.input, 4, 4, name="first")
        last = graph.node("Softmax", graph.node("Sigmoid", convolve(graph, between(graph, first), 4, 4)))
        return plan(graph.model({last: (4, 8, 8)}), "ultra96")

    assert network(lambda graph, source: graph.relu(source, 6)).fits
    assert "no Tanh" in network(lambda graph, source: graph.node("Tanh", source)).reasons[0]
    assert "no unit for Add" in network(lambda graph, source: graph.node("Add", source, graph.input)).reasons[0]


def test_the_gap8s_l2_holds_a_layer_with_its_weights():
    # 2 x (2 x 131,071 + 1) = 524,286 bytes, and one more position is 524,290.
    assert plan(one_convolution(1, 1, 131_071, 1), "gap8").fits
    assert "L2" in plan(one_convolution(1, 1, 131_072, 1), "gap8").reasons[0]
    assert "L1" in plan(one_convolution(1, 1, 1, 13_600), "gap8").reasons[0]


def test_the_gap8_keeps_a_shortcut_until_it_is_used():
    graph = Graph("block", (2, 10, 10))
    branch = convolve(graph, convolve(graph, graph.input, 3, 2), 2, 3)
    found = plan(graph.model({graph.node("Add", branch, graph.input): (2, 10, 10)}), "gap8")
    assert [layer.memory_bytes // 2 for layer in found.layers] == [200 + 300 + 6, 200 + 300 + 200 + 6, 3 * 200]


def test_the_gap8s_dram_holds_all_the_weights():
    graph = Graph("deep", (256, 1, 1))
    features = graph.input
    for index in range(66):  # 64 of them are 8 MiB.
        features = convolve(graph, features, 256, 256, name=f"layer{index}")
    (reason,) = plan(graph.model({features: (256, 1, 1)}), "gap8").reasons
    assert reason.startswith("layer64: ")
    assert "DRAM" in reason


@given(st.integers(1, 96), st.integers(1, 96), st.integers(1, 60), st.sampled_from([1, 3, 5]))
def test_the_gap8s_tiles_fit_l1_and_cover_the_layer(inputs, outputs, size, side):
    (layer,) = plan(one_convolution(inputs, outputs, size, size, side=side), "gap8").layers
    assert 2 * np.prod(layer.tile) < layer.tile_bytes <= 54_400
    assert layer.tiles * np.prod(layer.tile) >= outputs * size * size
    assert layer.tiles * layer.tile_bytes >= 2 * ((inputs + outputs) * size * size + inputs * outputs * side * side)


def test_an_unknown_accelerator():
    with pytest.raises(InputError, match="did you mean 'gap8'"):
        plan(one_convolution(1, 1, 1, 1), "gap9")
