import numpy as np
import onnx
import onnxruntime
import pytest

from wattmark.core.errors import InputError
from wattmark.models.fixed_point import Format, to_fixed_point
from wattmark.models.graph import Convolution, Graph
from wattmark.models.onnx_files import count_macs, count_parameters, without_batch_norm


def run(model, batch):
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, {model.graph.input[0].name: batch})


def row(*values):
    return np.array(values, np.float32).reshape(1, 1, 1, -1)


def line(weight, bias, count, relu=False):
    graph = Graph("line", (1, 1, count))
    result = graph.convolve(graph.input, Convolution(row(weight), np.array([bias])))
    return graph.model({graph.relu(result) if relu else result: (1, 1, count)})


def residual_block(random):
    """Batch norms after a lone convolution, after one that a shortcut also reads, and after a sum."""
    graph = Graph("block", (2, 5, 5))

    def norm(source):
        values = (graph.constant(random.uniform(0.5, 2, 2)) for _ in range(4))
        return graph.node("BatchNormalization", source, *values, epsilon=0.1)

    shared = graph.convolve(graph.input, Convolution(random.normal(size=(2, 2, 1, 1))))
    lone = graph.convolve(norm(shared), Convolution(random.normal(size=(2, 2, 3, 3)), np.ones(2)), padding=(1, 1))
    return graph.model({norm(graph.node("Add", norm(lone), shared)): (2, 5, 5)})


@pytest.mark.parametrize(("largest", "fraction_bits"), [(6, 4), (8, 4), (8.1, 3), (0.2, 9), (1000, -3), (0, 7)])
def test_the_binary_point_suits_the_largest_value(largest, fraction_bits):
    assert Format.holding(largest, 8) == Format(8, fraction_bits)


def test_weights_and_biases_each_get_their_own_point():
    # In four bits, 0.7 is 6/8 and 2.6 is 5/2.
    model = to_fixed_point(line(0.7, 2.6, 2), weight_bits=4, feature_bits=None)
    assert run(model, row(0, 1))[0].ravel().tolist() == [2.5, 3.25]


def test_q5_11_rounds_and_saturates():
    model = to_fixed_point(line(2, 0, 4), weight_bits=None, feature_bits=16, feature_fraction_bits=11)
    # 0.1 is 204.8 steps.
    assert run(model, row(0.1, -0.1, 9, -9))[0].ravel().tolist() == [410 / 2048, -410 / 2048, 32767 / 2048, -16]


def test_the_input_can_have_its_own_format():
    formats = {"feature_bits": 16, "feature_fraction_bits": 11, "input_fraction_bits": 2}
    assert run(to_fixed_point(line(1, 0, 1), weight_bits=None, **formats), row(0.3))[0].item() == 0.25


def test_calibration_spans_all_batches_and_sees_maps_after_their_relu():
    # The input reaches 8, so its step is 1. The output reaches 1.8, not the -2.4 before the ReLU: its step is 1/4.
    batches = (row(*values) for values in [(1, 6, 0), (-8, 2, 0)])
    model = to_fixed_point(line(0.3, 0, 3, relu=True), weight_bits=None, feature_bits=4, calibration=batches)
    assert run(model, row(1.2, 3.9, 100))[0].ravel().tolist() == [0.25, 1.25, 1.75]


def test_folding_keeps_the_function_and_leaves_the_original_alone():
    random = np.random.default_rng(0)
    model, batch = residual_block(random), random.normal(size=(3, 2, 5, 5)).astype(np.float32)
    before = model.SerializeToString()
    folded = without_batch_norm(model)
    assert [node.op_type for node in folded.graph.node] == ["Conv", "Conv", "Conv", "Add", "Conv"]
    np.testing.assert_allclose(run(folded, batch), run(model, batch), atol=1e-4)
    to_fixed_point(model, weight_bits=8, feature_bits=8, calibration=[batch])
    assert model.SerializeToString() == before


def test_counts():
    model = residual_block(np.random.default_rng(0))
    assert count_parameters(model) == 4 + (36 + 2) + 3 * 4
    assert count_macs(model) == 25 * (4 + 36)


def test_a_graph_of_an_older_opset(shared):
    model = onnx.load(shared / "dronet/data/dronet_weights/pulp_dronet_v2_onnx/model_original.onnx")
    batch = np.random.default_rng(0).random((1, 1, 200, 200), np.float32)
    errors = [
        np.abs(np.subtract(run(to_fixed_point(model, **widths, calibration=[batch]), batch), run(model, batch))).max()
        for widths in ({"weight_bits": bits, "feature_bits": bits} for bits in (24, 16, 6))
    ]
    assert errors[0] < 1e-5 < errors[1] < 1e-2 < errors[2]


@pytest.mark.parametrize(("bits", "message"), [(1, "from 2 to 24"), (32, "from 2 to 24"), (8, "need calibration")])
def test_what_cannot_be_simulated_is_refused(bits, message):
    with pytest.raises(InputError, match=message):
        to_fixed_point(line(1, 0, 1), weight_bits=None, feature_bits=bits)
