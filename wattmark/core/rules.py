"""Rules: a named protocol, which binds a task to file formats, metrics, what is timed, and how entries rank."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from wattmark.core.columns import Pixels
from wattmark.core.errors import InputError, listed
from wattmark.core.metrics import Metric, Metrics
from wattmark.core.runs import RunFacts
from wattmark.core.scores import Score
from wattmark.core.tasks import Answers, Task, Workload

AnyPath = str | PathLike[str]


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
    videos: Path | None = None
    """A table that names each image's video, for frames that are shuffled."""
    limit: int | None = None
    """Take only a seeded sample of so many images, or of so many sequences for a tracker."""
    unlabelled: bool = False
    """Whether a video, or a folder of images without labels, will do."""

    @classmethod
    def of(cls, *values: AnyPath | None) -> Self:
        """From the Python API's arguments, in the order of the fields. A path may be a string."""
        options = dict(zip(cls.__dataclass_fields__, values, strict=False))
        if wrong := [key for key, value in options.items() if not isinstance(value, str | PathLike | None)]:
            raise InputError(f"{listed(wrong)}: give a string or a path, as on the command line")
        paths = ("class_names", "results_class_names", "images", "videos")
        given: dict[str, Any] = {key: Path(value) if key in paths else value for key, value in options.items() if value}
        return cls(**given)

    def as_recorded(self, facts: RunFacts) -> Self:
        """A record knows which part of the dataset it was run on."""
        limit, unlabelled = facts.settings.get("limit"), bool(facts.settings.get("unlabelled"))
        return replace(
            self, split=self.split or facts.split, limit=limit if type(limit) is int else None, unlabelled=unlabelled
        )


@dataclass(frozen=True)
class Upload:
    """What a platform that scores result files tells its participants."""

    content: str
    sample: str = ""
    refused_suffixes: tuple[str, ...] = ()
    """Of files whose errors could tell a participant something about the truth."""


@dataclass(frozen=True)
class Formats:
    """How files and answers become the truth and predictions that a scorer takes. Either may have `warnings`."""

    read_truth: Callable[[Path, ReadOptions], Any]
    """From the dataset as it was downloaded. A zip has been unpacked by the caller."""
    workload: Callable[[Any], Workload]
    """The truth's frames. Raises an InputError that lists the labels whose images are missing."""
    from_answers: Callable[[Any, Sequence[Answers[Any]]], Any]
    """Predictions from the truth and a record's repetitions. There is one, unless the task pools them."""
    read_results: Callable[[Path, Any, ReadOptions], Any] | None = None
    """Predictions from a team's own file or folder, given the truth."""
    from_arrays: Callable[[Any, Any], tuple[Any, Any]] | None = None
    """Truth and predictions from what a training loop has in memory."""
    reported: Callable[[Any, Any], Metrics] | None = None
    """The time and energy that result files claim, given the truth and the predictions."""
    needed_in_answers: tuple[str, ...] = ()
    """The parts of an answer that the task leaves optional, and these formats do not."""
    upload: Upload | None = None
    results_from_arrays: Callable[[Any, Any], Any] | None = None
    """Predictions from a truth that was read from files, and results in memory."""
    sample: Callable[[Any, Sequence[int]], Any] | None = None
    """The truth of only these of the workload's clips or, where it has none, of only these frames."""
    prepare_unlabelled: Callable[[Path], Pixels | None] | None = None
    """The workload's `prepare`, for frames that come without a truth."""


@dataclass(frozen=True)
class Timing:
    decoding_timed: bool = False
    """Whether reading and decoding the image are on the clock, or the model call alone."""
    batch_frames: int = 1
    """The most frames that one call may carry."""

    def __str__(self) -> str:
        timed = (
            "Reading and decoding are timed with the model" if self.decoding_timed else "The model call alone is timed"
        )
        calls = f"in batches of up to {self.batch_frames:,} frames" if self.batch_frames > 1 else "one frame at a time"
        return f"{timed}, {calls}."


@dataclass(frozen=True)
class Proviso:
    """What a contest's rules say beside their formula."""

    when: str
    """An expression, as a formula is."""
    effect: Literal["note", "no rank", "no total"]
    words: str
    """May name a figure of the entry, as in `{frames}`."""


@dataclass(frozen=True)
class Formula:
    """How metrics fold into one `total`. It is data: `ranking.formulas` parses it and works it out."""

    text: str
    lowest_wins: bool = False
    provisos: tuple[Proviso, ...] = ()
    defaults: Mapping[str, float] = field(default_factory=dict)
    """Figures to assume for an entry that lacks them."""
    energy_from_power: bool = False
    """Whether a table of figures may give `power_w` and `fps` in place of `energy_j`."""

    def __str__(self) -> str:
        return f"The total is {self.text}, and the {'lowest' if self.lowest_wins else 'highest'} wins."


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """The part of rules that is enough to rank a table of figures."""

    name: str
    summary: str
    """A sentence on what is scored. Those on the formula and the timing are added to it."""
    task: Task | None
    metrics: tuple[Metric, ...]
    """What the scorer gives an entry, in the order shown."""
    accuracy: str
    """The key of the headline among them, which ranks the entries where there is no formula."""
    breakdown: tuple[Metric, ...] = ()
    """What else the scorer gives a class or a sequence."""
    formula: Formula | None = None
    accuracy_floor: float | None = None
    """In a contest, speed and energy cannot lift an entry below this accuracy over one that reaches it."""
    fallback_accuracy: str | None = None
    """Takes the place of `accuracy` in a ranking where the dataset's labels leave that undefined for everyone."""

    @property
    def ranked_by(self) -> str:
        return self.accuracy if self.formula is None else "total"

    @property
    def accuracy_keys(self) -> list[str]:
        return [metric.key for metric in self.metrics if metric.source == "answers"]

    @property
    def description(self) -> str:
        return f"{self.summary} {self.formula}" if self.formula else self.summary


@dataclass(frozen=True, kw_only=True)
class Rules(Ranking):
    task: Task
    formats: Formats
    scorer: Callable[..., Score]
    """Takes the formats' truth and predictions."""
    timing: Timing = Timing()
    takes_iou: bool = False
    """Whether the scorer has the keyword `iou`, which a user may set."""
    rails: str | None = None
    """The DAC-SDC edition whose choice of Ultra96 rails makes the total."""
    packages: tuple[str, ...] = ()
    """What the scorer needs beyond Wattmark's own requirements."""

    @property
    def description(self) -> str:
        return f"{super().description} {self.timing}"
