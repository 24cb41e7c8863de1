import numpy as np
import onnx
import pytest

from wattmark.models.graph import BatchNorm, Convolution, Graph, fold
from wattmark.submissions.scripts.runtime import open_session


def run(model, batch):
    return open_session(model.SerializeToString()).run(None, {"image": np.array(batch, np.float32)})[0]


@pytest.mark.parametrize(("bias", "folded_bias"), [(None, -5), (np.array([2.0]), -2)])
def test_folding_by_hand(bias, folded_bias):
    # The scale is 3 / sqrt(3 + 1) = 1.5, and the shift 1 - 1.5 * 4.
    norm = BatchNorm(*np.array([[3.0], [1.0], [4.0], [3.0]]), epsilon=1)
    folded = fold(Convolution(np.full((1, 1, 1, 1), 2.0), bias), norm)
    assert (folded.kernel.item(), folded.bias.item()) == (3, folded_bias)


def test_uneven_padding_a_ceiling_and_any_batch_size():
    graph = Graph("sums", (1, 2, 2))
    sums = graph.relu(graph.convolve(graph.input, Convolution(np.ones((1, 1, 2, 2))), padding=(0, 1)), ceiling=8)
    image = np.array([[[1, 2], [3, 4]]])
    found = run(graph.model({sums: (1, 2, 2)}), [image, -image])
    assert found[:, 0].tolist() == [[[8, 6], [7, 4]], [[0, 0], [0, 0]]]


def test_a_wrong_output_shape_is_caught():
    graph = Graph("pool", (1, 4, 4))
    with pytest.raises(onnx.shape_inference.InferenceError):
        graph.model({graph.max_pool(graph.input): (1, 4, 4)})
