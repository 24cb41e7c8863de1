"""Graphs that are small enough to count by hand."""

import numpy as np
import onnx
from onnx import numpy_helper, parser


def parsed(text, opset=17, **weights):
    """From ONNX's own notation, with random weights of these shapes."""
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "other": 1]> {text}')
    random = np.random.default_rng(0)
    for name, shape in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(random.random(shape, np.float32), name))
    return model


CLASSIFIER_MACS = [16 * 32 * 32 * 27, 16 * 32 * 32 * 144, 16 * 10]
CLASSIFIER_PARAMETERS = [16 * 27 + 16, 16 * 144 + 16, 160 + 10]


def classifier(sides="32, 32"):
    return parsed(
        f"""classifier (float[N, 3, {sides}] image) => (float[N, 10] scores) {{
            first = Conv<pads = [1, 1, 1, 1]>(image, k1, b1)
            active = Relu(first)
            second = Conv<pads = [1, 1, 1, 1]>(active, k2, b2)
            summed = Add(second, active)
            pooled = GlobalAveragePool(summed)
            flat = Flatten(pooled)
            scores = Gemm<transB = 1>(flat, k3, b3)
        }}""",
        k1=(16, 3, 3, 3), b1=16, k2=(16, 16, 3, 3), b2=16, k3=(10, 16), b3=10,
    )  # fmt: skip


def quantised(folder, form):
    """The classifier, by onnxruntime's own tool."""
    from onnxruntime import quantization

    class Frames(quantization.CalibrationDataReader):
        def __init__(self):
            self.left = [{"image": np.random.default_rng(0).random((1, 3, 32, 32), np.float32)}]

        def get_next(self):
            return self.left.pop() if self.left else None

    model, path = classifier(), folder / f"{form}.onnx"
    del model.opset_import[1:]
    onnx.save(model, source := folder / "float.onnx")
    if form == "dynamic":
        quantization.quantize_dynamic(source, path, weight_type=quantization.QuantType.QUInt8)
    else:
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(source, path, Frames(), quantization.QuantFormat[form], activation_type=unsigned)
    return path
