"""One process of a submission, from the host's side: start it, hand it frames, and check what comes back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from wattmark.harness.frames import Frame, require_decodable
from wattmark.harness.job import Job
from wattmark.harness.link import LinkLostError, Message
from wattmark.harness.plan import Request, stages
from wattmark.harness.replies import SubmissionFailedError, read_answers, read_greeting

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


class Process:
    def __init__(self, job: Job, ask: Callable[..., Message], sources: Sequence[str], limits: Message) -> None:
        """`sources` says where the target finds each of the package's files that is not a link."""
        self._ask, self._manifest = ask, job.package.manifest
        manifest, decodes = self._manifest, job.rules.timing.decoding_timed
        as_paths = manifest.input == "path" and not manifest.adapter
        self._delivery = {
            "files": as_paths or decodes or bool(manifest.adapter),
            "pixels": not (as_paths or decodes),
            "inline": manifest.command is None and not manifest.adapter,
            "grey": manifest.task == "navigate",
        }
        needs_shim = manifest.command is None or (decodes and not as_paths)
        shim = {key: getattr(manifest, key) for key in ("task", "entry", "arguments", "adapter", "command")}
        found = iter(sources)
        files = [
            {"name": file.name, "link": file.link}
            if file.link is not None
            else {"name": file.name, "source": next(found), "executable": file.executable}
            for file in job.package.files
        ]
        reply = ask(
            "start",
            files=files,
            python=manifest.python,
            command=manifest.command,
            shim=msgspec.to_builtins(shim | {"as_paths": as_paths}) if needs_shim else None,
            limits=limits,
        )
        _raise_failure(reply)
        greeting = read_greeting(reply["greeting"])
        self.batch_frames = job.rules.timing.batch_frames if greeting.batches else 1
        self.deterministic = greeting.deterministic or manifest.deterministic
        self.warnings = (_OWN_LOOP,) if greeting.own_loop else ()

    def feed(
        self, calls: Iterable[Request], frames: Sequence[Frame], placed: Sequence[str], *, timed: bool
    ) -> Iterator[list[Answered]]:
        """Yields after each burst of calls, while the target waits. `placed` says where it finds each frame."""
        for stage in stages(calls, frames):
            waiting = stage[::-1]
            try:
                batches = [_batch(request, frames, placed) for request in stage]
                self._ask("stage", batches=batches, delivery=self._delivery)
                while waiting:
                    yield from self._burst(waiting, timed)
            except (SubmissionFailedError, LinkLostError):
                require_decodable(frames[index].file for request in waiting for index in request.frames)
                raise

    def _burst(self, waiting: list[Request], timed: bool) -> Iterator[list[Answered]]:
        reply, answered = self._ask("call", timed=timed), []
        try:
            for start_s, end_s, cpu_seconds, token, line in reply["calls"]:
                answers = read_answers(line, token, waiting[-1], self._manifest.task, self._manifest.labels)
                answered.append(Answered(waiting.pop(), start_s, end_s, cpu_seconds, answers))
        except SubmissionFailedError:
            yield answered
            raise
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
