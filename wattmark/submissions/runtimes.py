"""The options of every submission that runs a network through our scripts: runtime, provider, threads and precision."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from wattmark.core.errors import InputError, listed
from wattmark.files.text import read_json
from wattmark.submissions.manifest import Manifest
from wattmark.submissions.reference import SCRIPTS, copy_scripts
from wattmark.submissions.scripts.runtime import SETTINGS_NAME
from wattmark.submissions.settings import read_settings

Count = Annotated[int, Meta(ge=1, le=1024)]


class RuntimeSettings(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Those that the script reads on the target."""

    runtime: Literal["onnxruntime", "openvino", "litert"] | None = None
    provider: Annotated[str, Meta(min_length=1, max_length=100)] | None = None
    threads: Count | None = None
    batch: Count | None = None


class RuntimeOptions(RuntimeSettings, frozen=True):
    """With those that change the network before it is sent."""

    precision: Literal["fp32", "fp16", "int8"] | None = None
    calibration: str | list[str] | None = None
    """A folder of images, or their files."""


def split_options(
    options: Mapping[str, object], own: Collection[str] = ()
) -> tuple[dict[str, object], dict[str, object]]:
    """The submission's options, and the runtime's. `own` names options that stay the submission's."""
    # SkyNet's simulation of fixed point has a `calibration` too.
    kept = set(own) - ({"calibration"} if "precision" in options else set())
    runtime = {key: options[key] for key in RuntimeOptions.__struct_fields__ if key in options and key not in kept}
    return {key: value for key, value in options.items() if key not in runtime}, runtime


def uses_our_runtime(folder: Path, manifest: Manifest) -> bool:
    if manifest.model is not None:
        return "torchvision" not in manifest.model
    package, _, module = (manifest.entry or "").partition(":")[0].partition(".")
    ours = SCRIPTS / f"{module}.py"
    is_ours = package == "scripts" and ours.is_file() and (folder / "scripts/runtime.py").is_file()
    return is_ours and "open_session" in ours.read_text()


def set_runtime(folder: Path, manifest: Manifest, given: Mapping[str, object], scored: Collection[str]) -> None:
    """Make a private copy of a submission run as the options say. `scored` has the hashes of the frames to score."""
    if not given:
        return
    if not uses_our_runtime(folder, manifest):
        raise InputError(f"{manifest.name}: runs no ONNX or TFLite file, and so has no option {listed(given)}")
    options, file = read_settings(given, RuntimeOptions, manifest.name), folder / "scripts" / SETTINGS_NAME
    is_tflite = str(manifest.arguments.get("model")).lower().endswith(".tflite")
    if options.runtime == ("onnxruntime" if is_tflite else "litert"):
        runs = "litert or openvino" if is_tflite else "onnxruntime or openvino"
        raise InputError(f"{manifest.name}: {options.runtime} cannot run this kind of file; choose {runs}")
    if options.precision and is_tflite:
        raise InputError(f"{manifest.name}: a TFLite file has the precision that it was exported with")
    if options.precision:
        from wattmark.submissions.precision import set_precision

        for_tensorrt = (options.provider or "").lower().startswith("tensorrt")
        set_precision(folder, manifest, options.precision, options.calibration, scored, symmetric=for_tensorrt)

    chosen = msgspec.to_builtins(read_json(file, RuntimeSettings)) if file.is_file() and not file.is_symlink() else {}
    chosen |= {key: value for key in RuntimeSettings.__struct_fields__ if (value := getattr(options, key))}
    file.unlink(missing_ok=True)
    file.write_bytes(msgspec.json.encode(chosen, order="sorted"))
    # A folder that an earlier version wrote has a script that would ignore the file.
    copy_scripts(folder, "needs", "other_runtimes", "runtime")
