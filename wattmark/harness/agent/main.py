"""The agent: it does what the host asks, one order at a time, and leaves nothing behind however it ends.

An order is a JSON object whose `do` names a method of `Agent`. The host does its own work between orders, never
during a timed call.
"""

import math
import select
import time
from collections import deque
from typing import Any, Deque, Dict, List, Optional

from . import cache
from .channel import Channel, HostGone
from .conditions import read_conditions
from .device import Device
from .faults import SubmissionError, TargetError
from .machine import machine_facts, survey_runtimes
from .meters.choice import choose_meter, survey_meters
from .meters.meter import Meter, MeterUnavailableError
from .processes import adopt_orphans, end_descendants
from .sandbox import Unconfined, best_sandbox
from .stage import Batch, Stage
from .submission import Submission

Message = Dict[str, Any]

BURST_S = 0.5
BURST_BYTES = 8 << 20
# After a call this long, a fresh look for new processes costs nothing by comparison.
LONG_CALL_S = 0.02


class Agent:
    _device: Device
    _meter: Meter
    _sandbox: Unconfined
    _stage: Stage

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._device = Device()
        self._metering = False
        self._submission: Optional[Submission] = None
        self._batches: Deque[Batch] = deque()
        self._cpu_s: Optional[float] = None

    def survey(self, order: Message) -> Message:
        isolation = best_sandbox().facts()
        if order["isolation_only"]:
            return {"isolation": isolation}
        return {"isolation": isolation, "meters": survey_meters(), "runtimes": survey_runtimes()}

    def claim(self, order: Message) -> Message:
        """Try for the device's lock, for up to a second."""
        deadline = time.monotonic() + 1
        while not self._device.claim():
            if time.monotonic() > deadline:
                return {"claimed": False}
            self._wait(0.05)
        self._channel.patience_s = order["patience_s"]
        return {"claimed": True}

    def equip(self, order: Message) -> Message:
        self._meter = choose_meter(order["meter"], order["rails"])
        wanted = order["isolation"] != "none"
        hidden = [*order["hidden"], cache.cache_folder(), self._device.work, self._device.exchange]
        self._sandbox = best_sandbox(hidden, order["exposed"]) if wanted else Unconfined("it was turned off")
        self._stage = Stage(self._device.exchange)
        return {"meter": self._meter.facts(), "warnings": self._meter.warnings, "isolation": self._sandbox.facts()}

    def missing(self, order: Message) -> Message:
        return {"missing": cache.missing(order["files"]), "folder": cache.cache_folder()}

    def store(self, order: Message) -> None:
        """Has no reply, so that thousands of small files need no round trip each."""
        cache.store(order["sha256"], self._channel.receive_bytes(order["bytes"]))

    def clock(self, order: Message) -> Message:
        return {"now_s": time.monotonic()}

    def begin(self, order: Message) -> Message:
        conditions = read_conditions()
        self._metering = True
        self._meter.start()
        return {"conditions": conditions}

    def rest(self, order: Message) -> Message:
        start_s = time.monotonic()
        self._wait(order["seconds"])
        return {"start_s": start_s, "end_s": time.monotonic()}

    def start(self, order: Message) -> Message:
        self._batches.clear()
        self._submission = Submission(
            order, self._device.work, self._stage.inputs, self._sandbox, self._channel.fileno()
        )
        greeting = self._submission.greeting()
        self._submission.check()
        self._cpu_s = None
        return {"greeting": greeting.decode(errors="replace")}

    def stage(self, order: Message) -> Message:
        assert self._submission
        self._stage.clear()
        inputs = self._submission.view.inputs
        self._batches.extend(self._stage.prepare(batch, order["delivery"], inputs) for batch in order["batches"])
        return {}

    def call(self, order: Message) -> Message:
        """Run staged batches back to back for a moment. Each call gives its window, CPU time, id and reply."""
        assert self._submission
        submission, usage = self._submission, self._submission.usage
        if self._cpu_s is None:
            # Until the first frame, all work is set-up: numpy's threads, for one, spin for a while after its import.
            self._cpu_s = usage.cpu_seconds()
        calls: List[Any] = []
        deadline, reply_bytes, more = time.monotonic() + BURST_S, 0, True
        while more:
            batch = self._batches.popleft()
            try:
                start_s, end_s, reply = submission.call(batch)
                reply_bytes += len(reply)
                answered = batch.token.encode() in reply
                more = answered and bool(self._batches) and end_s < deadline and reply_bytes < BURST_BYTES
                if not more or end_s - start_s > LONG_CALL_S:
                    submission.check()
            except SubmissionError as failure:
                return dict(_failed(failure), calls=calls)
            # Work done between calls is charged to the next one.
            before_s, self._cpu_s = self._cpu_s, usage.cpu_seconds()
            if order["timed"]:
                self._meter.timed(start_s, end_s, self._cpu_s - before_s)
            calls.append((start_s, end_s, self._cpu_s - before_s, int(batch.token), reply.decode(errors="replace")))
        return {"calls": calls}

    def stop(self, order: Message) -> Message:
        submission, self._submission = self._submission, None
        if submission is None:
            return {}
        submission.end()
        self._stage.clear()
        return dict(_usage(submission), log=submission.log.finish())

    def finish(self, order: Message) -> Message:
        self._meter.stop()
        return {"conditions": read_conditions()}

    def obey(self, order: Message) -> Optional[Message]:
        try:
            reply: Optional[Message] = getattr(self, order["do"])(order)
        except SubmissionError as failure:
            reply = _failed(failure)
        if reply is not None and self._submission:
            reply.update(_usage(self._submission), log=self._submission.log.take())
        if reply is not None and self._metering:
            samples = [(time_s, [_finite(value) for value in values]) for time_s, values in self._meter.take()]
            reply.update(samples=samples, meter_fault=self._meter.fault)
        return reply

    def close(self) -> None:
        end_descendants()
        self._device.release()

    def _wait(self, seconds: float) -> None:
        if select.select([self._channel], [], [], seconds)[0]:
            raise HostGone


def _finite(value: Optional[float]) -> Optional[float]:
    return value if value is not None and math.isfinite(value) else None


def _usage(submission: Submission) -> Message:
    return {"peak_memory_bytes": submission.usage.peak_memory_bytes, "cpu_seconds": submission.usage.cpu_seconds()}


def _failed(failure: SubmissionError) -> Message:
    return {"failure": {"status": failure.status, "reason": failure.reason, "detail": failure.detail}}


def main() -> None:
    adopt_orphans()
    channel = Channel()
    agent = Agent(channel)
    try:
        channel.send({"wattmark_agent": machine_facts()})
        while True:
            order = channel.receive()
            try:
                reply = agent.obey(order)
            except (TargetError, MeterUnavailableError, OSError) as error:
                channel.send({"error": str(error)})
                return
            if reply is not None:
                channel.send(reply)
    except HostGone:
        return
    finally:
        channel.ignore_signals()
        agent.close()
