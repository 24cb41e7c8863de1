"""The accuracy panels of a navigation network."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.navigation import NavigatedSequence
from wattmark.core.scores import Score
from wattmark.reports.charts import Chart, Line, axis, thinned
from wattmark.reports.panels.parts import GALLERY_SIZE, Breakdown, Gallery, Panel, Picture, Pictures
from wattmark.scorers.navigation.control import LAUNCH_FILE, flown_commands

KINDS = ("steering", "collision")
SEQUENCES_OF_A_KIND = 2
ERROR_LEVELS = 51


def panels(score: Score, pictures: Pictures) -> Iterator[Panel]:
    sequences: list[NavigatedSequence] = score.explain() if score.explain else []
    for what in KINDS:
        errors = np.concatenate([_errors(sequence, what) for sequence in sequences])
        if len(errors := errors[np.isfinite(errors)]):
            yield Panel(f"{what.capitalize()} errors", _error_chart(errors))
    yield from _sequence_panels(score, sequences, pictures)


def _error_chart(errors: Floats) -> Chart:
    levels = np.linspace(0, 1, ERROR_LEVELS)
    line = Line("Frames", levels, (errors <= levels[:, None]).mean(axis=1))
    return Chart(axis("Distance from the truth", 0, 1), axis("Share of frames within it", 0, 1), [line])


def _sequence_panels(score: Score, sequences: list[NavigatedSequence], pictures: Pictures) -> Iterator[Panel]:
    cases = []
    for what in KINDS:
        labelled = [sequence for sequence in sequences if np.isfinite(_errors(sequence, what)).any()]
        labelled.sort(key=lambda sequence: -float(np.nanmean(_errors(sequence, what))))
        shown = labelled[:SEQUENCES_OF_A_KIND]
        note = f"One of the {len(shown)} worst of {len(labelled)} sequences." if len(shown) < len(labelled) else ""
        for sequence in shown:
            truth, answer = _series(sequence, what)
            chart = _chart(what.capitalize(), {"Predicted": answer, "Truth": truth})
            yield Panel(f"{what.capitalize()} against truth: {sequence.name}", chart, note)
            yield _commands(sequence)
        cases += _worst_frames(labelled, what, pictures)
    yield Panel("Sequences", Breakdown("Sequence", score.per_sequence), wide=True)
    if cases:
        yield Panel("Worst cases", Gallery(cases), "The largest errors of each kind.", wide=True)


def _series(sequence: NavigatedSequence, what: str) -> tuple[Floats, Floats]:
    if what == "steering":
        return sequence.true_steering, sequence.steering
    return sequence.true_collision, sequence.collision


def _errors(sequence: NavigatedSequence, what: str) -> Floats:
    truth, answer = _series(sequence, what)
    return np.abs(answer - truth)


def _chart(label: str, series: Mapping[str, Floats]) -> Chart:
    values = np.array(list(series.values()))
    known, frame = values[np.isfinite(values)], np.arange(1.0, values.shape[1] + 1)
    lines = [thinned(name, frame, value) for name, value in series.items()]
    return Chart(
        axis("Frame", 0, len(frame), whole=True), axis(label, known.min(initial=0), known.max(initial=0)), lines
    )


def _commands(sequence: NavigatedSequence) -> Panel:
    commands = flown_commands(sequence.steering, sequence.collision, LAUNCH_FILE)
    series = {"Speed, share of the top": commands.forward_speed / LAUNCH_FILE.top_speed}
    chart = _chart("Command", {**series, "Yaw": commands.yaw})
    return Panel(f"Flown commands: {sequence.name}", chart, "What DroNet's control law makes of the network's outputs.")


def _worst_frames(sequences: Sequence[NavigatedSequence], what: str, pictures: Pictures) -> list[Picture]:
    cases = [
        (error, sequence, frame)
        for sequence in sequences
        if sequence.files
        for frame, error in enumerate(_errors(sequence, what).tolist())
        if error > 0
    ]
    worst = []
    for _, sequence, frame in sorted(cases, key=lambda case: -case[0])[: GALLERY_SIZE // 2]:
        truth, answer = (values[frame] for values in _series(sequence, what))
        caption = f"{what.capitalize()}: truth {truth:z.2f}, predicted {answer:z.2f}."
        worst.append(pictures.picture(Path(sequence.files[frame]), f"{sequence.name}, frame {frame + 1}", caption))
    return worst
