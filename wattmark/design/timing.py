"""Timing each layer on a target. The profiler goes there as a submission does, through the same agent and sandbox."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import msgspec
import onnx
from google.protobuf.message import DecodeError

from wattmark.core.errors import InputError
from wattmark.core.progress import Progress
from wattmark.core.runs import Identity, RunFacts
from wattmark.core.tasks import Delivery, Task
from wattmark.files.scratch import scratch_folder
from wattmark.files.text import file_sha256, read_json
from wattmark.harness.frames import generated_frames
from wattmark.harness.job import Job, RunSettings
from wattmark.harness.session import run_job
from wattmark.harness.targets import Connection, Target
from wattmark.models.layers import Layer
from wattmark.models.operators import MULTIPLYING, Shape
from wattmark.submissions.loading import Submission
from wattmark.submissions.manifest import Manifest, PackedFile
from wattmark.submissions.packages import Wheels
from wattmark.submissions.reference import copy_scripts
from wattmark.submissions.runtimes import RuntimeSettings
from wattmark.submissions.scripts.runtime import SETTINGS_NAME
from wattmark.submissions.settings import read_settings
from wattmark.tasks.registry import usual_rules

_PACKAGE = "wattmark_profiler"
# onnxruntime names a fused kernel after one of its nodes or, where it changes the layout, after its result.
_NODE = re.compile(r"@(\d+)@")
_RESULT = re.compile(r"(.+?)(?:_bn|_mul)?_nchwc")
_LAYOUT = ("ReorderInput", "ReorderOutput", "Transpose")

Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


@dataclass(frozen=True)
class Network:
    file: str
    model: onnx.ModelProto
    inputs: Mapping[str, Shape]
    layers: Sequence[Layer]

    @property
    def batch_frames(self) -> int:
        first = next(iter(self.inputs.values()), ())
        return first[0] if len(first) == 4 else 1


class Kernel(msgspec.Struct, frozen=True):
    name: str
    operator: str
    provider: str
    seconds: Seconds


class Timed(msgspec.Struct, frozen=True):
    kernels: list[Kernel]
    calls: int
    unprofiled_s: Seconds
    threads: int
    graph: bytes
    """As the runtime optimised it. Empty where the target could not give it."""


PROFILING = Task("profile", list[Timed], "each model's kernels", Delivery("measure"), trial_wh=(32, 32))


def time_kernels(
    submission: Submission,
    networks: Sequence[Network],
    target: Target,
    settings: RunSettings,
    seconds: float,
    wheels: Wheels,
    progress: Progress,
) -> tuple[RunFacts, list[Timed]]:
    """With the submission's own Python, packages, threads and provider. A run that fails gives no times."""
    with scratch_folder() as folder, closing(Connection(target)) as connection:
        job = Job(
            replace(usual_rules("detect"), name=PROFILING.name, task=PROFILING),
            generated_frames(PROFILING, folder, 1),
            Identity("generated", ""),
            _with_profiler(submission, networks, seconds, folder),
            target,
            settings,
            wheels=wheels.needed_by(submission.requirements),
        )
        record = run_job(job, connection, folder / "record", progress=progress)
        return record.facts, record.answers()[0].values["0"] if record.facts.status == "ok" else []


def _with_profiler(submission: Submission, networks: Sequence[Network], seconds: float, folder: Path) -> Submission:
    copy_scripts(folder, "profiler", "runtime")
    (folder / "scripts" / SETTINGS_NAME).write_bytes(msgspec.json.encode(_runtime_of(submission)))
    ours = {f"{_PACKAGE}/{script.name}": script for script in (folder / "scripts").iterdir()}
    for number, network in enumerate(networks):
        # A file's own names for its nodes may be missing or alike.
        numbered = onnx.ModelProto()
        numbered.CopyFrom(network.model)
        for index, node in enumerate(numbered.graph.node):
            node.name = f"@{index}@"
        ours[network.file] = folder / f"{number}.onnx"
        ours[network.file].write_bytes(numbered.SerializeToString())
    own = submission.manifest
    arguments = {
        "models": [{"file": one.file, "inputs": one.inputs, "nodes": len(one.model.graph.node)} for one in networks],
        "seconds": seconds,
    }
    manifest = Manifest(own.name, PROFILING.name, f"{_PACKAGE}.profiler:Profiler", arguments, python=own.python)
    files = [file for file in submission.files if file.name not in ours]
    files += [PackedFile(name, path, file_sha256(path)) for name, path in ours.items()]
    return replace(submission, manifest=manifest, files=tuple(files))


def _runtime_of(submission: Submission) -> RuntimeSettings:
    """As our own scripts keep it, or as the arguments of a team's class name it."""
    manifest = submission.manifest
    if kept := [file.path for file in submission.files if file.name == f"scripts/{SETTINGS_NAME}"]:
        runtime = read_json(kept[0], RuntimeSettings)
    else:
        named = {key: manifest.arguments[key] for key in ("threads", "provider") if manifest.arguments.get(key)}
        runtime = read_settings(named, RuntimeSettings, manifest.name)
    if runtime.runtime not in (None, "onnxruntime"):
        raise InputError(
            f"{manifest.name}: runs in {runtime.runtime}, and layers are timed by onnxruntime's profiler; "
            "give --option runtime=onnxruntime"
        )
    return runtime


def by_layer(network: Network, timed: Timed) -> tuple[dict[str, float], dict[str, float]]:
    """Seconds by the name of each layer that has a kernel, and by operator for the kernels that are no layer's."""
    nodes, layers = network.model.graph.node, {layer.name: layer for layer in network.layers}
    of_node = {str(index): layer for layer in network.layers for index in layer.nodes}
    of_result = {name: layer for layer in network.layers for index in layer.nodes for name in nodes[index].output}

    results = _results(timed)

    def named_in(kernel: Kernel) -> Layer | None:
        if node := _NODE.search(kernel.name):
            return of_node.get(node[1])
        result = _RESULT.match(kernel.name)
        names = [result[1]] if result else [] if kernel.operator in _LAYOUT else results.get(kernel.name, [])
        return next((of_result[name] for name in names if name in of_result), None)

    named = [named_in(kernel) for kernel in timed.kernels]
    taken = {layer.name for layer in named if layer}
    inside, outside = dict[str, float](), dict[str, float]()
    for kernel, layer in zip(timed.kernels, named, strict=True):
        if layer and layer.macs == 0 and any(operator in kernel.operator for operator in MULTIPLYING):
            # A product that has taken in the sum or the scaling after it may go by that one's name.
            sources = (layers[name] for name in layer.inputs if name in layers and name not in taken)
            layer = next((source for source in sources if source.macs != 0), layer)
        times, key = (inside, layer.name) if layer else (outside, kernel.operator)
        times[key] = times.get(key, 0) + kernel.seconds
    return inside, outside


def _results(timed: Timed) -> dict[str, list[str]]:
    """By kernel: what it gives, and then what the kernel after it gives, since one node may have become two."""
    try:
        nodes = onnx.load_model_from_string(timed.graph).graph.node
    except DecodeError:
        return {}
    after, named = {name: node.output for node in nodes for name in node.input}, {node.name: node for node in nodes}
    # The profiler makes up names for the nodes that have none. The graph lists them in the order in which they ran.
    nameless = [kernel for kernel in timed.kernels if kernel.name not in named]
    unnamed = [node for node in nodes if not node.name]
    if [kernel.operator for kernel in nameless] == [node.op_type for node in unnamed]:
        named |= {kernel.name: node for kernel, node in zip(nameless, unnamed, strict=True)}
    return {
        name: [*node.output, *(later for result in node.output for later in after.get(result, ()))]
        for name, node in named.items()
    }
