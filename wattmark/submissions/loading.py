"""From a reference's name, a folder or a zip to the files that go to the target."""

import hashlib
import os
import pkgutil
import shutil
import stat
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Self

from msgspec import structs

from wattmark.core.errors import InputError, did_you_mean, listed
from wattmark.core.runs import Identity
from wattmark.files.archives import unpacked
from wattmark.files.folders import child, subfolders
from wattmark.files.scratch import scratch_folder
from wattmark.submissions import references
from wattmark.submissions.manifest import MANIFEST_NAME, Manifest, PackedFile, read_manifest, write_manifest
from wattmark.submissions.packages import REQUIREMENTS, read_requirements
from wattmark.submissions.packed_files import copy_files, pack_files
from wattmark.submissions.reference import Reference
from wattmark.submissions.runtimes import RuntimeSettings, set_runtime, split_options, uses_our_runtime
from wattmark.submissions.settings import read_settings

MODEL_SUFFIXES = (".onnx", ".tflite")


@cache
def all_references() -> Mapping[str, Reference]:
    modules = pkgutil.iter_modules(references.__path__, f"{references.__name__}.")
    return {reference.name: reference for module in modules for reference in import_module(module.name).REFERENCES}


def build_reference(name: str, options: Mapping[str, object], folder: Path) -> Manifest:
    """Fill an empty folder with the reference, manifest included. Options may be strings from the command line."""
    if name not in all_references():
        hint = did_you_mean(name, all_references())
        raise InputError(f"{name!r} is not a reference submission{hint}; `wattmark submissions` lists them")
    reference = all_references()[name]
    chosen = read_settings(options, reference.options, name)
    folder.mkdir(parents=True, exist_ok=True)
    manifest = reference.build(folder, chosen)
    write_manifest(folder, manifest)
    return manifest


@dataclass(frozen=True)
class Submission:
    """An opened submission: the files that go to the target."""

    manifest: Manifest
    files: tuple[PackedFile, ...]
    identity: Identity
    requirements: tuple[str, ...] = ()
    is_reference: bool = False
    is_zip: bool = False

    @classmethod
    def of(cls, manifest: Manifest, files: tuple[PackedFile, ...], options: Mapping[str, object] | None = None) -> Self:
        listing = repr([(file.name, file.sha256, file.executable, file.link) for file in files])
        listing += repr(sorted(options.items())) if options else ""
        sha256 = hashlib.sha256(listing.encode(errors="backslashreplace")).hexdigest()
        return cls(manifest, files, Identity(manifest.name, sha256))

    @property
    def lists_requirements(self) -> bool:
        return any(file.name.lower() == REQUIREMENTS for file in self.files)


def name_or_path(source: str, folder: Path = Path()) -> str | Path:
    """A reference's name, or else a path from the folder. A submission's folder of the same name comes first."""
    return source if source in all_references() and child(folder / source, MANIFEST_NAME) is None else folder / source


def holds_submission(path: Path) -> bool:
    """Whether this is a submission, as against a record or result files."""
    with unpacked(path) as content:
        return (
            is_model_file(path)
            or path.name.lower() == MANIFEST_NAME
            or (content.is_dir() and bool(child(_with_manifest(content), MANIFEST_NAME)))
        )


def place_of(source: str | Path) -> Path | None:
    """A submission's files, however the path to them is spelt. A reference has none."""
    if isinstance(source, str):
        return None
    path = Path(os.path.realpath(source))
    return path.parent if path.name.lower() == MANIFEST_NAME else path


@contextmanager
def open_submission(
    source: str | Path,
    options: Mapping[str, object] | None = None,
    leave_out: Collection[Path] = (),
    scored: Collection[str] = (),
) -> Iterator[Submission]:
    """Open a reference by its name, or a folder, zip or model file by its path.

    `leave_out` names what must not travel with a submission even if it lies in its folder, such as the dataset.
    `scored` has the hashes of the frames that it must not be calibrated on.
    """
    options = {key: _plain(value) for key, value in (options or {}).items()}
    with ExitStack() as stack:
        built = stack.enter_context(scratch_folder())
        if isinstance(source, str):
            declared = all_references()[source].options.__struct_fields__ if source in all_references() else ()
            options, runtime = split_options(options, declared)
            manifest = build_reference(source, options, built)
            set_runtime(built, manifest, runtime, scored)
            yield replace(Submission.of(manifest, pack_files(built, manifest, ())), is_reference=True)
            return
        if is_model_file(source):
            folder, options = stack.enter_context(scratch_folder()), _with_class_names(options)
            _wrap(source, folder)
        else:
            folder = _with_manifest(stack.enter_context(unpacked(_located(source))))
        manifest, runtime = _manifest(folder), {}
        if uses_our_runtime(folder, manifest):
            options, runtime = split_options(options)
        manifest = _with_options(manifest, options)
        files = pack_files(folder, manifest, leave_out)
        requirements = () if manifest.brings_python else read_requirements(folder, manifest)
        if manifest.model is not None or runtime:
            copy_files(files, built)
            try:
                manifest = _build(manifest, built, runtime, scored, is_model_file(source))
            except InputError as error:
                shown = str(source.parent if is_model_file(source) else folder)
                raise InputError(*(problem.replace(str(built), shown) for problem in error.problems)) from None
            files = pack_files(built, manifest, ())
        yield replace(
            Submission.of(manifest, files, options),
            requirements=requirements,
            is_zip=source.is_file() and source.suffix.lower() == ".zip",
        )


def _plain(value: object) -> object:
    """In Python, an option may be a path or one of numpy's numbers."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else getattr(value, "tolist", lambda: value)()


def _build(
    manifest: Manifest, folder: Path, runtime: Mapping[str, object], scored: Collection[str], is_bare: bool
) -> Manifest:
    """Turn a private copy into what runs: with our scripts for a `[model]`, and with the runtime's options set."""
    if manifest.model is not None:
        from wattmark.submissions.described import build_described

        # A manifest may not ask for a precision: that would have this machine run a stranger's network.
        keys = RuntimeSettings.__struct_fields__ if uses_our_runtime(folder, manifest) else ()
        runtime = {**{key: manifest.model[key] for key in keys if key in manifest.model}, **runtime}
        table = {key: value for key, value in manifest.model.items() if key not in keys}
        manifest = build_described(structs.replace(manifest, model=table), folder, is_bare=is_bare)
    set_runtime(folder, manifest, runtime, scored)
    return manifest


def takes_batch(source: str | Path) -> bool:
    """Whether it has an option or an argument named `batch`."""
    if isinstance(source, str):
        with scratch_folder() as folder:
            return uses_our_runtime(folder, build_reference(source, {}, folder))
    if is_model_file(source):
        return True
    with unpacked(_located(source)) as content:
        manifest = _manifest(folder := _with_manifest(content))
        return "batch" in manifest.arguments or uses_our_runtime(folder, manifest)


def is_model_file(path: Path) -> bool:
    return path.suffix.lower() in MODEL_SUFFIXES and path.is_file()


def _wrap(model: Path, folder: Path) -> None:
    """Make a submission of a bare file, and of those that its exporter wrote beside it."""
    from wattmark.submissions.model_files import TRANSFORMERS_FILES, read_model_file

    read, beside = read_model_file(model), (f"{model.name}.data", f"{model.name}_data")
    task = read.task
    for name in (model.name, *beside, *TRANSFORMERS_FILES):
        # A link to anywhere else could bring the truth along.
        if (file := model.with_name(name)).is_file() and file.resolve().parent == model.resolve().parent:
            shutil.copyfile(file, folder / name)
    if missing := [name for name in read.weight_files if name not in beside or not (folder / name).is_file()]:
        raise InputError(
            f"{model}: keeps its weights in {listed(missing)}, but Wattmark copies only a file named {beside[0]} "
            "beside it; export it with the weights inside, or in a file of that name"
        )
    name = model.stem.encode(errors="replace").decode()[:200]
    write_manifest(folder, Manifest(name, task, model={model.suffix[1:].lower(): model.name}))


def _with_class_names(options: Mapping[str, object]) -> Mapping[str, object]:
    """A bare file has no folder to hold its class names, so their file is read from where the user is."""
    from wattmark.submissions.described import named_classes, read_names

    names = options.get("classes")
    if not isinstance(names, str) or names.startswith("[") or (named_classes(names) and not os.path.isfile(names)):
        return options
    return {**options, "classes": read_names(Path(names))}


def _with_options(manifest: Manifest, options: Mapping[str, object]) -> Manifest:
    """Options set the `[model]`'s keys, or else `arguments`. Text from a command line is read as TOML reads a value."""

    def typed(key: str, value: object) -> object:
        before = manifest.arguments.get(key)
        if not isinstance(value, str) or isinstance(before, str):
            return value
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(f"value = {value.lower() if value.lower() in ('true', 'false') else value}")["value"]
        # As text, "no" and "off" would count as true.
        if isinstance(before, bool):
            raise InputError(f"{manifest.name}: {key} cannot be {value!r}; choose from true, false")
        return value

    given = {key: typed(key, value) for key, value in options.items()}
    if given and (manifest.command or manifest.adapter == "dac-sdc"):
        raise InputError(f"{manifest.name}: takes no options, since it is a program or a DAC-SDC notebook, not a class")
    if manifest.model is not None:
        return structs.replace(manifest, model=manifest.model | given)
    return structs.replace(manifest, arguments=manifest.arguments | given)


def write_submission(submission: Submission, folder: Path) -> None:
    """Fill an empty folder with one that runs as it is, options included."""
    copy_files(submission.files, folder)
    if old := child(folder, MANIFEST_NAME):
        old.unlink()
    write_manifest(folder, submission.manifest)


def _located(path: Path) -> Path:
    if not path.exists():
        hint = did_you_mean(str(path), all_references())
        raise InputError(
            f"{path}: is not a file, a folder or a reference submission{hint}; `wattmark submissions` lists the "
            "reference submissions"
        )
    if path.name.lower() == MANIFEST_NAME:
        return path.parent
    if not path.is_dir() and path.suffix.lower() != ".zip":
        raise InputError(
            f"{path}: a submission is an ONNX or TFLite file, or a folder or a zip that holds {MANIFEST_NAME}; "
            "export a model in any other form to one of those two"
        )
    return path


def _with_manifest(folder: Path) -> Path:
    """The folder, or the one inside it that a zip wraps together with a note or two."""
    inside = [inner for inner in subfolders(folder) if not inner.is_symlink() and child(inner, MANIFEST_NAME)]
    return inside[0] if len(inside) == 1 and not child(folder, MANIFEST_NAME) else folder


def _manifest(folder: Path) -> Manifest:
    path = child(folder, MANIFEST_NAME)
    if path is not None and not stat.S_ISREG(path.lstat().st_mode):
        raise InputError(f"{path}: must be a plain file, not a link or a device")
    return read_manifest(folder)
