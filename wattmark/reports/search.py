"""What a search's site tells below its finalists: the bundles, every candidate, progress and the winner's layers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from wattmark.core.errors import counted
from wattmark.core.leaderboard import Leaderboard
from wattmark.core.metrics import Metric
from wattmark.models.candidates import Candidate
from wattmark.models.skynet import FAMILY, KINDS, Network
from wattmark.ranking.ranks import Requirement
from wattmark.reports.charts import Chart, Dot, Guide, Line, axis
from wattmark.reports.panels.parts import Panel, Section
from wattmark.reports.pareto import better_corner, front_chart
from wattmark.reports.tables import TIMES, Cell, Figure, Rich, TextTable

_STAGES = {"sizing": "Sizing", "swarm": "Second stage", "features": "Features", "final": "Long training"}


@dataclass(frozen=True)
class Story:
    board: Leaderboard
    candidates: Sequence[Candidate]
    chosen: str
    front: Sequence[str]
    """The kinds of bundle on the Pareto front."""
    costs: Sequence[Metric]
    budget: Sequence[Requirement]
    frames: tuple[int, int, int]
    """How many trained, chose, and gave the finalists' figures."""

    @property
    def kinds(self) -> dict[str, str | None]:
        """By target, the kind of its energy figures."""
        kinds = {row.entry.target: row.entry.meter.kind for row in self.board.rows if row.entry.meter}
        return {target: kinds.get(target) for target in self.candidates[0].figures}


def search_sections(story: Story) -> list[Section]:
    sketches = [candidate for candidate in story.candidates if candidate.stage == "sketch"]
    others = [candidate for candidate in story.candidates if candidate.stage != "sketch"]
    trained = [candidate for candidate in others if candidate.steps]
    training, validation, held_out = story.frames
    return [
        Section(
            "The bundles",
            [Panel("Each bundle's sketch", _bundles(story, sketches), wide=True), *_fronts(story, sketches)],
            "Each bundle was stacked into a small network with the same channels, measured, and trained briefly. The "
            "bundles on the Pareto front of accuracy and cost were kept, if a stack of them could meet the budget.",
        ),
        Section(
            "The candidates",
            [*_fronts(story, trained), *_progress(story, trained), Panel("All", _table(story, others), wide=True)],
            f"The search proposed {counted(len(others), 'network')}, and trained {len(trained):,} of them on "
            f"{counted(training, 'frame')}. Later ones were trained for longer. Accuracy here is on the "
            f"{counted(validation, 'validation frame')} used to choose among them, so it is too high for the best "
            f"ones. The finalists' figures above are from {counted(held_out, 'other frame')}.",
        ),
        Section("The layers", [Panel(f"{story.chosen} beside SkyNet", _layers(story), wide=True)]),
    ]


def _columns(story: Story) -> list[tuple[str, Metric, str]]:
    """A heading, a metric and a target for each. What no target decides is shown once."""
    kinds = story.kinds
    return [
        (
            metric.heading(kind) + (f" on {target}" if metric.depends_on_device and len(kinds) > 1 else ""),
            metric,
            target,
        )
        for metric in (story.board.accuracy, *story.costs)
        for target, kind in list(kinds.items())[: None if metric.depends_on_device else 1]
    ]


def _figures(story: Story, candidate: Candidate) -> Iterator[Cell]:
    return (Figure(metric, candidate.figure(metric.key, target)) for _, metric, target in _columns(story))


def _bundles(story: Story, sketches: Sequence[Candidate]) -> TextTable:
    rows: list[list[Cell]] = [
        [
            Rich(kind := sketch.network.kind, note=KINDS[kind]),
            *_figures(story, sketch),
            sketch.steps,
            "On the front" if kind in story.front else sketch.remark.capitalize() or "Beaten",
        ]
        for sketch in sketches
    ]
    return TextTable("", ["Bundle", *(heading for heading, _, _ in _columns(story)), "Steps", "Outcome"], rows)


def _fronts(story: Story, candidates: Sequence[Candidate]) -> Iterator[Panel]:
    accuracy = story.board.accuracy
    for heading, cost, target in _columns(story)[1:]:
        dots = [
            Dot(one.name, x, y, named=one.name == story.chosen, eligible=one.stage == "sketch" or not one.excess)
            for one in candidates
            if (x := one.figure(cost.key, target)) is not None and (y := one.figure(accuracy.key)) is not None
        ]
        if dots:
            dots.sort(key=lambda dot: -dot.y)
            chart = front_chart(cost, accuracy, dots, story.kinds[target], ineligible="Over the budget")
            low, high = chart.x.ends
            bounds = ((bound, bound.bound * cost.scale) for bound in story.budget if bound.metric == cost.key)
            guides = [Guide("x", at, str(bound)) for bound, at in bounds if low <= at <= high]
            yield Panel(
                f"{accuracy.label} against {heading}", replace(chart, guides=guides), better_corner(cost, accuracy)
            )


def _progress(story: Story, trained: Sequence[Candidate]) -> Iterator[Panel]:
    accuracy = story.board.accuracy
    timeline = sorted(trained, key=lambda candidate: candidate.finished_s)
    dots = [
        Dot(one.name, one.finished_s / 60, one.figure(accuracy.key) or 0, series=_STAGES[one.stage]) for one in timeline
    ]
    fitness = np.array([-np.inf if one.fitness is None else one.fitness for one in timeline])
    leaders = [dots[int(fitness[: count + 1].argmax())].y for count in range(len(dots))]
    line = Line("The fittest so far", np.repeat([dot.x for dot in dots], 2)[1:], np.repeat(leaders, 2)[:-1])
    x, y = axis("Minutes", 0, dots[-1].x), axis(accuracy.heading(), 0, max(dot.y for dot in dots))
    yield Panel("Progress", Chart(x, y, [line], dots=dots, legend=True))


def _table(story: Story, candidates: Sequence[Candidate]) -> TextTable:
    def outcome(candidate: Candidate) -> str:
        if candidate.name == story.chosen:
            return "Chosen"
        return candidate.remark.capitalize() or ("Over the budget" if candidate.excess else "Within the budget")

    rows: list[list[Cell]] = [
        [
            Rich(candidate.name, note=_STAGES[candidate.stage]),
            " ".join(f"{b.outputs}{' P' if b.pooled else ''}" for b in candidate.network.bundles),
            *_figures(story, candidate),
            candidate.steps,
            outcome(candidate),
        ]
        for candidate in candidates
    ]
    headings = ["Name", "Channels", *(heading for heading, _, _ in _columns(story)), "Steps", "Outcome"]
    return TextTable("", headings, rows, ["P marks a pooling. A measured figure must beat its bound by 10%."])


def _layers(story: Story) -> TextTable:
    networks = next(one.network for one in story.candidates if one.name == story.chosen), FAMILY["C"]
    macs = story.board.glossary["macs"]

    def bundles(network: Network) -> Iterator[list[Cell]]:
        for bundle in network.bundles:
            width, height = (side // bundle.stride for side in network.input_wh)
            marks = {"takes the bypass": bundle.bypass_block, "feeds the bypass": bundle.feeds_bypass}
            note = ", ".join(mark for mark, applies in (marks | {"pooled": bundle.pooled}).items() if applies)
            text = f"{bundle.inputs} to {bundle.outputs} channels at {width} {TIMES} {height}"
            yield [Rich(text, note=note), Figure(macs, network.macs_of(bundle))]

    gap: list[Cell] = [None, None]
    pairs = zip_longest(bundles(networks[0]), bundles(networks[1]), fillvalue=gap)
    rows: list[list[Cell]] = [[f"Bundle {number}", *ours, *theirs] for number, (ours, theirs) in enumerate(pairs, 1)]
    whole: list[Cell] = ["Whole, with the head"]
    for network in networks:
        activation = network.activation.replace("relu", "ReLU")
        whole += [Rich(f"{network.parameters:,} parameters", note=f"{KINDS[network.kind]}; {activation}")]
        whole += [Figure(macs, network.macs)]
    return TextTable("", ["", "This network", macs.heading(), "SkyNet C", f"SkyNet's {macs.heading()}"], [*rows, whole])
