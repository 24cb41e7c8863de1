"""The three stages, each within its share of the time. Every step is noted, so that doing them again resumes."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from wattmark.design.search.goal import FITS
from wattmark.design.search.space import WIDTHS, Space, with_bypass
from wattmark.design.search.study import Sampler
from wattmark.design.search.workshop import Workshop
from wattmark.models.candidates import Candidate, Stage
from wattmark.models.skynet import KINDS, Kind, Network

# The shares of the time by which each part should be done. Training is cut short only `LATE` after that.
SKETCHES_BY, SIZES_BY, SWARM_BY, FEATURES_BY, FINAL_BY = 0.1, 0.2, 0.5, 0.6, 0.98
LATE = 0.1
ROUNDS = 4
MOST_GROWTH = 2
"""The last round of the swarm trains this many times as long as the first."""
FEWEST_STEPS, FEWEST_FINAL_STEPS = 10, 1000
HARDLY_SLOWER = 1.5
"""The narrowest stacks all train at much the same pace."""
FINAL_TIMES_LONGER = 10
MOST_EPOCHS = 300
MOST_MOVES_A_CANDIDATE = 20
BASES_TRIED = 3
STEP_DOWN = 0.7
FINALISTS = 3
REPEATS = 3
STARTING_S, SITE_S = 1, 5
"""About what it takes to start a run, and to write the site."""
REPORTING_SHARE, FEWEST_REPORTED = 0.15, 100


def frames_to_report(finalists: Sequence[Candidate], total_s: float) -> int:
    """As many as the slowest of them can run in the share of the time that the end has."""
    frame_s = max(sum(1 / (costs.get("fps") or 1e6) for costs in one.figures.values()) for one in finalists)
    return max(FEWEST_REPORTED, int(REPORTING_SHARE * total_s / (FINALISTS * REPEATS * max(frame_s, 1e-6))))


@dataclass(frozen=True)
class Effort:
    sampler: Sampler = "swarm"
    candidates: int | None = None
    """How many the second stage trains. By default, as many as the time allows."""
    steps: int | None = None
    """The length of the shortest training. By default, from the time and from how fast this machine trains."""


@dataclass(frozen=True)
class _Plan:
    """Of the second stage, the same for every machine."""

    widths: dict[Kind, float]
    candidates: int
    steps: int


class Stages:
    def __init__(self, workshop: Workshop, space: Space, effort: Effort, on_candidate: Callable[[Candidate], None]):
        self._workshop, self._space, self._effort, self._on_candidate = workshop, space, effort, on_candidate
        self._study, self._clock = workshop.study, workshop.clock

    def run(self, held_out_frames: int) -> tuple[list[Kind], list[Candidate]]:
        """The bundles on the front, and the finalists: the best first, by the validation frames."""
        sketches = self._sketches()
        self._workshop.goal = self._workshop.goal.among(sketches)
        kinds = [sketch.network.kind for sketch in self._workshop.goal.front(sketches)]
        plan = self._study.once("plan", _Plan, partial(self._plan, kinds))
        # More minutes take a finished search further, and its last stage is then done again.
        ending = f"{self._clock.worker} {self._clock.total_s:g}"
        self._study.once(f"swarm done {ending}", bool, partial(self._swarm, plan))
        # Names of the third stage must differ from another machine's, and from those of an earlier ending.
        is_first = self._study.once("first ending", str, lambda: ending) == ending
        best = self._features(plan, tag := "" if is_first else f"-{zlib.crc32(ending.encode()):08x}")
        name = best.name.removesuffix(tag).removesuffix("-again").removesuffix("-anyway") + f"-final{tag}"
        self._tried(name, partial(self._final, replace(best, name=name, stage="final"), plan, held_out_frames))
        return kinds, self._finalists()

    def _tried(self, name: str, make: Callable[[], Candidate]) -> Candidate:
        def made() -> Candidate:
            self._on_candidate(candidate := make())
            return candidate

        return self._study.candidate(name, made)

    def _sketches(self) -> list[Candidate]:
        """Each bundle alone, trained whatever it costs, since it is the bundle that is judged and not this network."""

        def sketch(kind: Kind, left: int) -> Candidate:
            candidate = self._workshop.measured(f"sketch-{kind}", "sketch", self._space.sketch(kind), math.inf)
            if candidate.figure(FITS.key) == 0:
                return replace(candidate, remark="it does not fit the accelerator")
            return self._workshop.trained(candidate, steps, self._clock.until(SIZES_BY + LATE) / left)

        def steps_in_time() -> int:
            pace_s = sum(self._workshop.seconds_a_step(self._space.sketch(kind)) for kind in KINDS)
            return max(FEWEST_STEPS, int(min(SKETCHES_BY * self._clock.total_s, self._clock.until(SIZES_BY)) / pace_s))

        steps = self._effort.steps or self._study.once("sketch steps", int, steps_in_time)
        return [self._tried(f"sketch-{kind}", partial(sketch, kind, len(KINDS) - at)) for at, kind in enumerate(KINDS)]

    def _plan(self, kinds: list[Kind]) -> _Plan:
        # A bundle whose narrowest stack is over the budget drops out, unless all are.
        widths = {kind: width for kind in kinds if (width := self._widest(kind))} or dict.fromkeys(kinds, WIDTHS[0])
        candidates = self._effort.candidates or min(200, max(ROUNDS, round(5 * math.sqrt(self._clock.total_s / 60))))
        if (steps := self._effort.steps) is None:
            pace_s = sum(self._workshop.seconds_a_step(self._space.network(*pair)) for pair in widths.items())
            each_s = (SWARM_BY - SIZES_BY) * self._clock.total_s / candidates
            steps = max(FEWEST_STEPS, int(each_s / ((1 + MOST_GROWTH) / 2) / (pace_s / len(widths))))
        return _Plan(widths, candidates, steps)

    def _widest(self, kind: Kind) -> float | None:
        """The widest stack that meets the budget, and that this machine can train in the time, found by halving."""
        low, high, slowest_s = -1, len(WIDTHS) - 1, math.inf
        if self._effort.steps is None:
            slowest_s = max(
                (FINAL_BY - FEATURES_BY) * self._clock.total_s / FEWEST_FINAL_STEPS,
                HARDLY_SLOWER * self._workshop.seconds_a_step(self._space.network(kind, WIDTHS[0])),
            )
        while low < high and self._clock.until(SIZES_BY + 2 * LATE) > 0:
            middle = (low + high + 1) // 2
            if self._affordable(
                self._space.network(kind, WIDTHS[middle]), f"size-{kind}-{middle}", slowest_s if middle else math.inf
            ):
                low = middle
            else:
                high = middle - 1
        return WIDTHS[max(low, 0)] if high >= 0 else None

    def _affordable(self, network: Network, name: str, slowest_s: float) -> bool:
        if slowest_s < math.inf and self._workshop.seconds_a_step(network) > slowest_s:
            return False
        candidate = self._tried(name, partial(self._workshop.measured, name, "sizing", network, 0))
        return not candidate.excess and not candidate.remark

    def _trained_if_worth_it(self, name: str, stage: Stage, network: Network, steps: int, most_s: float) -> Candidate:
        """It must be within the budget or, while no network is, at least as near to it as any before."""
        deadline_s = self._clock.now_s() + most_s
        rivals = (other for other in self._study.candidates() if other.steps and other.stage != "sketch")
        tolerated = min((rival.excess for rival in rivals), default=math.inf)
        if any(other.stage == "sizing" and not other.excess for other in self._study.candidates()):
            tolerated = 0
        candidate = self._workshop.measured(name, stage, network, tolerated)
        if candidate.remark or candidate.excess > tolerated:
            return replace(candidate, remark=candidate.remark or "over the budget")
        return self._workshop.trained(candidate, steps, deadline_s - self._clock.now_s())

    def _swarm(self, plan: _Plan) -> bool:
        kinds, wanted = list(plan.widths), self._effort.candidates
        particles = len(kinds) * max(2, round(plan.candidates / ROUNDS / len(kinds)))
        while self._clock.until(SWARM_BY) > 0:
            moves = [other for other in self._study.candidates() if other.stage == "swarm"]
            done = sum(bool(other.steps) for other in moves)
            if (wanted and done >= wanted) or len(moves) >= MOST_MOVES_A_CANDIDATE * plan.candidates:
                break
            turn = min(ROUNDS - 1, done * ROUNDS // plan.candidates)
            steps = round(plan.steps * (1 + (MOST_GROWTH - 1) * turn / (ROUNDS - 1)))
            move = self._study.ask(
                self._effort.sampler, kinds, self._space.origin, particles, self._workshop.recipe.seed
            )
            name = f"{move.kind}-{move.number}"
            network = self._space.network(move.kind, plan.widths[move.kind], move.position)
            most_s = self._clock.until(SWARM_BY + LATE / 2)
            if twin := next((other for other in moves if other.network == network and other.steps >= steps), None):
                candidate = self._tried(
                    name, partial(replace, twin, name=name, steps=0, remark=f"the same as {twin.name}")
                )
            else:
                candidate = self._tried(name, partial(self._trained_if_worth_it, name, "swarm", network, steps, most_s))
            self._study.tell(move, candidate.fitness)
        return True

    def _features(self, plan: _Plan, tag: str) -> Candidate:
        steps = plan.steps * MOST_GROWTH

        def variant(name: str, network: Network, left: int) -> Candidate:
            most_s = self._clock.until(FEATURES_BY + LATE) / left
            return self._tried(name, partial(self._trained_if_worth_it, name, "features", network, steps, most_s))

        def leaders() -> list[Candidate]:
            tried = [other for other in self._study.candidates() if other.stage in ("swarm", "sizing")]
            tried.sort(key=lambda other: (not other.remark or other.excess > 0, *self._standing(other)), reverse=True)
            smallest = self._space.network(kind := next(iter(plan.widths)), WIDTHS[0])
            return self._with_fallbacks(tried, BASES_TRIED) or [
                self._workshop.measured(f"{kind}-smallest", "sizing", smallest, math.inf)
            ]

        # The leader is measured and trained again, since it may owe its place to luck, and for a fair comparison.
        bases = self._study.once(f"leaders{tag}", list[Candidate], leaders)
        for base in bases:
            if (best := variant(f"{base.name}-again{tag}", base.network, 3)).steps:
                break
        else:
            base = bases[0] if bases[0].excess else min(bases, key=lambda base: base.network.macs)
            best = self._tried(name := f"{base.name}-anyway{tag}", partial(self._anyway, name, base.network, steps))
        stem = base.name
        for left, (feature, add) in zip((2, 1), _FEATURES.items(), strict=True):
            tried = variant(f"{stem}-{feature}{tag}", add(best.network), left)
            if tried.steps and self._standing(tried)[:2] > self._standing(best)[:2]:
                best, stem = tried, f"{stem}-{feature}"
        return best

    def _anyway(self, name: str, network: Network, steps: int) -> Candidate:
        candidate = self._workshop.measured(name, "features", network, math.inf)
        return self._workshop.trained(candidate, steps, self._clock.until(FEATURES_BY + LATE) / 3)

    def _final(self, candidate: Candidate, plan: _Plan, held_out_frames: int) -> Candidate:
        workshop = self._workshop
        steps = FINAL_TIMES_LONGER * plan.steps
        if not self._effort.steps:
            steps = max(steps, MOST_EPOCHS * math.ceil(len(workshop.training) / workshop.recipe.batch_size))
        held_out_frames = min(held_out_frames, frames_to_report([candidate], self._clock.total_s))
        runs_s = (STARTING_S + held_out_frames / (costs.get("fps") or math.inf) for costs in candidate.figures.values())
        reporting_s = (FINALISTS * REPEATS + 1) * sum(runs_s) + SITE_S
        most_s = self._clock.until(FINAL_BY)
        return workshop.trained(replace(candidate, steps=0, remark=""), steps, max(most_s - reporting_s, most_s / 3))

    def _standing(self, candidate: Candidate) -> tuple[float, float, float]:
        """Accuracy decides between equals, and then size. An untrained one within the budget beats all over it."""
        fitness = -2.0 if candidate.fitness is None else candidate.fitness
        return fitness, candidate.figure(self._workshop.goal.rules.accuracy) or 0, candidate.network.macs

    def _finalists(self) -> list[Candidate]:
        """The best training of each of a few networks, of those whose weights this machine has."""
        trained = [
            candidate
            for candidate in self._study.candidates()
            if candidate.steps and candidate.stage != "sketch" and (self._workshop.folder / candidate.name).is_dir()
        ]
        trained.sort(key=lambda candidate: candidate.figure(self._workshop.goal.rules.accuracy) or 0)
        by_network = {candidate.network: candidate for candidate in trained}
        return self._with_fallbacks(sorted(by_network.values(), key=self._standing, reverse=True), FINALISTS)

    def _with_fallbacks(self, best_first: list[Candidate], count: int) -> list[Candidate]:
        return (stepping_down(best_first) if self._workshop.goal.needs_targets else best_first)[:count]


def stepping_down(best_first: list[Candidate]) -> list[Candidate]:
    """The best, then ever smaller ones, then the rest. Where one met a bound by luck, so did those of its size."""
    steps = best_first[:1]
    for candidate in best_first:
        if not candidate.excess and candidate.network.macs <= STEP_DOWN * steps[-1].network.macs:
            steps.append(candidate)
    return steps + [candidate for candidate in best_first if candidate not in steps]


_FEATURES: dict[str, Callable[[Network], Network]] = {
    "bypass": with_bypass,
    "relu6": lambda network: replace(network, activation="relu6"),
}
