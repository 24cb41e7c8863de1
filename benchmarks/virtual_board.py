"""A board in virtual time, whose true joules are known, driven by the harness's own plan and pacing.

`python -m benchmarks.virtual_board COUNT` tries that many seeded loads, and prints how the figures fared: first
under sensors that average, then under those that sample an instant.
"""

import json
import math
import sys
from multiprocessing import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wattmark.core.runs import Calls, MeterFacts, Phase, Provenance, Session, Stretch, Trace
from wattmark.core.tasks import Request
from wattmark.harness import metering, plan
from wattmark.harness.frames import Frame
from wattmark.records.own_energy import own_energy

IDLE_W, CORE_W = 2.0, 3.0
SENSORS = ("mean", "point", "quarter", "filter", "window", "counter")
# A frame's width, height and bytes a pixel; the seconds to decode it, and to put it in place.
SMALL, LARGE = (640, 360, 3, 0.002, 0.0002), (1920, 1080, 4, 0.015, 0.001)


class Case(NamedTuple):
    call_s: float = 0.005
    frame: tuple = SMALL
    frames: int = 300
    accelerator_w: float = 8.0
    interval_s: float = 0.1
    sensor: str = "mean"
    lag: float = 0.0
    """In intervals."""
    tail_s: float = 0.0
    tail_share: float = 0.3
    ramp_s: float = 0.0
    """After a pause longer than the tail, it works this long at half speed and 40% of the power."""
    rough: bool = True
    """Frames that differ by 20%, readings with 1% of noise in steps of 40 mW, and a harness whose power varies."""
    varying: float = 0.0
    """How far the accelerator's power differs between sequences of 100 frames, as a share."""
    again_s: float = 1.0
    again_w: float = 1.0
    """The shares of its time and its accelerator's power that a frame takes when it is shown again."""
    queued_s: float = 0.0
    """A frame's work that the submission leaves to its accelerator, in place of any that it waits for."""
    memory_bytes: int = 2 << 30
    paced: bool = True
    seed: int = 0


class Board:
    def __init__(self, case):
        self.case, self.random = case, np.random.default_rng(case.seed)
        self.meter = MeterFacts(Provenance("virtual", "measured", "board"), *[(self.rail,)] * 2, case.interval_s)
        self.work_s = case.call_s * self.random.lognormal(0, 0.2 * case.rough, case.frames)
        self.stamps_s = np.cumsum(case.interval_s * self.random.uniform(1, 1.02, 200_000)) - 5
        self.noise = self.random.normal(1, 0.01 * case.rough, len(self.stamps_s))
        self.power = 1 + case.varying * np.repeat(self.random.uniform(-1, 1, case.frames), 100)[: case.frames]
        self.now_s, self.worked_s, self.loads, self.windows, self.phases = 0.0, -math.inf, [], [], []

    @property
    def rail(self):
        return "power_j" if self.case.sensor == "counter" else "power"

    @property
    def true_j(self):
        case = self.case
        return np.sum((IDLE_W + case.accelerator_w * self.power) * (case.queued_s or self.work_s))

    def run(self):
        """The energy, as a session would arrive at it."""
        case, (width, height, channels, decode_s, _) = self.case, self.case.frame
        self.busy(1.0)
        self.burst(self.work_s[:1])
        self.phases.append(Phase("load", 0, 0.0, self.now_s))
        if case.paced:
            self.rest(metering.first_rest_s(self.meter))
        rest_w = metering.least_w(self.trace(), self.meter, self.phases[-1].start_s)
        frames = [Frame(Path(), "", "", "", width, height)] * case.frames
        staging = plan.Staging(frames, channels, case.memory_bytes)
        requests = [Request([index], {}) for index in range(case.frames)]
        for stage, times in staging.stages(requests, varied=case.paced):
            self.busy(len(stage) * times * decode_s)
            shown = [request.frames[0] for request in stage]
            self.windows.append(self.burst(self.work_s[shown], self.power[shown]))
        start_s, end_s = np.hstack(self.windows)
        self.calls = Calls(start_s, end_s, np.ones(case.frames, int), np.zeros(case.frames, int))
        if not case.paced:
            self.now_s += 3
            return self.measure().energy

        self.rest(metering.rest_s(self.meter))
        while self.now_s - end_s[-1] < metering.LONGEST_REST_S and not metering.at_rest(
            self.trace(), self.meter, rest_w
        ):
            self.rest(metering.rest_s(self.meter))
        passes, count = 0, metering.lap_calls(self.calls.seconds[: len(next(staging.stages(requests))[0])])
        while (found := self.measure()).wants_pass:
            self.busy(count * decode_s)
            self.steady(
                count, metering.pass_s(self.meter, passes, self.work_s[:count].sum()), metering.copies_in_pass(passes)
            )
            self.rest(metering.rest_s(self.meter))
            passes += 1
        return found.energy

    def measure(self):
        return own_energy(self.trace(), self.meter, self.calls, self.phases, [Session(0, 0)])

    def busy(self, seconds):
        seconds *= self.random.lognormal(0, 0.1 * self.case.rough)
        self.loads.append((self.now_s, self.now_s + seconds, CORE_W * self.random.normal(1, 0.03 * self.case.rough)))
        self.now_s += seconds

    def rest(self, seconds):
        self.phases.append(Phase("rest", 0, self.now_s, self.now_s + seconds))
        self.now_s += seconds

    def burst(self, work_s, power=1.0, copies=1):
        case, copy_s, watts = self.case, self.case.frame[4] * copies, self.case.accelerator_w
        ramp_s = case.ramp_s * (self.now_s - self.worked_s > case.tail_s + 0.01)
        seconds = work_s + np.clip(ramp_s / 2 - (np.cumsum(work_s) - work_s), 0, work_s)
        end_s = self.now_s + np.cumsum(seconds + copy_s)
        start_s = end_s - seconds
        self.loads.append((start_s - copy_s, start_s, CORE_W * (0.85 if case.rough else 1)))
        if case.queued_s:
            begin_s = max(start_s[0], self.worked_s)
            self.worked_s = begin_s + case.queued_s * len(work_s)
            self.loads.append((begin_s, self.worked_s, watts))
        else:
            if self.worked_s + case.tail_s > start_s[0]:
                self.loads.append((start_s[0], self.worked_s + case.tail_s, -watts * case.tail_share))
            tails_s = np.append(start_s[1:], end_s[-1] + case.tail_s)
            self.loads.append((end_s, np.minimum(tails_s, end_s + case.tail_s), watts * case.tail_share))
            self.loads.append((start_s, end_s, watts * power))
            self.loads.append((start_s, np.clip(start_s[0] + ramp_s, start_s, end_s), watts * power * -0.6))
            self.worked_s = end_s[-1]
        self.now_s = end_s[-1]
        return np.array([start_s, end_s])

    def steady(self, count, seconds, copies):
        lap_s = self.work_s[:count] * self.case.again_s
        together = math.ceil(0.5 / (lap_s.sum() + count * copies * self.case.frame[4]))
        stretches, begun_s, power = [], self.now_s, np.tile(self.power[:count], together) * self.case.again_w
        while self.now_s - begun_s < seconds:
            jitter = self.random.lognormal(0, 0.01 * self.case.rough, count * together)
            start_s, end_s = self.burst(np.tile(lap_s, together) * jitter, power, copies)
            stretches.append(Stretch(start_s[0], end_s[-1], (end_s - start_s).sum(), 0.0, together))
        scored_s = self.calls.seconds[:count].sum()
        self.phases.append(Phase("steady", 0, begun_s, self.now_s, tuple(stretches), copies, count, count, scored_s))

    def trace(self):
        case = self.case
        starts, ends, watts = np.hstack([np.broadcast_arrays(*map(np.atleast_1d, load)) for load in self.loads])
        times_s, steps_w = np.r_[-30.0, starts, ends, 1e6], np.r_[IDLE_W, watts, -watts, 0]
        order = np.argsort(times_s, kind="stable")
        times_s = times_s[order]
        joules = np.append(0, np.cumsum(np.cumsum(steps_w[order])[:-1] * np.diff(times_s)))

        stamps_s = self.stamps_s[self.stamps_s <= self.now_s]
        seen_s, apart_s = stamps_s - case.lag * case.interval_s, np.diff(stamps_s, prepend=-5)
        if case.sensor == "counter":
            return Trace(stamps_s, {self.rail: np.interp(seen_s, times_s, joules)})
        width_s = {"point": 1e-5, "quarter": apart_s / 4, "window": 1.0}.get(case.sensor, apart_s)
        power_w = (np.interp(seen_s, times_s, joules) - np.interp(seen_s - width_s, times_s, joules)) / width_s
        if case.sensor == "filter":
            for index, kept in enumerate(np.exp(-apart_s[1:] / 0.43), start=1):
                power_w[index] += kept * (power_w[index - 1] - power_w[index])
        if case.rough:
            power_w = np.round(power_w * self.noise[: len(power_w)] / 0.04) * 0.04
        return Trace(stamps_s, {self.rail: power_w})


def _try_load(seed):
    random = np.random.default_rng([1, seed])
    choices = ((0.001, 0.005, 0.04, 0.3), (SMALL, LARGE), (20, 300, 2000, 10_000), (0.5, 8), (0.05, 0.1, 0.5), SENSORS)
    load = (values[random.integers(len(values))] for values in choices)
    board = Board(Case(*load, lag=random.random(), tail_s=0.1 * 20 ** random.random(), seed=seed))
    energy = board.run()
    added_s = sum(phase.end_s - phase.start_s for phase in board.phases[1:])
    return (
        abs((energy.energy_j or np.nan) / board.true_j - 1),
        energy.uncertainty or np.nan,
        added_s,
        board.case.sensor == "point",
    )


def _summary(errors, uncertainties, added_s):
    return {
        "loads": len(errors),
        "wrong": int(np.sum(errors > 0.05)),
        "uncovered": int(np.sum(errors > uncertainties)),
        "missing": int(np.sum(np.isnan(errors))),
        "median_error": np.nanmedian(errors),
        "median_uncertainty": np.nanmedian(uncertainties),
        "median_added_s": np.median(added_s),
        "most_added_s": added_s.max(initial=0),
    }


if __name__ == "__main__":
    with Pool() as pool:
        outcomes = np.array(pool.map(_try_load, range(int(sys.argv[1])), 1))
    print(json.dumps([_summary(*outcomes[outcomes[:, 3] == instant, :3].T) for instant in (False, True)]))
