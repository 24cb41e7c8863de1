"""The accuracy panels of a navigation network."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from wattmark.core.columns import Flags, Floats
from wattmark.core.errors import counted
from wattmark.core.navigation import NavigatedSequence
from wattmark.core.scores import Score
from wattmark.reports.charts import Chart, Guide, Line, axis, thinned
from wattmark.reports.panels.differences import counts_panel, largest_differences
from wattmark.reports.panels.parts import Breakdown, Facts, Panel
from wattmark.reports.panels.pictures import GALLERY_SIZE, Gallery, Picture, Pictures
from wattmark.scorers.navigation.control import LAUNCH_FILE, flown_commands
from wattmark.scorers.navigation.dronet import COLLISION_FROM

KINDS = {"steering": "Steering (+ left, - right)", "collision": "Collision probability"}
SEQUENCES_OF_A_KIND = 2
ERROR_LEVELS = 51
TURN_FROM = 0.1
NO_FLIGHT = "This is no flight: the frames were recorded, so no answer changed what the network saw next."
_STEERING = "Steering is in the labels' own unit, in which 1 is a full turn command to the left and -1 to the right."
_ALARM = f"A probability of {COLLISION_FROM} or more is an alarm."


def panels(score: Score, pictures: Pictures) -> Iterator[Panel]:
    if not (sequences := _sequences(score)):
        return
    yield Panel(
        "What it would have done", Facts(list(_deeds(sequences)), [NO_FLIGHT]), f"{_ALARM} {_STEERING}", wide=True
    )
    for what in KINDS:
        errors = np.concatenate([_errors(sequence, what) for sequence in sequences])
        if len(errors := errors[np.isfinite(errors)]):
            yield Panel(f"{what.capitalize()} errors", _error_chart(errors, what), "Higher is better.")
    yield from _sequence_panels(score, sequences, pictures)


def _sequences(score: Score) -> list[NavigatedSequence]:
    return score.explain() if score.explain else []


def _deeds(sequences: Sequence[NavigatedSequence]) -> Iterator[tuple[str, str]]:
    def of_frames(flags: Flags, among: Flags) -> str:
        return f"{(flags & among).sum():,} of the {counted(int(among.sum()), 'frame')}"

    truth, answer = np.hstack([_series(sequence, "collision") for sequence in sequences])
    danger, clear, alarm = truth == 1, truth == 0, answer >= COLLISION_FROM
    if danger.any():
        yield "Missed collisions", f"{of_frames(~alarm, danger)} with a collision ahead."
        ahead = [one.collision[one.true_collision == 1] for one in sequences if (one.true_collision == 1).any()]
        silent = sum(not (answers >= COLLISION_FROM).any() for answers in ahead)
        yield "Never warned", f"{silent:,} of the {counted(len(ahead), 'sequence')} with a collision."
    if clear.any():
        yield "False alarms", f"{of_frames(alarm, clear)} with a clear way."
    truth, answer = np.hstack([_series(sequence, "steering") for sequence in sequences])
    if (turning := abs(truth) >= TURN_FROM).any():
        wrong = of_frames(truth * answer < 0, turning)
        yield "Steered the wrong way", f"{wrong} with a turn of {TURN_FROM} or more."


def _error_chart(errors: Floats, what: str) -> Chart:
    levels = np.linspace(0, 1, ERROR_LEVELS)
    line = Line("Frames", levels, (errors <= levels[:, None]).mean(axis=1))
    return Chart(axis(f"Distance from the true {what} label", 0, 1), axis("Share of frames within it", 0, 1), [line])


def _sequence_panels(score: Score, sequences: list[NavigatedSequence], pictures: Pictures) -> Iterator[Panel]:
    cases = []
    for what, label in KINDS.items():
        labelled = [sequence for sequence in sequences if np.isfinite(_errors(sequence, what)).any()]
        labelled.sort(key=lambda sequence: -float(np.nanmean(_errors(sequence, what))))
        shown = labelled[:SEQUENCES_OF_A_KIND]
        note = f" One of the {len(shown)} worst of {len(labelled)} sequences." if len(shown) < len(labelled) else ""
        guides = [Guide("y", COLLISION_FROM, f"Alarm from {COLLISION_FROM}")] if what == "collision" else []
        for sequence in shown:
            truth, answer = _series(sequence, what)
            chart = _chart(label, {"Predicted": answer, "Truth": truth}, guides)
            yield Panel(
                f"{what.capitalize()} against truth: {sequence.name}", chart, (_ALARM if guides else _STEERING) + note
            )
            yield _commands(sequence)
        cases += _worst_frames(labelled, what, pictures)
    yield Panel("Sequences", Breakdown("Sequence", score.per_sequence), wide=True)
    if cases:
        frames = counted(sum(len(sequence.steering) for sequence in sequences), "frame")
        yield Panel(
            "Worst cases", Gallery(cases), f"{len(cases)} of {frames}: the largest errors of each kind.", wide=True
        )


def _series(sequence: NavigatedSequence, what: str) -> tuple[Floats, Floats]:
    if what == "steering":
        return sequence.true_steering, sequence.steering
    return sequence.true_collision, sequence.collision


def _errors(sequence: NavigatedSequence, what: str) -> Floats:
    truth, answer = _series(sequence, what)
    return np.abs(answer - truth)


def _chart(label: str, series: Mapping[str, Floats], guides: Sequence[Guide] = ()) -> Chart:
    values = np.array(list(series.values()))
    known, frame = values[np.isfinite(values)], np.arange(1.0, values.shape[1] + 1)
    lines = [thinned(name, frame, value) for name, value in series.items()]
    y = axis(label, known.min(initial=0), known.max(initial=1 if guides else 0))
    return Chart(axis("Frame", 0, len(frame), whole=True), y, lines, guides=guides)


def _commands(sequence: NavigatedSequence) -> Panel:
    commands = flown_commands(sequence.steering, sequence.collision, LAUNCH_FILE)
    series = {"Forward speed": commands.forward_speed / LAUNCH_FILE.top_speed, "Turn (+ left, - right)": commands.yaw}
    note = f"What DroNet's control law makes of the network's outputs. {NO_FLIGHT}"
    return Panel(f"Commands it would have sent: {sequence.name}", _chart("Share of the full command", series), note)


def _words(what: str, value: float) -> str:
    if what == "collision":
        return f"{value:.2f}"
    return f"{abs(value):.2f} {'left' if value > 0 else 'right'}" if round(value, 2) else "straight"


def _picture(pictures: Pictures, sequence: NavigatedSequence, frame: int, what: str, more: str = "") -> Picture:
    truth, answer = (_words(what, values[frame]) for values in _series(sequence, what))
    caption = f"{what.capitalize()}: truth {truth}, predicted {answer}{more}."
    return pictures.picture(Path(sequence.files[frame]), f"{sequence.name}, frame {frame + 1}", caption)


def _worst_frames(sequences: Sequence[NavigatedSequence], what: str, pictures: Pictures) -> list[Picture]:
    cases = [
        (error, sequence, frame)
        for sequence in sequences
        if sequence.files
        for frame, error in enumerate(_errors(sequence, what).tolist())
        if error > 0
    ]
    worst = sorted(cases, key=lambda case: -case[0])[: GALLERY_SIZE // 2]
    return [_picture(pictures, sequence, frame, what) for _, sequence, frame in worst]


def against(score: Score, other: Score, names: tuple[str, str], pictures: Pictures) -> Iterator[Panel]:
    if not (pairs := list(zip(_sequences(score), _sequences(other), strict=False))):
        return
    steering, collision = (np.concatenate([_errors(b, what) - _errors(a, what) for a, b in pairs]) for what in KINDS)
    gain = np.where(np.isnan(steering), collision, steering)
    video = np.repeat(np.arange(len(pairs)), [len(ours.steering) for ours, _ in pairs])

    def picture(index: int) -> Picture:
        (ours, rival), frame = pairs[video[index]], index - int(np.searchsorted(video, video[index]))
        what = "collision" if np.isnan(steering[index]) else "steering"
        return _picture(
            pictures, ours, frame, what, f"; {names[1]} gave {_words(what, _series(rival, what)[1][frame])}"
        )

    yield counts_panel(gain, names, "frame", "distance from its steering label, or else its collision label")
    if all(ours.files for ours, _ in pairs):
        yield from largest_differences(gain, names, picture, video)
