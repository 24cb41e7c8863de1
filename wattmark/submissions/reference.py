"""What a reference submission is: a recipe that builds a plain folder, which then runs like anyone's."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec

from wattmark.submissions.manifest import Manifest

MODEL_NAME = "model.onnx"
SCRIPTS = Path(__file__).with_name("scripts")


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of a reference's options, and the options of one that takes none."""


@dataclass(frozen=True)
class Reference:
    name: str
    task: str
    summary: str
    build: Callable[[Path, Any], Manifest]
    """Fills an empty folder, given an instance of `options`, with the same bytes every time."""
    options: type[Options] = Options
    needs: tuple[str, ...] = ()
    """Python packages on the target, beyond numpy and Pillow."""
    source: str = "Wattmark"
    licence: str = "MIT"

    @classmethod
    def script(cls, name: str, task: str, summary: str, entry: str) -> Self:
        """One of our own that needs only a script, which `entry` names as `module:Class`."""

        def build(folder: Path, options: Options) -> Manifest:
            copy_scripts(folder, entry.partition(":")[0])
            return Manifest(name, task, f"scripts.{entry}", deterministic=task == "track")

        return cls(name, task, summary, build)


def copy_scripts(folder: Path, *modules: str) -> None:
    """Put modules of `submissions.scripts` into a package `scripts` in the folder: `entry = "scripts.x:Class"`."""
    (folder / "scripts").mkdir(exist_ok=True)
    for module in ("__init__", *modules):
        # Writing through a link that a submission left there could reach any file of the host.
        (copy := folder / "scripts" / f"{module}.py").unlink(missing_ok=True)
        shutil.copyfile(SCRIPTS / f"{module}.py", copy)


def with_counts(manifest: Manifest, *graphs: Path) -> Manifest:
    """The manifest with the parameters and MACs of these ONNX files, each of which runs once a frame."""
    import onnx

    from wattmark.models.onnx_files import count_macs, count_parameters

    models = [onnx.load(graph) for graph in graphs]
    return msgspec.structs.replace(
        manifest, parameters=sum(map(count_parameters, models)), macs=sum(map(count_macs, models))
    )
