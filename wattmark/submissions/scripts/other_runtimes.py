"""OpenVINO and LiteRT, behind the methods of an onnxruntime session."""

import sys
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

import numpy as np

from .needs import need

_TYPE_NAMES = {"float32": "float", "float64": "double"}


class Tensor(NamedTuple):
    name: str
    shape: List[Optional[int]]
    type: str
    quantised: bool = False
    """Whether it also takes real numbers, which the session turns into its integers."""


class _Session:
    def __init__(self, inputs: List[Tensor], outputs: List[Tensor], device: str) -> None:
        self._inputs, self._outputs, self._device = inputs, outputs, device

    def get_inputs(self) -> List[Tensor]:
        return self._inputs

    def get_outputs(self) -> List[Tensor]:
        return self._outputs

    def get_providers(self) -> List[str]:
        return [f"{self._device}ExecutionProvider"]

    def run(self, names: Optional[Sequence[str]], feed: Dict[str, Any]) -> List[Any]:
        outputs = self._run([feed[tensor.name] for tensor in self._inputs])
        by_name = {tensor.name: output for tensor, output in zip(self._outputs, outputs)}
        return [by_name[name] for name in names] if names else outputs

    def _run(self, inputs: List[Any]) -> List[Any]:
        raise NotImplementedError


class OpenVINO(_Session):
    def __init__(self, model: Any, threads: int, device: str) -> None:
        # Importing OpenVINO would otherwise report to its makers.
        sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
        core = need("openvino", "openvino").Core()
        offered = core.available_devices
        if device not in offered + [name.partition(".")[0] for name in offered]:
            raise ValueError(f"OpenVINO on the target has no provider {device}; it has {', '.join(offered)}")
        # Where the processor has bfloat16, OpenVINO would compute in that without being asked.
        config = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"} if device == "CPU" else {}
        self._model = core.compile_model(core.read_model(model), device, config)
        self._free = [self._model.create_infer_request()]
        inputs, outputs = (list(map(self._tensor, side)) for side in (self._model.inputs, self._model.outputs))
        super().__init__(inputs, outputs, device)

    @staticmethod
    def _tensor(port: Any) -> Tensor:
        axes = port.partial_shape if port.partial_shape.rank.is_static else ()
        shape = [axis.get_length() if axis.is_static else None for axis in axes]
        return Tensor(min(port.names, default=""), shape, _type_name(port.element_type.to_dtype()))

    def _run(self, inputs: List[Any]) -> List[Any]:
        # A request serves one thread at a time.
        try:
            request = self._free.pop()
        except IndexError:
            request = self._model.create_infer_request()
        outputs = list(request.infer(inputs).to_tuple())
        self._free.append(request)
        return outputs


class LiteRT(_Session):
    def __init__(self, model: Any, threads: int, device: str) -> None:
        if device != "CPU":
            raise ValueError(f"LiteRT has no provider {device} here; it has CPU")
        try:
            litert = need("tflite_runtime.interpreter", "tflite-runtime")  # Its name on older boards.
        except ImportError:
            litert = need("ai_edge_litert.interpreter", "ai-edge-litert")
        self._interpreter = litert.Interpreter(model, num_threads=threads)
        self._interpreter.allocate_tensors()
        self._sources, self._sinks = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        super().__init__(list(map(self._tensor, self._sources)), list(map(self._tensor, self._sinks)), device)

    @staticmethod
    def _tensor(details: Dict[str, Any]) -> Tensor:
        scale, _ = details["quantization"]
        return Tensor(details["name"], details["shape"].tolist(), _type_name(details["dtype"]), bool(scale))

    def _run(self, inputs: List[Any]) -> List[Any]:
        for source, values in zip(self._sources, inputs):
            (scale, zero), kind = source["quantization"], source["dtype"]
            if scale and values.dtype != kind:
                values = np.clip(np.rint(values / scale) + zero, np.iinfo(kind).min, np.iinfo(kind).max)
            self._interpreter.set_tensor(source["index"], np.asarray(values, kind))
        self._interpreter.invoke()
        outputs = []
        for sink in self._sinks:
            (scale, zero), values = sink["quantization"], self._interpreter.get_tensor(sink["index"])
            outputs.append((values.astype(np.float32) - zero) * scale if scale else values)
        return outputs


def _type_name(kind: Any) -> str:
    name = np.dtype(kind).name
    return f"tensor({_TYPE_NAMES.get(name, name)})"
