"""From a submission's ONNX files to what each layer costs: counted, and then timed or planned."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path, PurePosixPath

import msgspec
from onnx import inliner

from wattmark.core.errors import InputError, counted, listed
from wattmark.core.profiles import LayerCost, Profile
from wattmark.core.runs import RunFacts
from wattmark.design.timing import Network, Timed, by_layer
from wattmark.models.accelerators.plans import Accelerator
from wattmark.models.layers import Layer, read_layers
from wattmark.models.onnx_files import read_onnx, stated_wh
from wattmark.models.operators import Shape
from wattmark.models.shapes import FreeAxisError, declared_inputs, input_shapes
from wattmark.submissions.described import Size
from wattmark.submissions.loading import Submission
from wattmark.submissions.scripts.runtime import CPU

MOST_INPUT_VALUES = 1 << 28
BUSY_RATIO, BUSY_MARGIN_S = 1.3, 0.001
FUSED = "fused into a neighbour, or removed"


def read_networks(submission: Submission, shapes: Mapping[str, Shape]) -> list[Network]:
    """The ONNX files that its arguments name, or else all that it holds. A shape named "" is for any input."""
    manifest, files = submission.manifest, _onnx_files(submission)
    if not files:
        raise InputError(f"{manifest.name}: holds no ONNX file, and so no layers to read; export its network to ONNX")
    named = [str(PurePosixPath(value)) for value in manifest.arguments.values() if isinstance(value, str)]
    named = [name for name in named if name != _first_frame_file(submission)]
    try:
        size = msgspec.convert(manifest.arguments.get("input_size"), Size | None, strict=False)
    except msgspec.ValidationError:
        size = None
    networks = []
    models = {name: read_onnx(files[name], name) for name in [name for name in named if name in files] or files}
    _require_used(shapes, [pair for model in models.values() for pair in declared_inputs(model).items()])
    for file, whole in models.items():
        model = inliner.inline_local_functions(whole) if whole.functions else whole
        given = {
            name: shape
            for name, declared in declared_inputs(model).items()
            if (shape := shapes.get(name, shapes.get(""))) and _agrees(shape, declared)
        }
        try:
            inputs = input_shapes(model, [size] * 2 if isinstance(size, int) else size or stated_wh(model), given)
        except FreeAxisError as error:
            name, shape = error.args
            raise InputError(
                f"{file}: does not fix the size of an input; give --input-shape {name}={shape}, with a number for "
                "each ?"
            ) from None
        if sum(map(math.prod, inputs.values())) > MOST_INPUT_VALUES:
            raise InputError(f"{file}: its inputs are past the limit of {MOST_INPUT_VALUES:,} values")
        networks.append(Network(file, model, inputs, read_layers(model, inputs)))
    return networks


def _onnx_files(submission: Submission) -> dict[str, Path]:
    return {file.name: file.path for file in submission.files if file.name.lower().endswith(".onnx")}


def _first_frame_file(submission: Submission) -> str | None:
    """Our Siamese trackers run their template's graph once a sequence, so it is no part of a frame's cost."""
    manifest = submission.manifest
    return manifest.arguments.get("template") if manifest.entry == "scripts.siamese:SiameseTracker" else None


def _agrees(shape: Shape, declared: Shape) -> bool:
    """A file need not even declare how many axes an input has."""
    fixed_alike = all(own in (0, size) for size, own in zip(shape, declared, strict=False))
    return fixed_alike and len(declared) in (0, len(shape))


def _require_used(shapes: Mapping[str, Shape], inputs: Sequence[tuple[str, Shape]]) -> None:
    for name, shape in shapes.items():
        if not any(name in ("", own) and _agrees(shape, declared) for own, declared in inputs):
            known = (f"{own}={'x'.join(str(size or '?') for size in sizes)}" for own, sizes in inputs)
            asked = f"{name}={'x'.join(map(str, shape))}".removeprefix("=")
            raise InputError(f"the input shape {asked} fits none of the model's inputs, which are {listed(known)}")


def counts_of(submission: Submission, networks: Sequence[Network]) -> Profile:
    """With no times or cycles yet."""
    manifest, notes = submission.manifest, []
    layers = tuple(
        LayerCost(
            layer.name,
            network.file,
            tuple(layer.operators),
            layer.macs and layer.macs // network.batch_frames,
            layer.parameters,
            layer.output_shape,
            layer.output_bytes,
            _window(layer),
        )
        for network in networks
        for layer in network.layers
    )
    profile = Profile(manifest.name, "measured", "", {network.file: network.inputs for network in networks}, layers)
    if len(networks) > 1:
        notes.append(f"The totals are for one call of each of its {len(networks)} models.")
    if once := _first_frame_file(submission):
        notes.append(f"Left out, since it runs only on a sequence's first frame: {once}.")
    if others := [name for name in _onnx_files(submission) if name not in (*profile.inputs, once)]:
        notes.append(f"Left out, since its manifest's arguments do not name them: {listed(others)}.")
    notes += [
        (
            f"{network.file} takes {network.batch_frames} frames a call. The outputs are for one call, and the other "
            "figures are for one frame."
        )
        for network in networks
        if network.batch_frames > 1
    ]
    if unknown := [layer.name for layer in layers if layer.macs is None]:
        notes.append(f"The total leaves out the MACs of {listed(unknown)}, which cannot be worked out from the file.")
    if manifest.macs not in (None, profile.macs):
        notes.append(f"Its manifest states {manifest.macs:,} MACs.")
    if manifest.parameters not in (None, profile.parameters):
        cause = "a copy of shared weights in each file" if len(networks) > 1 else "that batch norm is folded in"
        cause = f"that some are only in {once}" if once else cause
        notes.append(f"Its manifest states {manifest.parameters:,} parameters. One likely cause is {cause}.")
    return replace(profile, notes=tuple(notes))


def _window(layer: Layer) -> str | None:
    if layer.window is None or layer.window.groups == 1:
        return str(layer.window) if layer.window else None
    source = next(iter(layer.inputs.values()), None) or ()
    return f"{layer.window} {'depthwise' if source[1:2] == (layer.window.groups,) else 'grouped'}"


def with_times(profile: Profile, networks: Sequence[Network], facts: RunFacts, timed: Sequence[Timed]) -> Profile:
    processor = facts.machine.board or facts.machine.cpu or facts.machine.architecture
    profile = replace(profile, device=f"{facts.target} ({processor})", failure=facts.failure, warnings=facts.warnings)
    if facts.failure:
        return profile
    seconds, outside, unprofiled_s = dict[tuple[str, str], float](), defaultdict[str, float](float), 0.0
    for network, times in zip(networks, timed, strict=True):
        inside, others = by_layer(network, times)
        seconds |= {(network.file, name): value / network.batch_frames for name, value in inside.items()}
        for operator, value in others.items():
            outside[operator] += value / network.batch_frames
        unprofiled_s += times.unprofiled_s / network.batch_frames
    layers = (
        replace(layer, seconds=seconds[key])
        if (key := (layer.model, layer.name)) in seconds
        else replace(layer, seconds=0.0, remark=FUSED)
        for layer in profile.layers
    )
    providers = sorted({kernel.provider for times in timed for kernel in times.kernels})
    notes = [
        (f"Each time is the median of {min(times.calls for times in timed)} calls or more, with noise as the input.")
    ]
    if set(providers) - {CPU}:
        notes.append(
            "On a device other than the CPU, a layer's time may be only the time to queue its work. A provider "
            "that compiles the network times it as a whole. Trust the time without the profiler, or give --option "
            "provider=cpu."
        )
    if unprofiled_s > BUSY_RATIO * (sum(seconds.values()) + sum(outside.values())) + BUSY_MARGIN_S:
        busy = "whole calls took much longer than their layers add up to, so the target may have been busy"
        profile = replace(profile, warnings=(*profile.warnings, busy))
    return replace(
        profile,
        layers=tuple(layers),
        outside_layers_s=dict(sorted(outside.items(), key=lambda pair: -pair[1])),
        unprofiled_s=unprofiled_s,
        runtime=f"onnxruntime, {' and '.join(providers)}, {counted(timed[0].threads, 'thread')}",
        notes=(*notes, *profile.notes),
    )


def with_plan(profile: Profile, networks: Sequence[Network], accelerator: Accelerator) -> Profile:
    for network in networks:
        if network.batch_frames > 1:
            raise InputError(
                f"{network.file}: takes {network.batch_frames} frames per call; an accelerator needs a batch of 1"
            )
    plans = [plan for network in networks for plan in accelerator.plan(network.layers).layers]
    profile = replace(
        profile,
        kind="estimated",
        device=accelerator.title,
        accelerator=accelerator.name,
        layers=tuple(replace(layer, **asdict(plan)) for layer, plan in zip(profile.layers, plans, strict=True)),
        fits=not any(plan.reason for plan in plans),
        notes=(accelerator.basis, *profile.notes),
    )
    return replace(profile, fps_ceiling=accelerator.clock_hz / profile.cycles if profile.cycles else None)
