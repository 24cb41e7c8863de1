"""`submission.toml`: what a submission is and how to start it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from wattmark.core.errors import InputError
from wattmark.files.folders import child
from wattmark.files.toml import read_toml

MANIFEST_NAME = "submission.toml"
MOST_COUNTED = 10**15

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
Count = Annotated[int, msgspec.Meta(ge=0, lt=MOST_COUNTED)]


class Manifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: Name
    task: Name
    entry: Annotated[str, msgspec.Meta(pattern=r"^[\w.]+:[\w.]+$")] | None = None
    """`module:Class`, built once with `arguments` as keywords; for `dac-sdc`, `module:function`."""
    arguments: dict[str, Any] = {}
    adapter: Literal["dac-sdc", "pysot", "pytracking"] | None = None
    python: str | None = None
    command: Annotated[list[str], msgspec.Meta(min_length=1)] | None = None
    model: dict[str, Any] | None = None
    """A network described without code, which the host builds into a script and an `entry`."""
    input: Literal["array", "path"] = "array"
    labels: dict[str, str] = {}
    """Renames the detector's labels to the dataset's. Where given, any other label is dropped."""
    deterministic: bool = False
    untrained: bool = False
    """Its weights are random, so a run gives speed and energy, but no accuracy and no rank."""
    parameters: Count | None = None
    macs: Count | None = None

    @property
    def brings_python(self) -> bool:
        """Whether its interpreter lies in its own folder."""
        return self.python is not None and self.python.find("/") > 0

    @property
    def array_layout(self) -> str | None:
        """The order of colours, for a tracker whose toolkit gives it arrays and not Pillow images."""
        return {"pysot": "BGR", "pytracking": "RGB"}.get(self.adapter or "")

    def __post_init__(self) -> None:
        if sum(way is not None for way in (self.entry, self.command, self.model)) != 1:
            raise ValueError('give exactly one of entry = "module:Class", command = ["./program"] and [model]')
        if "\0" in "".join([*(self.command or ()), self.python or ""]):
            raise ValueError("command and python cannot hold a NUL character")
        task, entry = ("detect", "callback") if self.adapter == "dac-sdc" else ("track", "Class")
        if self.adapter and (self.entry is None or self.task != task):
            raise ValueError(f'this adapter needs task = "{task}" and entry = "module:{entry}"')


@dataclass(frozen=True)
class PackedFile:
    """One that goes to the target."""

    name: str
    path: Path
    sha256: str = ""
    executable: bool = False
    link: str | None = None


def read_manifest(folder: Path) -> Manifest:
    path = child(folder, MANIFEST_NAME)
    if path is None:
        raise InputError(f'{folder}: holds no {MANIFEST_NAME}; it needs name, task and entry = "module:Class"')
    return read_toml(path, Manifest)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST_NAME).write_bytes(msgspec.toml.encode(manifest))
