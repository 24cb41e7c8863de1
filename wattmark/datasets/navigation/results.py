"""A navigator's answers: a CSV, the JSON of DroNet's evaluation script, the GAP8's raw output, or a record."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wattmark.core.columns import Flags, Floats
from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.navigation import Drive, Navigations, NavigationTruth, NavigatorAnswer
from wattmark.core.rules import ReadOptions
from wattmark.core.tasks import Answers
from wattmark.datasets.navigation.dronet import frame_key
from wattmark.files.folders import composed, file_names, in_frame_order
from wattmark.files.tables import Table, TableRow, read_table
from wattmark.files.text import read_json, read_text

FORMATS = ("csv", "json", "q5.11")
Q5_11_ONE = 2048
# Outputs and labels pass through float32 on their way into these files.
ROUNDING = 1e-6

_ALIASES = {
    **dict.fromkeys(("image", "image_name", "filename", "file_name"), "file"),
    **dict.fromkeys(("steer", "steering_angle"), "steering"),
    **dict.fromkeys(("coll", "collision_probability"), "collision"),
}
_JSON_KEYS = {"steering": ("pred_steerings", "real_steerings"), "collision": ("pred_probabilities", "real_labels")}
_JSON_FILES = "predicted_and_real_"
_LOG_MARK = "Result[steer][coll]:"
_LOG_VALUES = re.compile(r"\s*(-?[0-9]{1,9})\s+(-?[0-9]{1,9})(?![\w.])")


class NamedAnswer(NamedTuple):
    place: str
    """Where it was read, for messages."""
    sequence: str
    file: str
    steering: float | None
    collision: float | None


def join(truth: NavigationTruth, answers: Iterable[NamedAnswer], source: str) -> Navigations:
    """A frame without an answer stays NaN. An answer without a frame is ignored, with a warning."""
    by_sequence = defaultdict(list)
    for answer in answers:
        by_sequence[composed(answer.sequence).replace("\\", "/").rstrip("/").rpartition("/")[2].casefold()].append(
            answer
        )
    outputs = np.full((len(truth.steering), 2), np.nan)
    placed: dict[int, NamedAnswer] = {}
    foreign, names = [], {drive.name for drive in truth.drives}
    with Problems() as problems:
        for drive in truth.drives:
            own = by_sequence.pop(drive.name.casefold(), [])
            # A spreadsheet saves the sequence 07 as 7.
            if drive.name.isdecimal() and (short := drive.name.lstrip("0") or "0") not in names:
                own += by_sequence.pop(short, [])
            with problems.noting():
                rows = _rows_by_key(drive, own, source)
                for answer in own:
                    row = rows.get(frame_key(answer.file))
                    if row is None:
                        foreign.append(answer)
                    elif (first := placed.setdefault(row, answer)) is answer:
                        outputs[row] = answer.steering, answer.collision
                    else:
                        problems.add(f"{answer.place}: answers {answer.file} again, after {first.place}; keep one")
    foreign += [answer for others in by_sequence.values() for answer in others]
    examples = listed((f"{answer.sequence}/{answer.file}" for answer in foreign), 3)
    if not placed:
        raise InputError(
            f"{source}: answers no frame of the dataset's sequences ({listed(drive.name for drive in truth.drives)})"
            + (f", but {examples}; name the dataset that was run" if foreign else "")
        )
    warnings = [f"ignored {counted(len(foreign), 'answer')} for frames outside the dataset: {examples}"]
    return Navigations(outputs[:, 0], outputs[:, 1], tuple(warnings if foreign else ()))


def _rows_by_key(drive: Drive, answers: Sequence[NamedAnswer], source: str) -> dict[str, int]:
    keys = [frame_key(name) for name in drive.frame_names]
    if answers and not keys:
        # Labels without their images: the answers' own names give the order, but cannot show which frame is missing.
        keys = in_frame_order({frame_key(answer.file) for answer in answers})
        if len(keys) != drive.stop - drive.start:
            raise InputError(
                f"{source}: answers {counted(len(keys), 'frame')} of {drive.name}, which has "
                f"{counted(drive.stop - drive.start, 'label')}; without the images, the two counts must be equal, "
                "so answer every frame or add the images"
            )
    return {key: row for row, key in enumerate(keys, start=drive.start)}


def read_results(path: Path, truth: NavigationTruth, options: ReadOptions) -> Navigations:
    wanted = options.results_format and options.results_format.casefold()
    if wanted not in (None, *FORMATS):
        raise InputError(f"dronet has no results format named {wanted!r}; there are {', '.join(FORMATS)}")
    files = _result_files(path) if path.is_dir() else [path]
    if wanted == "json" or (wanted is None and files[0].suffix.lower() == ".json"):
        predictions = _read_upstream(files, truth)
    elif _LOG_MARK in (log := read_text(files[0], ascii_only=True)):
        predictions, wanted = _read_log(files[0], log, truth), "q5.11"
    else:
        predictions = _read_csv(files[0], truth)
    if wanted == "q5.11":
        return _from_q5_11(path, truth, predictions)

    raw = "raw GAP8 integers need --results-format q5.11"
    outside = f"is not a probability from 0 to 1; a logit needs a sigmoid, and {raw}"
    _require(path, truth, "collision", predictions.collision, lambda p: abs(p - 0.5) <= 0.5 + ROUNDING, outside)
    steering = predictions.steering[~np.isnan(predictions.steering)]
    if wanted is None and (steering == steering.round()).all():
        whole = f"is a whole number like all the others: {raw}; if these are the real values, give --results-format csv"
        _require(path, truth, "steering", predictions.steering, lambda value: abs(value) <= 1, whole)
    return predictions


def _result_files(folder: Path) -> list[Path]:
    """DroNet's script leaves its two files among others. Anything else must be alone in its folder."""
    names = file_names(folder, ".json", ".csv", ".tsv", ".txt", ".log")
    upstream = [name for name in names if name.casefold().startswith(_JSON_FILES)]
    if not upstream and len(names) != 1:
        raise InputError(
            f"{folder}: holds {counted(len(names), 'possible result file')} and no {_JSON_FILES}*.json; "
            "name one CSV, JSON file or log"
        )
    return [folder / name for name in upstream or names]


def _read_csv(path: Path, truth: NavigationTruth) -> Navigations:
    table = read_table(path, ("sequence", "file"), _ALIASES, optional=("steering", "collision"))
    if "steering" not in table.columns and "collision" not in table.columns:
        raise InputError(
            f"{path}: no column named steering or collision; the header is sequence,file,steering,collision"
        )
    answers = []
    with Problems() as problems:
        for row in table.rows:
            with problems.noting():
                names = row.cells.get("sequence", ""), row.cells.get("file", "")
                outputs = _output(table, row, "steering"), _output(table, row, "collision")
                answers.append(NamedAnswer(table.place(row), *names, *outputs))
    return join(truth, answers, str(path))


def _output(table: Table, row: TableRow, column: str) -> float | None:
    """Where pandas leaves a cell empty, numpy and the csv module write `nan`."""
    return None if row.cells.get(column, "").casefold() == "nan" else table.number(row, column)


def _read_upstream(paths: list[Path], truth: NavigationTruth) -> Navigations:
    """These name no frame, so the labels that they carry are what shows that they are in the dataset's order."""
    labels = {"steering": truth.steering, "collision": truth.collision}
    outputs = {output: np.full(len(truth.steering), np.nan) for output in labels}
    unread = dict(_JSON_KEYS)
    with Problems() as problems:
        for path in paths:
            columns = read_json(path, dict[str, list[float | None]])
            if not (held := [output for output, (predicted, _) in unread.items() if predicted in columns]):
                problems.add(f"{path}: has no pred_steerings or pred_probabilities, or repeats another file's")
            for output in held:
                predicted, real = unread.pop(output)
                rows = np.flatnonzero(~np.isnan(labels[output]))
                if output == "collision" and len(columns[predicted]) != len(rows):
                    # DroNet's script scores only the steering of a frame that has both labels.
                    rows = rows[np.isnan(truth.steering[rows])]
                due = labels[output][rows]
                if len(rows) or len(paths) == len(held) == 1:
                    with problems.noting():
                        _compare_labels(f"{path}: {real}", np.array(columns.get(real, due), dtype=np.float64), due)
                        _compare_counts(f"{path}: {predicted}", len(columns[predicted]), len(rows))
                        outputs[output][rows] = np.array(columns[predicted], dtype=np.float64)
    return Navigations(**outputs, warnings=())


def _compare_counts(place: str, values: int, frames: int) -> None:
    if values != frames:
        raise InputError(
            f"{place} has {counted(values, 'value')} for {counted(frames, 'frame')} of the dataset; they pair in "
            "order, so name the sequences that were run, or write a CSV that names each frame"
        )


def _compare_labels(place: str, stated: Floats, labels: Floats) -> None:
    _compare_counts(place, len(stated), len(labels))
    if len(differing := np.flatnonzero(~np.isclose(stated, labels, rtol=ROUNDING, atol=ROUNDING))):
        raise InputError(
            f"{place} differs from the dataset's labels in {counted(len(differing), 'frame')}, first at index "
            f"{differing[0]}; it was made from other labels, or in another order"
        )


def _read_log(path: Path, log: str, truth: NavigationTruth) -> Navigations:
    pairs = []
    with Problems() as problems:
        for number, line in enumerate(log.splitlines(), start=1):
            for rest in line.split(_LOG_MARK)[1:]:
                if values := _LOG_VALUES.match(rest):
                    pairs.append((int(values[1]), int(values[2])))
                else:
                    problems.add(f"{path}, line {number}: two whole numbers must follow {_LOG_MARK}")
    _compare_counts(f"{path}: the log", len(pairs), len(truth.steering))
    steering, collision = np.array(pairs, dtype=np.float64).T
    return Navigations(steering, collision)


def _from_q5_11(path: Path, truth: NavigationTruth, raw: Navigations) -> Navigations:
    """The chip gives the collision output before its sigmoid."""
    fault = "is not Q5.11, which is a whole number from -32768 to 32767"
    for output, values in (("steering", raw.steering), ("collision", raw.collision)):
        _require(path, truth, output, values, lambda q: q == np.clip(q.round(), -(2**15), 2**15 - 1), fault)
    return replace(raw, steering=raw.steering / Q5_11_ONE, collision=1 / (1 + np.exp(-raw.collision / Q5_11_ONE)))


def _require(
    path: Path, truth: NavigationTruth, output: str, values: Floats, valid: Callable[[Floats], Flags], fault: str
) -> None:
    wrong = np.flatnonzero(~valid(values) & ~np.isnan(values))
    if len(wrong):
        drive = next(drive for drive in truth.drives if wrong[0] < drive.stop)
        frame = (
            drive.frame_names[wrong[0] - drive.start] if drive.frame_names else f"frame {wrong[0] - drive.start + 1}"
        )
        others = f" (and {len(wrong) - 1:,} more)" if len(wrong) > 1 else ""
        raise InputError(f"{path}: {output} {values[wrong[0]]:g} for {frame} of {drive.name}{others} {fault}")


def from_answers(truth: NavigationTruth, repetitions: Sequence[Answers[NavigatorAnswer]]) -> Navigations:
    (answers,) = repetitions
    named = (
        NamedAnswer(f"the record's {frame}", frame.partition("/")[0], frame.partition("/")[2], *answer)
        for frame, answer in answers.values.items()
    )
    return join(truth, named, "the record")
