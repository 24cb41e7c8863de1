"""A conformance case, and the packaged files that cases are made from."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

from wattmark.core.scores import Metrics


@dataclass(frozen=True)
class Case:
    """Files as `wattmark score` takes them, and the figures that it must give. A figure left out is not checked."""

    name: str
    rules: str
    truth: Path
    results: Path
    metrics: Metrics = field(default_factory=dict)
    per_class: Mapping[str, Metrics] = field(default_factory=dict)
    per_sequence: Mapping[str, Metrics] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for scoring, such as `split`."""
    refusal: str | None = None
    """Where the right answer is an error: words that its message must hold."""
    departure: str | None = None
    """Where the right answer is not the official scorer's: why, in a few words."""


def unpack_set(name: str, folder: Path) -> Path:
    """The content of the packaged `sets/NAME.zip`, as a new folder inside `folder`."""
    with as_file(files(__package__) / "sets" / f"{name}.zip") as archive:
        shutil.unpack_archive(archive, folder / name)
    return folder / name
