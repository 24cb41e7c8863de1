"""A task: what a model is asked, how it answers, and how its answers are shown.

The harness, the reports and the contests are handed a task, and never ask which.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from wattmark.core.columns import Box, Pixels
from wattmark.core.metrics import Metric
from wattmark.core.scores import Score

if TYPE_CHECKING:
    from wattmark.core.rules import Ranking, Rules
    from wattmark.reports.panels.parts import Panel
    from wattmark.reports.panels.pictures import Pictures

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Clip:
    """A tracking sequence: the workload's frames `start` to `stop - 1`, and the target's box in the first."""

    name: str
    start: int
    stop: int
    first_xywh: Box


@dataclass(frozen=True)
class Workload:
    """What a dataset hands to a run. It holds no truth beyond a tracker's first box."""

    ids: tuple[str, ...]
    """One unique name a frame. Answers come back under these names; a submission never sees them."""
    files: tuple[Path, ...]
    clips: tuple[Clip, ...] = ()
    prepare: Callable[[Path], Pixels | None] | None = None
    """Gives the pixels that the submission receives, such as a prescribed crop; or None, for the file as it is."""


@dataclass(frozen=True)
class Answers(Generic[Answer]):
    """One repetition of a run, by frame id."""

    values: Mapping[str, Answer]
    seconds: Mapping[str, float]
    """A frame's time on the clock; for a batch, an equal share of the batch's."""


@dataclass(frozen=True)
class Request:
    """One call: which frames, by index, and the rest of what the submission is told."""

    frames: Sequence[int]
    fields: dict[str, Any]


@dataclass(frozen=True)
class Delivery:
    """How frames reach a submission. It is plain data, because the agent on the target gets nothing else of a task."""

    method: str
    """Takes one frame. A submission may also have `METHOD_batch`, which takes a list of them."""
    colour: Literal["RGB", "L"] = "RGB"
    order: Literal["shuffled", "in turn"] = "shuffled"
    """Still images are shuffled, so that a frame's place tells nothing."""
    flat_answer: bool = False
    """Whether an array of any shape is read as one row of numbers."""
    first_method: str | None = None
    """For a tracker: takes a clip's first frame and box. Frames then come one at a time, as Pillow images."""


@dataclass(frozen=True)
class Task:
    """The fields are enough for a task that asks about one frame at a time. A subclass may replace any method."""

    name: str
    """As a submission's manifest gives it."""
    answer: Any
    """The type of one frame's answer, as msgspec checks it: the one schema for replies and for records."""
    contract: str
    """What a good answer looks like, for a team whose answer was refused."""
    delivery: Delivery
    repetitions: int = 1
    """By default, for a submission that does not say that it is deterministic."""
    pools_repetitions: bool = False
    """Whether the repetitions make one score together. If not, each has its own."""
    trial_wh: tuple[int, int] = (640, 360)
    """The size of the generated frames on which `check` tries a submission."""
    starter: str | None = None
    """The reference submission that a starter kit holds."""
    write_practice: Callable[[Path], object] | None = None
    """Fills a new folder with a small generated dataset, for that kit."""

    def requests(self, workload: Workload, batches: Iterable[Sequence[int]], batched: bool) -> Iterator[Request]:
        """A call for each batch of the workload's frames. Without `batched`, each batch is a single frame."""
        return (Request(batch, {"op": self.delivery.method, "batched": batched}) for batch in batches)

    def generated_clips(self, frames: int, marked_xywh: Box) -> tuple[Clip, ...]:
        """How generated frames, which all have a mark in this place, make a video. Still images make none."""
        return ()

    def reshaped(self, reply: Any) -> Any:
        """A frame's reply that is not of the type `answer`, in that form, if the task knows other forms."""
        return reply

    def accept(self, answer: Any, request: Request, labels: Mapping[str, str]) -> Any:
        """The answer as a record keeps it, or an InputError with words that are safe to publish.

        `labels` is the manifest's table that renames the submission's labels.
        """
        return answer

    def slips(self, answers: Sequence[Any], rules: "Rules | None") -> Iterable[str]:
        """What is allowed in the answers to generated frames, but looks like a mistake."""
        return ()

    def panels(self, score: Score, pictures: "Pictures") -> "Iterable[Panel]":
        """What an entry's page shows of its accuracy, unless the data is hidden."""
        return ()

    def losses(self, score: Score, rules: "Ranking") -> "Iterable[Panel]":
        """What each kind of error costs in the rules' accuracy. It stands before the other panels."""
        return ()

    def against(self, score: Score, other: Score, names: tuple[str, str], pictures: "Pictures") -> "Iterable[Panel]":
        """Where one entry is better than another, and where it is worse."""
        return ()

    def together(self, scores: Sequence[tuple[str, Score]], accuracy: Metric) -> "Iterable[Panel]":
        """What the front page shows of several entries at once, each under its name."""
        return ()
