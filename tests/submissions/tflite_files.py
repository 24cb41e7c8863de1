"""Tiny TFLite files, written with LiteRT's own schema."""

import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers


class Graph:
    def __init__(self):
        self.model, self.graph = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.subgraphs, self.model.operatorCodes = 3, [self.graph], []
        self.model.buffers, self.graph.tensors, self.graph.operators = [schema.BufferT()], [], []

    def tensor(self, shape, kind="float32", values=None, scale=None, zero=0):
        tensor = schema.TensorT()
        tensor.name, tensor.shape = f"t{len(self.graph.tensors)}", list(shape)
        tensor.type = getattr(schema.TensorType, kind.upper())
        if scale:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.zeroPoint = [scale], [zero]
        if values is not None:
            stored = np.rint(np.divide(values, scale)) + zero if scale else values
            tensor.buffer, buffer = len(self.model.buffers), schema.BufferT()
            buffer.data = np.frombuffer(np.asarray(stored).astype(kind).tobytes(), np.uint8)
            self.model.buffers.append(buffer)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def operator(self, name, inputs, outputs, options=None, custom=None):
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, "CUSTOM" if custom else name)
        operator.opcodeIndex, operator.inputs, operator.outputs = len(self.model.operatorCodes), inputs, outputs
        if custom:
            code.customCode, operator.customOptions = name, np.frombuffer(flexbuffers.Dumps(custom), np.uint8)
        if options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)

    def save(self, path, inputs, outputs, appended):
        self.graph.inputs, self.graph.outputs, builder = inputs, outputs, flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        with zipfile.ZipFile(path, "a") as archive:
            for name, text in appended.items():
                archive.writestr(name, text)
        return path


def _from_first_pixel(graph, kind, weights, biases, shape, input_scale):
    """The input, and a tensor of this shape: a convolution of the top-left pixel of an 8 x 8 frame."""
    quantised, zero = kind != "float32", {"int8": -128}.get(kind, 0)
    scale, step = (input_scale, 1 / 255) if quantised else (None, None)
    image = graph.tensor((1, 8, 8, 3), kind, scale=scale, zero=zero + 128 * (input_scale == 1 / 128))
    kernel = graph.tensor((len(biases), 1, 1, 3), kind, weights, quantised and 1 / 127, 128 * (kind == "uint8"))
    bias = graph.tensor([len(biases)], "int32" if quantised else kind, biases, quantised and scale / 127)
    mapped, out = (graph.tensor(one, kind, scale=step, zero=zero) for one in ((1, 1, 1, len(biases)), shape))
    options = schema.Conv2DOptionsT()
    options.strideW = options.strideH = 8
    graph.operator("CONV_2D", [image, kernel, bias], [mapped], options)
    graph.operator("RESHAPE", [mapped, graph.tensor([len(shape)], "int32", shape)], [out])
    return image, out


def write_yolo(path, kind, metadata):
    """One box, the middle half of the input, whose three classes score the first pixel's red, green and blue."""
    graph, weights = Graph(), np.vstack([np.zeros((4, 3)), np.eye(3)])
    image, out = _from_first_pixel(graph, kind, weights, [0.5] * 4 + [0] * 3, (1, 7, 1), 1 / 255)
    return graph.save(path, [image], [out], {"metadata.json": metadata})


def write_ssd(path, kind):
    """TFLite's own suppression, on one anchor in the top right. The classes score as in `write_yolo`."""
    graph, weights = Graph(), np.vstack([np.zeros((1, 3)), np.eye(3)])
    image, scores = _from_first_pixel(graph, kind, weights, [0] * 4, (1, 1, 4), 1 / 128)
    shifts, anchors = graph.tensor((1, 1, 4), values=np.zeros(4)), graph.tensor((1, 4), values=[0.25, 0.75, 0.5, 0.25])
    outputs = [graph.tensor([]) for _ in range(4)]
    settings = {"max_detections": 5, "max_classes_per_detection": 1, "num_classes": 3, "use_regular_nms": False}
    settings |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.5} | {f"{one}_scale": 1.0 for one in "xywh"}
    graph.operator("TFLite_Detection_PostProcess", [shifts, scores, anchors], outputs, custom=settings)
    boxes, labels, confidences, count = outputs
    # In the order of TensorFlow 2's exports.
    return graph.save(path, [image], [confidences, boxes, count, labels], {"labelmap.txt": "???\nred\ngreen\nblue\n"})
