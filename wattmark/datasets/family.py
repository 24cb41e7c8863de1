"""What the rest of Wattmark asks of a family of file formats, and the table of families."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self, cast

from wattmark.core.errors import InputError, listed
from wattmark.core.rules import Family
from wattmark.core.workload import Answers, Workload


@dataclass(frozen=True)
class ReadOptions:
    split: str | None = None
    truth_format: str | None = None
    results_format: str | None = None
    class_names: Path | None = None
    """A file of class names, one a line, for truth that numbers its classes."""
    results_class_names: Path | None = None
    """The same for results, where they number their classes differently from the truth."""
    images: Path | None = None
    """The folder of images, where it is not in the format's usual place."""
    image_size: str | None = None
    """WIDTHxHEIGHT of the images that are not at hand, for boxes given as fractions."""

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From the Python API's keywords, where a path may be a string."""
        if wrong := [key for key, value in options.items() if not isinstance(value, str | PathLike | None)]:
            raise InputError(f"{listed(wrong)}: give a string or a path, as on the command line")
        paths = {
            key: Path(options[key]) for key in ("class_names", "results_class_names", "images") if options.get(key)
        }
        return cls(**{**options, **paths})


class Reader(Protocol):
    """A module with these functions. Its truth and predictions are whatever its rules' scorers take."""

    def read_truth(self, path: Path, options: ReadOptions) -> Any:
        """From the dataset as it was downloaded, or the folder of its annotations. Opens no image if it can help it."""

    def read_results(self, path: Path, truth: Any, options: ReadOptions) -> Any:
        """From a file or folder in the benchmark's own format. A zip has been unpacked by the caller."""

    def workload(self, truth: Any) -> Workload:
        """The frames to run. Raises an InputError that lists the labels whose images are missing."""

    def from_answers(self, truth: Any, repetitions: Sequence[Answers[Any]]) -> Any:
        """Predictions from a record, in the dataset's pixels. Only trackers have more than one repetition."""


# Imported by name, so that scoring loads only the formats it needs.
_MODULES: dict[Family, str] = {
    "detection": "detection.reader",
    "drone": "single_object",
    "road": "dac_sdc.road",
    "got10k": "tracking.got10k",
    "otb": "tracking.otb",
    "dronet": "navigation.dronet",
}


def reader_for(family: Family) -> Reader:
    return cast(Reader, import_module(f"wattmark.datasets.{_MODULES[family]}"))
