"""Calling a submission against the clock, so that all of its work is timed and none of ours.

The clock is stopped while a frame is put in place. A submission that is still running when it has answered is paused
for that time, as is every submission between bursts. Whatever CPU time it gets all the same is added to its next call.
"""

import os
import time
from contextlib import suppress
from typing import Any, Dict, List, NamedTuple

from .channel import SubmissionError
from .stage import Batch, Stage, json_line
from .submission import Submission

# The CPU time that is our doing, and is not charged: for the shim to get ready, and for each thread to be paused.
HANDING_OVER_S = 0.0001
# So that idle threads cannot buy free time.
MOST_THREADS = 4 * (os.cpu_count() or 1)
# Copying this much takes about as long as the shim does to wake and get ready.
LAST_BYTES = 1 << 20
QUIET_FOR_S, QUIET_SHARE, QUIET_WITHIN_S = 0.02, 0.1, 0.5
STRETCH_S = 0.5


class Call(NamedTuple):
    start_s: float
    end_s: float
    cpu_seconds: float
    reply: bytes


class Caller:
    def __init__(self, submission: Submission, stage: Stage) -> None:
        self._submission, self._usage, self._stage = submission, submission.usage, stage
        self._end_s, self._cpu_s = time.monotonic(), self._usage.cpu_seconds()

    def reserve(self, call_bytes: int) -> bytes:
        return self._submission.ask(json_line(dict(self._submission.slots.reserve(call_bytes), op="_reserve")))

    def libraries(self) -> bytes:
        return self._submission.ask(json_line({"op": "_describe"}))

    def end_loading(self) -> None:
        """Let its threads come to rest first: numpy's, for one, spin for a while after its import."""
        self._submission.resume()
        deadline = time.monotonic() + QUIET_WITHIN_S
        while time.monotonic() < deadline:
            before_s = self._usage.cpu_seconds()
            time.sleep(QUIET_FOR_S)
            if self._usage.cpu_seconds() - before_s < QUIET_SHARE * QUIET_FOR_S:
                break
        self._usage.look(closely=True)
        self._submission.pause()
        self._end_s, self._cpu_s = time.monotonic(), self._usage.cpu_seconds()

    def call(self, batch: Batch, *, loading: bool = False, copies: int = 1) -> Call:
        submission, usage = self._submission, self._usage
        self._put_in_place(batch, copies)
        if batch.folder:
            with suppress(FileNotFoundError):  # A batch that is shown again is in place already.
                os.rename(*batch.folder)
        ours_s = HANDING_OVER_S * (min(usage.threads, MOST_THREADS) + 1 if submission.paused else 1)
        unseen_s = max(0.0, usage.cpu_seconds() - self._cpu_s - ours_s)

        start_s = time.monotonic()
        reply, end_s = submission.answer(batch, loading)
        cpu_s = usage.cpu_seconds()
        if not usage.counts_exactly:
            submission.pause()
        elif usage.cpu_seconds() > cpu_s:
            # It is still at work, so the time that we took to wake was of use to it.
            end_s = time.monotonic()
            submission.pause()

        call = Call(max(self._end_s, start_s - unseen_s), max(end_s, start_s + 1e-6), cpu_s - self._cpu_s, reply)
        self._end_s, self._cpu_s = call.end_s, cpu_s
        if batch.span:
            submission.slots.heed(reply)
        return call

    def _put_in_place(self, batch: Batch, copies: int) -> None:
        if batch.span:
            slots, pixels = self._submission.slots, self._stage.store.read(batch.span)
            most = max(0, len(pixels) - LAST_BYTES)
            for part in [pixels] * (copies - 1) + [pixels[:most]]:
                slots.fill(part)
            self._submission.announce(batch.notice)
            slots.fill(pixels, most)
        else:
            self._submission.announce(batch.notice)

    def repeat(self, batches: List[Batch], seconds: float, copies: int) -> List[Dict[str, Any]]:
        """Show the batches over and over. Each row sums up a stretch of whole laps."""
        rows: List[Dict[str, Any]] = []
        while not rows or rows[-1]["end_s"] - rows[0]["start_s"] < seconds:
            row: Dict[str, Any] = {"timed_s": 0.0, "cpu_seconds": 0.0, "laps": 0}
            while not row["laps"] or row["end_s"] - row["start_s"] < STRETCH_S:
                for batch in batches:
                    call = self.call(batch, copies=copies)
                    if batch.token not in call.reply:
                        raise SubmissionError("invalid", "did not answer")
                    row.setdefault("start_s", call.start_s)
                    row["timed_s"] += call.end_s - call.start_s
                    row["cpu_seconds"] += call.cpu_seconds
                row.update(end_s=call.end_s, laps=row["laps"] + 1)
            rows.append(row)
        return rows
