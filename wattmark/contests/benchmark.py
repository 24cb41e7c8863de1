"""A dataset under one set of rules: read once, then used for any number of submissions."""

import dataclasses
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from wattmark.core.archives import unpacked
from wattmark.core.errors import InputError
from wattmark.core.rules import Rules, ScoreOptions
from wattmark.core.runs import Identity
from wattmark.core.scores import Score
from wattmark.core.workload import Workload
from wattmark.datasets.family import Reader, ReadOptions, reader_for

# Fields of a truth that say where it lay or how it was read, not what it holds.
_NOT_CONTENT = frozenset({"root", "folder", "files", "image_files", "names_file", "all_classes", "warnings"})


@dataclass(frozen=True)
class Benchmark:
    rules: Rules
    name: str
    path: Path
    truth: Any
    read_options: ReadOptions
    score_options: ScoreOptions

    @property
    def reader(self) -> Reader:
        return reader_for(self.rules.family)

    @cached_property
    def workload(self) -> Workload:
        return self.reader.workload(self.truth)

    @cached_property
    def frame_files(self) -> dict[str, Path]:
        """By id. Empty for labels without their images, which are enough to score."""
        try:
            return dict(zip(self.workload.ids, self.workload.files, strict=True))
        except InputError:
            return {}

    def score(self, predictions: Any) -> Score:
        return self.rules.scorer(self.truth, predictions, self.score_options)

    def identity(self, frames_sha256: str = "") -> Identity:
        """The name, and a hash of the truth and of whatever frames were run."""
        return Identity(self.name, hashlib.sha256((self._truth_sha256 + frames_sha256).encode()).hexdigest())

    @cached_property
    def _truth_sha256(self) -> str:
        return hashlib.sha256(msgspec.json.encode(_content(self.truth))).hexdigest()


def _content(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value) if field.name not in _NOT_CONTENT)
        return {name: _content(getattr(value, name)) for name in names}
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.astype("<f8").tobytes()).hexdigest()
    if isinstance(value, tuple | list):
        return [_content(item) for item in value]
    return None if isinstance(value, Path) else value


def score_options(rules: Rules, iou: float | None) -> ScoreOptions:
    if iou is not None and not rules.takes_iou:
        raise InputError(f"{rules.name} fixes its own overlap thresholds; --iou is for voc2007 and voc2010")
    if iou is not None and not 0 < iou <= 1:
        raise InputError(f"--iou is a fraction above 0 and up to 1, such as 0.5; {iou:g} is not")
    return ScoreOptions(iou)


@contextmanager
def open_benchmark(rules: Rules, path: Path, options: ReadOptions, iou: float | None = None) -> Iterator[Benchmark]:
    """A zipped dataset stays unpacked until the block ends."""
    scoring = score_options(rules, iou)
    with unpacked(path) as content:
        truth = reader_for(rules.family).read_truth(content, options)
        name = path.resolve().name + (f" ({options.split})" if options.split else "")
        yield Benchmark(rules, name, content, truth, options, scoring)
