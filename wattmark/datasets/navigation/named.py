"""Answers that name their frames, from a CSV or a record, put into the truth's rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from wattmark.core.errors import InputError, Problems, counted, listed
from wattmark.core.navigation import Drive, Navigations, NavigationTruth
from wattmark.datasets.navigation.labels import frame_key, frame_order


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
        by_sequence[answer.sequence.replace("\\", "/").rstrip("/").rpartition("/")[2].casefold()].append(answer)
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
        keys = sorted({frame_key(answer.file) for answer in answers}, key=frame_order)
        if len(keys) != drive.stop - drive.start:
            raise InputError(
                f"{source}: answers {counted(len(keys), 'frame')} of {drive.name}, which has "
                f"{counted(drive.stop - drive.start, 'label')}; without its images they pair only in equal numbers"
            )
    return {key: row for row, key in enumerate(keys, start=drive.start)}
