"""Checking what a submission says. Nothing in a reply is trusted, not even one from our own shim."""

import builtins
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from wattmark.core.detection import MAX_COORDINATE
from wattmark.core.runs import Failure, Library, Status
from wattmark.core.workload import Found, Task
from wattmark.harness.plan import Request
from wattmark.harness.settings import DETECTIONS_LIMIT

T = TypeVar("T")

MAX_DETAIL_CHARACTERS = 1000
MAX_LIBRARIES = 16

_Coordinate = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
_Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Label = Annotated[str, msgspec.Meta(max_length=200)] | Annotated[float, msgspec.Meta(ge=-1e15, le=1e15, multiple_of=1)]

_CONTRACTS: dict[Task, str] = {
    "detect": 'a detector answers with a list like [{"xyxy": [10, 20, 50, 90], "score": 0.9, "label": "person"}]',
    "track": "a tracker answers with four numbers: x, y, width, height",
    "navigate": "a navigator answers with two numbers: steering, and a collision probability from 0 to 1",
}


class SubmissionFailedError(Exception):
    def __init__(self, status: Status, reason: str, detail: str | None = None, too_large: bool = False) -> None:
        """`too_large` marks a reply that a smaller batch might keep within its limit."""
        super().__init__(reason)
        self.too_large = too_large
        detail = detail and detail.encode(errors="replace").decode()[:MAX_DETAIL_CHARACTERS]
        self.status, self.failure = status, Failure(reason, detail)


class _Error(msgspec.Struct):
    status: Literal["crashed", "invalid", "out_of_memory"] = "crashed"
    kind: str = ""
    message: str = ""


class Greeting(msgspec.Struct):
    ready: bool = False
    batches: bool = False
    deterministic: bool = False
    own_loop: bool = False
    error: _Error | None = None


class _Libraries(msgspec.Struct):
    libraries: list[msgspec.Raw] = []
    error: _Error | None = None


class _Reply(msgspec.Struct):
    id: int | None = None
    answers: msgspec.Raw = msgspec.Raw(b"null")
    error: _Error | None = None


class _Found(msgspec.Struct, gc=False):
    xyxy: tuple[_Coordinate, _Coordinate, _Coordinate, _Coordinate] | None = None
    score: float | None = None
    label: _Label | None = None
    polygons: list[list[_Coordinate]] | None = None

    def __post_init__(self) -> None:
        if self.xyxy is None and not self.polygons:
            raise ValueError("An object needs `xyxy` or `polygons`")
        if self.polygons and any(not polygon or len(polygon) % 2 for polygon in self.polygons):
            raise ValueError("A polygon is a flat list x1, y1, x2, y2, ...")


_SHAPES: dict[Task, Any] = {
    "detect": list[list[_Found]],
    "track": list[tuple[float | None, float | None, float | None, float | None] | None],
    "navigate": list[tuple[_Coordinate, _Probability]],
}


def read_greeting(line: str) -> Greeting:
    greeting = _decode(line, Greeting, 'the first line should be {"ready": true}')
    _raise_reported(greeting.error, "while starting")
    if not greeting.ready:
        raise SubmissionFailedError("invalid", 'did not begin with {"ready": true}', line)
    return greeting


def read_libraries(line: str) -> tuple[Library, ...]:
    """From the shim's replies while it loads. A library that names itself oddly is left out, and fails nothing."""
    reply, found = _decode(line, _Libraries, "nothing but answers may be written to descriptor 4"), []
    _raise_reported(reply.error, "while starting")
    for library in reply.libraries[:MAX_LIBRARIES]:
        with suppress(msgspec.ValidationError):
            found.append(msgspec.json.decode(library, type=Library))
    return tuple(found)


def read_answers(line: str, token: int, request: Request, task: Task, labels: Mapping[str, str]) -> list[Any]:
    """One answer for each of the request's frames, as a record stores it."""
    reply = _decode(line, _Reply, 'a reply is one line, {"id": ..., "answers": [...]}')
    _raise_reported(reply.error, "while answering")
    if reply.id != token:
        raise SubmissionFailedError("invalid", "replied without the id of the request", line)
    answers: list[Any] = _decode(reply.answers, _SHAPES[task], _CONTRACTS[task])
    if len(answers) != len(request.frames):
        detail = f"{len(answers)} answers for {len(request.frames)} frames; the last batch may be short"
        raise SubmissionFailedError("invalid", "gave the wrong number of answers for a batch", detail)
    if task == "detect":
        return [_detections(answer, labels) for answer in answers]
    if task == "track":
        return [_tracked(box) if request.fields["op"] == "update" else None for box in answers]
    return answers


def _detections(answer: list[_Found], labels: Mapping[str, str]) -> list[Found]:
    if len(answer) > DETECTIONS_LIMIT:
        raise SubmissionFailedError("invalid", f"gave more than the limit of {DETECTIONS_LIMIT:,} detections an image")
    named = ((found, int(found.label) if isinstance(found.label, float) else found.label) for found in answer)
    if labels:
        named = ((found, labels[str(label)]) for found, label in named if str(label) in labels)
    return [Found(found.xyxy, found.score, label, found.polygons or None) for found, label in named]


def _tracked(box: tuple[float | None, ...] | None) -> tuple[float | None, ...] | None:
    """A tracker that has lost its target may diverge; that is a miss, not a breach."""
    return box if box and all(value is not None and abs(value) <= MAX_COORDINATE for value in box) else None


def _decode(text: str | msgspec.Raw, shape: type[T], contract: str) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        cause = re.sub(r"`\$\[0\]", "`answer", str(error))
        excerpt = text[:200] if isinstance(text, str) else bytes(text)[:200].decode(errors="replace")
        raise SubmissionFailedError(
            "invalid", "gave an invalid answer", f"{cause}; {contract}; got {excerpt}"
        ) from None


def _raise_reported(error: _Error | None, when: str) -> None:
    if error is None:
        return
    # Only the name of a built-in exception is repeated in public: any other text could carry hidden data.
    kind = getattr(builtins, error.kind, None)
    raised = error.kind if isinstance(kind, type) and issubclass(kind, BaseException) else "an error"
    reason = {"crashed": f"raised {raised}", "invalid": "broke the contract", "out_of_memory": "ran out of memory"}
    raise SubmissionFailedError(error.status, f"{reason[error.status]} {when}", error.message)
