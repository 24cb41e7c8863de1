"""The agent: it does what the host asks, one order at a time, and leaves nothing behind however it ends.

An order is a JSON object whose `do` names a method of `Agent`, or is `release`, which ends a run and makes ready for
the next. The host does its own work between orders, never during a timed call.
"""

import os
import select
import sys
import time
from collections import deque
from typing import Any, Deque, Dict, List, Optional, Tuple

from . import cache, packages
from .calling import Caller
from .channel import Channel, HostGone, MeterUnavailableError, SubmissionError, TargetError
from .device import Device
from .environment import Variables
from .libraries import require_shim_libraries, survey_libraries
from .machine import core_seconds, machine_facts, read_conditions
from .meters.choice import choose_meter, survey_meters
from .meters.meter import Meter
from .processes import adopt_orphans, end_descendants
from .sandbox import Unconfined, best_sandbox
from .stage import Batch, Stage
from .submission import Submission, find_python

Message = Dict[str, Any]

REPORT_EVERY_S = 0.5
REPORT_BYTES = 8 << 20


class Agent:
    _device: Device
    _meter: Meter
    _sandbox: Unconfined
    _stage: Stage
    _caller: Caller
    _variables: Variables

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._device = Device()
        self._metering, self._packages = False, ""
        self._submission: Optional[Submission] = None
        self._batches: Deque[Batch] = deque()
        self._idle_since_s = time.monotonic()

    def survey(self, order: Message) -> Message:
        variables = Variables({}, _named(order))
        sandbox = best_sandbox(variables, exposed=order["exposed"])
        if order["isolation_only"]:
            return {"isolation": sandbox.facts()}
        return {
            "isolation": sandbox.facts(),
            "meters": survey_meters(),
            "runtimes": survey_libraries(sandbox, variables),
        }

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
        self._variables = Variables(order["variables"], {**_named(order), **self._meter.variables})
        hidden = [*order["hidden"], cache.cache_folder(), self._device.work, self._device.exchange]
        self._sandbox = Unconfined("it was turned off")
        if order["isolation"] != "none":
            self._sandbox = best_sandbox(self._variables, hidden, order["exposed"], self._meter.unmetered_devices)
        self._stage = Stage(self._device.exchange)
        return {
            "meter": self._meter.facts(),
            "warnings": self._meter.warnings,
            "isolation": self._sandbox.facts(),
            "environment": self._variables.recorded(),
        }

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
        self._wait(order["seconds"])
        return {}

    def install(self, order: Message) -> Message:
        python = find_python(order["python"], "/")
        self._packages = packages.installed(
            order["requirements"], order["wheels"], python, self._sandbox, self._variables
        )
        return {}

    def start(self, order: Message) -> Message:
        self._submission = Submission(
            order,
            self._device.work,
            self._stage.inputs,
            self._packages,
            self._sandbox,
            self._variables,
            self._channel.fileno(),
        )
        self._submission.await_launcher()
        try:
            greeting = self._submission.ask(b"")
        except SubmissionError as failure:
            if failure.status == "crashed":
                self._require_shim_libraries(order)
            raise
        if greeting.startswith(b'{"error"'):
            self._require_shim_libraries(order)
        self._submission.check()
        self._caller = Caller(self._submission, self._stage)
        return {"greeting": greeting.decode(errors="replace")}

    def reserve(self, order: Message) -> Message:
        return {"reply": self._caller.reserve(order["bytes"]).decode(errors="replace")}

    def end_loading(self, order: Message) -> Message:
        libraries = self._caller.libraries() if order["describe"] else b"{}"
        round_trip_s = self._stage.round_trip_s()
        self._caller.end_loading()
        return {"reply": libraries.decode(errors="replace"), "round_trip_s": round_trip_s}

    def stage(self, order: Message) -> Message:
        assert self._submission
        for _ in range(order["times"]):
            batches = self._stage.prepare(order["batches"], order["delivery"], self._submission.view.inputs)
        self._batches = deque(batches)
        return {}

    def call(self, order: Message) -> Message:
        """Run staged batches back to back for a moment. Each call gives its window, CPU time, id and reply."""
        assert self._submission
        calls: List[Any] = []
        before = self._load()
        deadline, reply_bytes, more = time.monotonic() + REPORT_EVERY_S, 0, True
        while more:
            batch = self._batches.popleft()
            try:
                start_s, end_s, cpu_seconds, reply = self._caller.call(batch, loading=not order["timed"])
                reply_bytes += len(reply)
                more = batch.token in reply and bool(self._batches) and end_s < deadline and reply_bytes < REPORT_BYTES
                if not more:
                    self._submission.hold()
            except SubmissionError as failure:
                return dict(_failed(failure), calls=calls)
            if order["timed"]:
                self._meter.timed(start_s, end_s, cpu_seconds)
            calls.append((start_s, end_s, cpu_seconds, int(batch.token), reply.decode(errors="replace")))
        return {"calls": calls, "load": [now - then for now, then in zip(self._load(), before)]}

    def repeat(self, order: Message) -> Message:
        assert self._submission
        self._submission.lift_timeout()
        stretches = self._caller.repeat(list(self._batches), order["seconds"], order["copies"])
        self._submission.hold()
        return {"stretches": stretches}

    def stop(self, order: Message) -> Message:
        submission, self._submission = self._submission, None
        if submission is None:
            return {}
        used = submission.end()
        self._stage.clear()
        return {"used": used, "log": submission.log.finish()}

    def finish(self, order: Message) -> Message:
        self._meter.stop()
        return {"conditions": read_conditions()}

    def obey(self, order: Message) -> Optional[Message]:
        start_s = time.monotonic()
        try:
            reply: Optional[Message] = getattr(self, order["do"])(order)
        except SubmissionError as failure:
            reply = _failed(failure)
        if reply is not None and self._submission:
            reply.update(used=self._submission.usage.facts(), log=self._submission.log.take())
        if reply is not None and self._metering:
            samples = self._meter.take()
            reply.update(samples=samples, meter_fault=self._meter.fault)
            reply.update(idle_since_s=self._idle_since_s, start_s=start_s, end_s=time.monotonic())
            self._idle_since_s = reply["end_s"]
        return reply

    def close(self) -> None:
        end_descendants()
        self._device.release()
        self._channel.patience_s = 0

    def _require_shim_libraries(self, order: Message) -> None:
        """They are the target's to provide, unless the submission brings an interpreter or packages."""
        if not (order["command"] or order["python"] or self._packages):
            require_shim_libraries(self._sandbox, self._variables)

    def _load(self) -> Tuple[float, float, float]:
        """Three clocks: the time, the CPU time of everything but this run, and the cores' idle time."""
        assert self._submission
        busy_s, idle_s = core_seconds()
        return time.monotonic(), busy_s - self._submission.usage.cpu_seconds() - time.process_time(), idle_s

    def _wait(self, seconds: float) -> None:
        if select.select([self._channel], [], [], seconds)[0]:
            raise HostGone


def _named(order: Message) -> Dict[str, str]:
    """The variables that the user gave. The agent was started with them."""
    return {name: os.environ[name] for name in order["named"]}


def _failed(failure: SubmissionError) -> Message:
    return {"failure": vars(failure)}


def main() -> None:
    adopt_orphans()
    # Older Pythons keep a `..` in it, which leads nowhere in a sandbox.
    sys.executable = os.path.abspath(sys.executable)
    channel = Channel()
    agent = Agent(channel)
    try:
        channel.send({"wattmark_agent": machine_facts()})
        while True:
            order = channel.receive()
            try:
                if order["do"] == "release":
                    agent.close()
                    agent = Agent(channel)
                    channel.send({})
                    continue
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
