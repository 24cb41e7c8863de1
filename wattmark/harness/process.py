"""One process of a submission, from the host's side: start it, hand it frames, and check what comes back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from wattmark.core.runs import Library
from wattmark.harness.frames import Frame, require_decodable
from wattmark.harness.job import Job
from wattmark.harness.link import LinkLostError, Message
from wattmark.harness.plan import Request
from wattmark.harness.replies import SubmissionFailedError, read_answers, read_greeting, read_libraries

_OWN_LOOP = (
    "the tracker's own `track` is not called, since it could look ahead; "
    "if it does more than call `init` and `update`, move that into them"
)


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
    def __init__(self, job: Job, ask: Callable[..., Message], frames: Sequence[Frame], placed: Sequence[str]) -> None:
        """`placed` says where the target finds each frame."""
        self._ask, self._package, self._frames, self._placed = ask, job.package, frames, placed
        self._manifest = manifest = job.package.manifest
        self._decodes, self._in_python = job.rules.timing.decoding_timed, manifest.command is None
        self._as_paths = manifest.input == "path" and not manifest.adapter
        as_files = self._as_paths or self._decodes
        layout = {"navigate": "L", "track": "RGBX" if self._in_python else "RGB"}.get(manifest.task, "RGB")
        self.pixel_bytes, self.warm_up_failed = len(layout), False
        self._delivery = {
            "files": as_files or bool(manifest.adapter),
            "pixels": None if as_files else "slot" if self._in_python else "file",
            "layout": layout,
            "in_python": self._in_python,
        }

    def start(self, sources: Sequence[str], limits: Message, spent_s: float) -> float:
        """`sources` says where the target finds each of the package's files that is not a link. Returns when."""
        manifest, found = self._manifest, iter(sources)
        needs_shim = self._in_python or (self._decodes and not self._as_paths)
        shim = {key: getattr(manifest, key) for key in ("task", "entry", "arguments", "adapter", "command")}
        files = [
            {"name": file.name, "link": file.link}
            if file.link is not None
            else {"name": file.name, "source": next(found), "executable": file.executable}
            for file in self._package.files
        ]
        reply = self._order(
            "start",
            files=files,
            python=manifest.python,
            command=manifest.command,
            shim=msgspec.to_builtins(shim | {"as_paths": self._as_paths}) if needs_shim else None,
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
        _raise_failure(reply)
        return reply

    def _burst(self, waiting: list[Request], timed: bool) -> Iterator[list[Answered]]:
        reply = self._ask("call", timed=timed)
        answered: list[Answered] = []
        for start_s, end_s, cpu_seconds, token, line in reply["calls"]:
            try:
                answers = read_answers(line, token, waiting[-1], self._manifest.task, self._manifest.labels)
            except SubmissionFailedError:
                # Any answer will do for a generated frame, so long as the process goes on.
                if timed or str(token) not in line:
                    yield answered
                    raise
                answers, self.warm_up_failed = [], True
            answered.append(Answered(waiting.pop(), start_s, end_s, cpu_seconds, answers))
        yield answered
        _raise_failure(reply)


def _batch(request: Request, frames: Sequence[Frame], placed: Sequence[str]) -> Message:
    return {
        "request": request.fields,
        "files": [placed[index] for index in request.frames],
        "suffixes": [frames[index].suffix for index in request.frames],
    }


def _raise_failure(reply: Message) -> None:
    if "failure" in reply:
        raise SubmissionFailedError(**reply["failure"])
