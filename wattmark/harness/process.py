"""One process of a submission, from the host's side: start it, hand it frames, and check what comes back.

Nothing in a reply is trusted, not even one from our own shim.
"""

import builtins
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, cast

import msgspec

from wattmark.core.errors import InputError
from wattmark.core.runs import Failure, Library, Status
from wattmark.core.tasks import Request, Task
from wattmark.harness.frames import Frame, require_decodable
from wattmark.harness.job import Job
from wattmark.harness.targets import LinkLostError, Message

T = TypeVar("T")

MAX_DETAIL_CHARACTERS = 1000
MAX_LIBRARIES = 16


_OWN_LOOP = (
    "the tracker's own `track` is not called, since it could look ahead; "
    "if it does more than call `init` and `update`, move that into them"
)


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
    answers = _answers(reply.answers, task)
    if len(answers) != len(request.frames):
        detail = f"{len(answers)} answers for {len(request.frames)} frames; the last batch may be short"
        raise SubmissionFailedError("invalid", "gave the wrong number of answers for a batch", detail)
    try:
        return [task.accept(answer, request, labels) for answer in answers]
    except InputError as error:
        raise SubmissionFailedError("invalid", str(error)) from None


def _answers(reply: msgspec.Raw, task: Task) -> list[Any]:
    shape: type[list[Any]] = cast(Any, list)[task.answer]
    try:
        return _decode(reply, shape, task.contract)
    except SubmissionFailedError:
        with suppress(InputError, msgspec.DecodeError, RecursionError):
            return list(msgspec.convert(list(map(task.reshaped, msgspec.json.decode(reply, type=list))), shape))
        raise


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


@dataclass(frozen=True, slots=True)
class Answered:
    """A call, on the target's clock."""

    request: Request
    start_s: float
    end_s: float
    cpu_seconds: float
    answers: list[Any]


@dataclass(frozen=True)
class Loaded:
    end_s: float
    libraries: tuple[Library, ...]
    round_trip_s: float


class Process:
    def __init__(
        self, job: Job, ask: Callable[..., Message], frames: Sequence[Frame], placed: Sequence[str], *, paced: bool
    ) -> None:
        """`placed` says where the target finds each frame."""
        self._ask, self._submission, self._frames, self._placed = ask, job.submission, frames, placed
        self._task, manifest = job.rules.task, job.submission.manifest
        self._manifest, delivery = manifest, self._task.delivery
        self._decodes, self._in_python = job.rules.timing.decoding_timed, manifest.command is None
        self._as_paths = manifest.input == "path" and not manifest.adapter
        as_files = self._as_paths or self._decodes
        # Pillow holds an RGB image with four bytes a pixel.
        as_pillow = delivery.first_method and self._in_python and not manifest.adapter
        layout = "RGBX" if as_pillow and delivery.colour == "RGB" else manifest.array_layout or delivery.colour
        self.pixel_bytes, self.warm_up_failed = len(layout), False
        self._delivery = {
            "files": as_files or manifest.adapter == "dac-sdc",
            "pixels": None if as_files else "slot" if self._in_python else "file",
            "layout": layout,
            "in_python": self._in_python,
            # A sensor's readings are told apart best when the harness draws little power, and steadily.
            "on_all_cores": not paced,
        }

    def start(self, sources: Sequence[str], limits: Message, spent_s: float) -> float:
        """`sources` says where the target finds each of the package's files that is not a link. Returns when."""
        manifest, found = self._manifest, iter(sources)
        needs_shim = self._in_python or (self._decodes and not self._as_paths)
        shim = {key: getattr(manifest, key) for key in ("entry", "arguments", "adapter", "command")}
        files = [
            {"name": file.name, "link": file.link}
            if file.link is not None
            else {"name": file.name, "source": next(found), "executable": file.executable}
            for file in self._submission.files
        ]
        reply = self._order(
            "start",
            files=files,
            python=manifest.python,
            command=manifest.command,
            shim=msgspec.to_builtins(shim | {"as_paths": self._as_paths, "delivery": self._task.delivery})
            if needs_shim
            else None,
            limits=limits,
            spent_s=spent_s,
        )
        greeting = read_greeting(reply["greeting"])
        self.batches = greeting.batches
        self.deterministic = greeting.deterministic or manifest.deterministic
        self.warnings = (_OWN_LOOP,) if greeting.own_loop else ()
        return float(reply["start_s"])

    def reserve(self, call_bytes: int) -> None:
        """Room for the pixels of the largest call."""
        if self._delivery["pixels"] == "slot":
            read_libraries(self._order("reserve", bytes=call_bytes)["reply"])

    def end_loading(self) -> Loaded:
        reply = self._order("end_loading", describe=self._in_python)
        return Loaded(reply["end_s"], read_libraries(reply["reply"]), reply["round_trip_s"])

    def feed(self, stages: Iterable[tuple[list[Request], int]], *, timed: bool) -> Iterator[list[Answered]]:
        """Yields after each burst of calls, while the target waits."""
        for stage, times in stages:
            waiting = stage[::-1]
            try:
                self._stage(stage, times)
                while waiting:
                    yield from self._burst(waiting, timed)
            except (SubmissionFailedError, LinkLostError):
                require_decodable(self._frames[index].file for request in waiting for index in request.frames)
                raise

    def repeat(self, lap: list[Request], seconds: float, copies: int) -> list[Message]:
        """A steady pass, as the fields of its stretches on the target's clock. The answers are not kept."""
        self._stage(lap, 1)
        return list(self._order("repeat", seconds=seconds, copies=copies)["stretches"])

    def _stage(self, calls: list[Request], times: int) -> None:
        batches = [_batch(request, self._frames, self._placed) for request in calls]
        self._order("stage", batches=batches, delivery=self._delivery, times=times)

    def _order(self, do: str, **order: Any) -> Message:
        reply = self._ask(do, **order)
        raise_failure(reply)
        return reply

    def _burst(self, waiting: list[Request], timed: bool) -> Iterator[list[Answered]]:
        reply = self._ask("call", timed=timed)
        answered: list[Answered] = []
        for start_s, end_s, cpu_seconds, token, line in reply["calls"]:
            try:
                answers = read_answers(line, token, waiting[-1], self._task, self._manifest.labels)
            except SubmissionFailedError:
                # Any answer will do for a generated frame, so long as the process goes on.
                if timed or str(token) not in line:
                    yield answered
                    raise
                answers, self.warm_up_failed = [], True
            answered.append(Answered(waiting.pop(), start_s, end_s, cpu_seconds, answers))
        yield answered
        raise_failure(reply)


def _batch(request: Request, frames: Sequence[Frame], placed: Sequence[str]) -> Message:
    return {
        "request": request.fields,
        "files": [placed[index] for index in request.frames],
        "suffixes": [frames[index].suffix for index in request.frames],
        "sizes": [(frames[index].height, frames[index].width) for index in request.frames],
    }


def raise_failure(reply: Message) -> None:
    if "failure" in reply:
        raise SubmissionFailedError(**reply["failure"])
