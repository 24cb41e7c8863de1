"""Converting a submission's ONNX files to FP16 or INT8, with onnxruntime's own tools.

Calibration needs what the script feeds each network, so our own copy of that script is run on the calibration frames.
That happens in a process of its own, on this machine. None of the submission's code is run.
"""

import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

import msgspec
import numpy as np
import onnx

from wattmark.core.errors import InputError
from wattmark.datasets.navigation.preprocessing import prepare
from wattmark.files.footage import images_under
from wattmark.files.images import opened_image
from wattmark.files.text import file_sha256
from wattmark.models.onnx_files import external_files, read_onnx
from wattmark.submissions.manifest import Manifest
from wattmark.submissions.scripts.runtime import open_session

MOST_CALIBRATION_FRAMES = 50
# The rest stays in floats: a detector's last steps join pixels and probabilities, which no one scale can hold.
QUANTISED = ["Conv", "Gemm", "MatMul", "Relu", "Clip", "MaxPool"]
PER_CHANNEL_OPSET = 13
_REDUCED = {onnx.TensorProto.FLOAT16, onnx.TensorProto.INT8, onnx.TensorProto.UINT8}

Feeds = list[dict[str, Any]]


class _Conversion(msgspec.Struct):
    folder: str
    manifest: Manifest
    networks: list[str]
    precision: str
    frames: list[str]
    symmetric: bool


def set_precision(
    folder: Path,
    manifest: Manifest,
    precision: str,
    calibration: str | Sequence[str] | None,
    scored: Collection[str],
    *,
    symmetric: bool,
) -> None:
    named = (value for value in manifest.arguments.values() if isinstance(value, str))
    networks = [name for name in named if name.lower().endswith(".onnx")]
    weight_files: list[str] = []
    for name in networks:
        if not (path := (folder / name).resolve()).is_relative_to(folder.resolve()) or not path.is_file():
            raise InputError(f"{manifest.name}: the submission has no file {name!r}")
        model = read_onnx(path, name)
        weight_files += map(str, external_files(model, path).values())
        if any(tensor.data_type in _REDUCED and len(tensor.dims) > 1 for tensor in model.graph.initializer):
            raise InputError(f"{manifest.name}: {name} is not in FP32; the option precision needs the FP32 export")
    if precision == "fp32":
        return
    frames = _unscored(calibration, scored, manifest.name) if precision == "int8" else []
    job = _Conversion("", manifest, networks, precision, frames, symmetric)
    hashes = (file_sha256(Path(folder, name)) for name in networks + weight_files + frames)
    converted = _converted(msgspec.json.encode(job), *hashes)
    if not converted:
        _convert_apart(msgspec.structs.replace(job, folder=str(folder.resolve())))
        converted |= {name: (folder / name).read_bytes() for name in networks}
    for name, content in converted.items():
        (folder / name).write_bytes(content)
    for name in weight_files:
        Path(name).unlink(missing_ok=True)


@lru_cache(maxsize=4)
def _converted(job: bytes, *hashes: str) -> dict[str, bytes]:
    """To be filled. A sweep opens the same network again and again."""
    return {}


def _unscored(calibration: str | Sequence[str] | None, scored: Collection[str], name: str) -> list[str]:
    """An even spread of the frames, less any that is also scored."""
    if calibration is None:
        raise InputError(
            f"{name}: precision=int8 needs --option calibration=DIR, a folder of images that are not scored"
        )
    files = images_under(Path(calibration)) if isinstance(calibration, str) else list(map(Path, calibration))
    if missing := [file for file in files if not file.is_file()]:
        raise InputError(f"{missing[0]}: is not an image file, so it cannot be used for calibration")
    if not files:
        raise InputError(f"{calibration}: holds no images to calibrate on")
    if not (files := [file for file in files if not scored or file_sha256(file) not in scored]):
        raise InputError(
            f"{name}: every calibration image is also scored, which would make INT8 look too accurate; give other "
            "images"
        )
    picks = np.unique(np.linspace(0, len(files) - 1, MOST_CALIBRATION_FRAMES).round().astype(int))
    return [str(files[at].resolve()) for at in picks]


def _convert_apart(job: _Conversion) -> None:
    # A fixed hash seed gives the same bytes every time, and so the same record.
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=msgspec.json.encode(job),
        capture_output=True,
        env=os.environ | {"PYTHONHASHSEED": "0"},
    )
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
        raise InputError(f"{job.manifest.name}: onnxruntime could not convert it to {job.precision}: {lines[-1][:500]}")


def _convert(job: _Conversion) -> None:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    os.chdir(job.folder)
    feeds = _feeds(job.manifest, job.frames) if job.precision == "int8" else {}
    for name in job.networks:
        if job.precision == "int8":
            _quantise(name, feeds[name], job.symmetric)
        else:
            onnx.save(convert_float_to_float16(onnx.load(name), keep_io_types=True), name)


def _quantise(name: str, feeds: Feeds, symmetric: bool) -> None:
    from onnxruntime import quantization

    model = onnx.load(name)
    if any(opset.domain == "" and opset.version < PER_CHANNEL_OPSET for opset in model.opset_import):
        model.ir_version = max(model.ir_version, 7)
        model = onnx.version_converter.convert_version(model, PER_CHANNEL_OPSET)
    # With its weights inside, since onnxruntime's next step loses those in another file.
    onnx.save(model, name)
    quantization.quant_pre_process(name, name, skip_symbolic_shape=True)
    rest = iter(feeds)
    quantization.quantize_static(
        name,
        name,
        mock.Mock(get_next=lambda: next(rest, None)),
        op_types_to_quantize=QUANTISED,
        per_channel=True,
        # On x86 without VNNI, sums of products with weights of eight bits overflow.
        reduce_range=not symmetric,
        activation_type=quantization.QuantType.QInt8 if symmetric else quantization.QuantType.QUInt8,
        # TensorRT takes neither zero points nor quantised biases.
        extra_options={"ActivationSymmetric": symmetric, "QuantizeBias": not symmetric},
    )


def _feeds(manifest: Manifest, frames: Sequence[str]) -> dict[str, Feeds]:
    """What each network is given while the script answers these frames."""
    module, _, name = (manifest.entry or "").partition(":")
    script, feeds = import_module(f"wattmark.submissions.{module}"), defaultdict[str, Feeds](list)

    def recording(network: str, threads: int | None = None) -> Any:
        session = open_session(network, 1)
        run = session.run

        def record(outputs: Any, feed: dict[str, Any]) -> Any:
            feeds[network].append({key: np.array(values) for key, values in feed.items()})
            return run(outputs, feed)

        session.run = record
        return session

    with mock.patch.object(script, "open_session", recording):
        model = getattr(script, name)(**manifest.arguments)
    feeds.clear()
    for frame in map(Path, frames):
        _show(model, manifest, frame)
    return feeds


def _show(model: Any, manifest: Manifest, frame: Path) -> None:
    with opened_image(frame) as image:
        rgb = image.convert("RGB")
    if manifest.task == "navigate":
        model.navigate(prepare(frame))
    elif manifest.task == "track":
        model.init(rgb, np.array([0.4, 0.4, 0.2, 0.2]) * (rgb.size * 2))
        model.update(rgb)
    else:
        model.detect(str(frame) if manifest.input == "path" else np.asarray(rgb))


if __name__ == "__main__":
    _convert(msgspec.json.decode(sys.stdin.buffer.read(), type=_Conversion))
