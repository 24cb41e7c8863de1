import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.models.small_graphs import CLASSIFIER_MACS, CLASSIFIER_PARAMETERS, classifier, parsed, quantised
from wattmark.models.layers import read_layers
from wattmark.models.onnx_files import count_macs, count_parameters
from wattmark.models.shapes import FreeAxisError, input_shapes
from wattmark.submissions.scripts.runtime import open_session


def layers_of(model, input_wh=None):
    return read_layers(model, input_shapes(model, input_wh))


def test_an_activation_joins_its_convolution_and_a_sum_of_two_layers_does_not():
    layers = layers_of(classifier())
    assert [(layer.name, layer.operators) for layer in layers[:3]] == [
        ("first", ["Conv", "Relu"]),
        ("second", ["Conv"]),
        ("summed", ["Add"]),
    ]
    assert [layer.macs for layer in layers if layer.macs] == CLASSIFIER_MACS
    assert [layer.parameters for layer in layers if layer.macs] == CLASSIFIER_PARAMETERS
    assert (layers[0].output_shape, layers[0].output_bytes) == ((1, 16, 32, 32), 4 * 16 * 32 * 32)


@pytest.mark.parametrize(("form", "value_bytes"), [("QDQ", 1), ("QOperator", 1), ("dynamic", 4)])
def test_int8_counts_as_float_does(tmp_path, form, value_bytes):
    layers = layers_of(onnx.load(quantised(tmp_path, form)))
    assert [layer.macs for layer in layers if layer.macs != 0] == CLASSIFIER_MACS
    assert sum(layer.parameters for layer in layers) == sum(CLASSIFIER_PARAMETERS)
    assert next(layer for layer in layers if layer.macs).output_bytes == value_bytes * 16 * 32 * 32


def test_free_sides_need_a_size_for_macs_but_not_for_parameters():
    model = classifier("H, W")
    assert count_parameters(model) == sum(CLASSIFIER_PARAMETERS)
    assert count_macs(model, [64, 32]) == 2 * sum(CLASSIFIER_MACS[:2]) + 160
    with pytest.raises(FreeAxisError):
        count_macs(model)


def test_attention_over_a_map_whose_shape_the_graph_computes():
    model = parsed(
        """block (float[N, 3, H, W] image) => (float[N, T, 8] out)
        <int64[1] two = {2}, int64[1] three = {3}, int64[2] lead = {1, 3}> {
            shape = Shape(image)
            rows = Gather(shape, two)
            columns = Gather(shape, three)
            count = Mul(rows, columns)
            wanted = Concat<axis = 0>(lead, count)
            flat = Reshape(image, wanted)
            tokens = Transpose<perm = [0, 2, 1]>(flat)
            projected = MatMul(tokens, weights)
            queries = Add(bias, projected)
            keys = Transpose<perm = [0, 2, 1]>(queries)
            scores = MatMul(queries, keys)
            mixed = Einsum<equation = "...qk,...kc->...qc">(scores, queries)
            out = LayerNormalization(mixed, scale, shift)
        }""",
        weights=(3, 8), bias=8, scale=8, shift=8,
    )  # fmt: skip
    layers = layers_of(model, [5, 4])
    assert {layer.name: (layer.macs, layer.parameters) for layer in layers} == {
        "flat": (0, 0),
        "tokens": (0, 0),
        "projected": (20 * 3 * 8, 24 + 8),
        "keys": (0, 0),
        "scores": (20 * 20 * 8, 0),
        "mixed": (20 * 20 * 8, 0),
        "out": (0, 16),
    }


@pytest.mark.parametrize(
    ("source", "node", "weights", "macs"),
    [
        ("1, 4, 5, 5", "ConvTranspose<strides = [2, 2]>(x, w)", {"w": (4, 6, 2, 2)}, 100 * 24),
        ("3, 2", "Gemm<transA = 1>(x, w)", {"w": (3, 7)}, 2 * 3 * 7),
        ("5, 3, 2", "MatMul(w, x)", {"w": (4, 3)}, 5 * 4 * 3 * 2),
        ("9, 1, 3", "LSTM<hidden_size = 2>(x, w, r)", {"w": (1, 8, 3), "r": (1, 8, 2)}, 9 * (24 + 16)),
    ],
)
def test_other_products(source, node, weights, macs):
    model = parsed(f"g (float[{source}] x) => (float[] y) {{ y = {node} }}", **weights)
    assert (count_macs(model), count_parameters(model)) == (macs, sum(map(np.prod, weights.values())))


def test_shared_weights_count_once_and_anchors_not_at_all():
    text = "g (float[1, 4, 4] x) => (float[] y) { a = MatMul(x, w) b = MatMul(a, w) y = Add(b, anchors) }"
    assert count_parameters(parsed(text, w=(4, 4), anchors=(1, 4, 4))) == 16


@pytest.mark.parametrize("step", ["a = other.Secret(x)", "found = NonZero(x) a = Cast<to = 1>(found)"])
def test_what_the_file_does_not_settle_is_unknown_and_never_zero(step):
    model = parsed(f"g (float[2, 2] x) => (float[] y) {{ {step} y = MatMul(w, a) }}", w=(2, 2))
    assert layers_of(model)[-1].macs is None
    with pytest.raises(ValueError, match="not known"):
        count_macs(model)


@given(*(st.integers(1, most) for most in (3, 4, 3, 2)), st.integers(0, 2), st.integers(7, 12))
def test_a_convolutions_macs_are_the_sum_of_its_output_when_all_values_are_one(groups, side, stride, gap, extra, size):
    text = f"""g (float[1, {2 * groups}, {size}, 9] x) => (float[1, C, H, W] y) {{
        y = Conv<group = {groups}, strides = [{stride}, 1], dilations = [1, {gap}]>(x, w) }}"""
    model, kernel = parsed(text), np.ones((groups * (1 + extra), 2, side, side), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(kernel, "w"))
    (output,) = open_session(model.SerializeToString(), 1).run(None, {"x": np.ones((1, 2 * groups, size, 9), "f")})
    assert count_macs(model) == output.sum()
