"""Trying one network: what it costs on every target, and what it learns in a given time."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
import onnx
import torch

from wattmark.core.errors import SetupError
from wattmark.core.leaderboard import Entry
from wattmark.core.metrics import Metrics
from wattmark.core.progress import Progress
from wattmark.design.search.goal import FITS, FPS_CEILING, Goal
from wattmark.design.search.study import Clock, Study
from wattmark.design.trained import accuracy_of, write_trained
from wattmark.design.training_data import Labelled
from wattmark.files.scratch import scratch_folder
from wattmark.files.text import read_bytes
from wattmark.files.writing import write_atomically
from wattmark.harness.bench import Bench
from wattmark.models.accelerators import plan
from wattmark.models.candidates import Candidate, Stage
from wattmark.models.skynet import Network
from wattmark.models.skynet_graph import skynet_model
from wattmark.models.training.batches import Frames
from wattmark.models.training.fitting import Fitting
from wattmark.models.training.module import SkyNet
from wattmark.models.training.recipe import DivergedError, Recipe

CONTRAST = 0.1
CONFIRMING_RUNS = 3
STEPS_TIMED = 4
STEPS_BETWEEN_CHECKPOINTS = 500
LEAST_TRAINING_S = 0.5


@dataclass(frozen=True)
class _Checkpoint:
    network: Network
    share_done: float
    state: bytes


@dataclass
class Workshop:
    goal: Goal
    benches: Sequence[Bench]
    """One a target, on frames that only show what a network costs."""
    accelerator: str | None
    training: Labelled
    validation: Labelled
    recipe: Recipe
    study: Study
    clock: Clock
    folder: Path
    """Gets a ready submission for each network that is trained here."""
    progress: Progress

    @cached_property
    def _frames(self) -> Frames:
        return Frames(self.training.examples)

    def _fitting(self, network: Network) -> Fitting:
        return Fitting(network, self._frames, self.recipe, contrast=0 if network.head.many else CONTRAST)

    def stated(self, network: Network) -> Metrics:
        """What is known without running it."""
        figures: dict[str, float | None] = {"parameters": network.parameters, "macs": network.macs}
        if self.accelerator:
            planned = plan(_untrained(network), self.accelerator)
            figures |= {FITS.key: int(planned.fits), FPS_CEILING.key: planned.fps_ceiling}
        return figures

    def measured(self, name: str, stage: Stage, network: Network, tolerated: float = 0) -> Candidate:
        """Before training. It is not even run if its stated figures exceed the budget by more than is `tolerated`."""
        stated = self.stated(network)
        candidate = Candidate(name, stage, network, {bench.target.name: stated for bench in self.benches})
        hopeless = stated.get(FITS.key) == 0 and stage == "sketch"
        hopeless |= self.goal.excess(candidate.figures, stated_only=True) > tolerated
        if not hopeless and (stage != "sizing" or self.goal.needs_targets):
            model = _untrained(network).SerializeToString()
            # The third stage decides what is trained for long, and one lucky run must not do that.
            count = CONFIRMING_RUNS if stage == "features" and self.goal.needs_targets else 1
            runs = [self._on_targets(candidate, model) for _ in range(count)]
            candidate = sorted(runs, key=lambda run: self.goal.excess(run.figures))[count // 2]
        return self._judged(candidate)

    def _on_targets(self, candidate: Candidate, model: bytes) -> Candidate:
        figures = dict(candidate.figures)
        with scratch_folder() as scratch:
            write_trained(scratch / "network", candidate.name, candidate.network, model)
            for number, bench in enumerate(self.benches):
                self.progress(f"Measuring {candidate.name} on {bench.target.name}", 0, 0)
                entry = bench.measure(scratch / "network", record=scratch / f"record-{number}")
                if failure := entry.failure:
                    cause = f"on {bench.target.name} it {': '.join(filter(None, (failure.reason, failure.detail)))}"
                    # A sketch is so small that the target is to blame.
                    if entry.status == "harness_error" or candidate.stage == "sketch":
                        raise SetupError(f"{candidate.name}: {cause}")
                    return replace(candidate, remark=cause)
                self._check(entry, candidate.stage)
                costs = {key: value for key, value in entry.metrics.items() if key not in bench.rules.accuracy_keys}
                figures[bench.target.name] = {**figures[bench.target.name], **costs}
        return replace(candidate, figures=figures)

    def _check(self, entry: Entry, stage: Stage) -> None:
        """Figures must be comparable with all earlier ones: `local` is another machine wherever a study is shared."""
        assert entry.run
        assert entry.meter
        machine = entry.run.facts.machine
        footing = {
            f"hardware as {entry.target}": ", ".join(
                map(str, filter(None, (machine.board, machine.cpu, machine.cores)))
            ),
            f"power readings on {entry.target}": ", ".join(filter(None, entry.meter.footing)),
        }
        needed = [bound.metric for bound in self.goal.budget if self.goal.glossary[bound.metric].depends_on_device]
        if stage == "sketch" and (lacking := [key for key in needed if entry.metrics.get(key) is None]):
            raise SetupError(f"{entry.target} gives no figure for {lacking[0]}, which --require names", *entry.warnings)
        self.study.require_same(f"footing {entry.target}", footing)

    def seconds_a_step(self, network: Network) -> float:
        fitting = self._fitting(network)
        fitting.run(1, lambda step: 0)
        began = time.monotonic()
        fitting.run(1 + STEPS_TIMED, lambda step: 0)
        return (time.monotonic() - began) / STEPS_TIMED

    def trained(self, candidate: Candidate, steps: int, most_s: float) -> Candidate:
        """Afresh. Where the time is too short for the steps, the learning rate follows the clock to its end."""
        network, file = candidate.network, self.folder / f".{candidate.name}.checkpoint"
        fitting, before = self._fitting(network), 0.0
        if file.exists() and (saved := msgspec.msgpack.decode(read_bytes(file), type=_Checkpoint)).network == network:
            fitting.restore(saved.state)
            before = saved.share_done
        began, share = time.monotonic(), before

        def share_done(step: int) -> float:
            nonlocal share
            of_time = before + (1 - before) * (time.monotonic() - began) / max(most_s, LEAST_TRAINING_S)
            share = max(step / (steps + 1), of_time if step > 1 else 0)
            self.progress(f"Training {candidate.name}, per cent", min(100, round(100 * share)), 100)
            return share

        try:
            while True:
                fitting.run(min(steps, fitting.steps + STEPS_BETWEEN_CHECKPOINTS), share_done)
                if fitting.steps >= steps or share >= 1:
                    break
                write_atomically(file, msgspec.msgpack.encode(_Checkpoint(network, share, fitting.state())))
                self.clock.save()
            model = skynet_model(network, fitting.folded()).SerializeToString()
            accuracy = accuracy_of(network, model, self.validation, self.goal.rules)
        except DivergedError:
            candidate = replace(candidate, remark="its training diverged")
        else:
            # Suppression takes time only once there are boxes to suppress. The last network has passed that test, and
            # takes it again on the held-out frames: one noisy figure here must not throw its long training away.
            if network.head.many and candidate.stage != "final":
                candidate = self._on_targets(candidate, model)
            figures: dict[str, Metrics] = {target: {**costs, **accuracy} for target, costs in candidate.figures.items()}
            candidate = replace(candidate, figures=figures, steps=fitting.steps)
            write_trained(self.folder / candidate.name, candidate.name, network, model, candidate)
        file.unlink(missing_ok=True)
        return self._judged(candidate)

    def _judged(self, candidate: Candidate) -> Candidate:
        excess = self.goal.excess(candidate.figures)
        has_fitness = candidate.stage != "sketch" and (excess or candidate.steps)
        fitness = self.goal.fitness(candidate.figures) if has_fitness else None
        return replace(candidate, excess=excess, fitness=fitness, finished_s=self.clock.now_s())


def _untrained(network: Network) -> onnx.ModelProto:
    torch.manual_seed(0)
    return skynet_model(network, SkyNet(network).folded())
