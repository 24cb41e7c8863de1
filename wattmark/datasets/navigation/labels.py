"""One file of navigation labels: rows of numbers in the frames' order, or a table whose header names its columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError, Problems, listed
from wattmark.core.navigation import COLLISION, OUTPUTS, STEERING
from wattmark.files.number_rows import read_numbers
from wattmark.files.tables import SEPARATORS, Header, column_key, opening_rows, table_under
from wattmark.files.text import opening_text, read_text

# The usual headings, best first.
HEADINGS = {
    STEERING: ("angle", "steering_angle", "steering", "steer", "label_yaw_rate", "label_steering", "yaw_rate"),
    COLLISION: ("label_collision", "collision", "coll", "collision_label"),
    "file": ("image_name", "filename", "file_name", "file", "image", "image_path", "img", "path"),
    "split": ("partition", "split"),
}

NAME_THEM = "name the columns, as in --truth-format steering=COLUMN,collision=COLUMN,file=COLUMN"
_HEADING = re.compile(r"(?!(nan|inf)$)[^\W\d].*")


@dataclass(frozen=True)
class Labels:
    values: dict[str, Floats]
    """By output: one or both."""
    frames: list[str] = field(default_factory=list)
    splits: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(next(iter(self.values.values()), ()))


def named_columns(truth_format: str | None) -> dict[str, str]:
    """From `steering=yaw,collision=hit`."""
    pairs = [part.partition("=") for part in truth_format.split(",")] if truth_format else []
    if not all(role.strip() in HEADINGS and column_key(column) for role, _, column in pairs):
        raise InputError(f"dronet finds its labels by their layout; leave out --truth-format, or {NAME_THEM}")
    return {role.strip(): column_key(column) for role, _, column in pairs}


def _roles(headings: list[str], named: Mapping[str, str]) -> dict[str, str]:
    wanted = {role: (named[role],) if role in named else usual for role, usual in HEADINGS.items()}
    found = {role: next((name for name in names if name in headings), None) for role, names in wanted.items()}
    return {role: column for role, column in found.items() if column}


def _header(path: Path, text: str, named: Mapping[str, str]) -> Header | None:
    """The last line that names the most of our columns, if any names a label."""
    lines = [
        row._replace(cells=[column_key(cell) for cell in row.cells if (row.separator, cell) != (" ", "#")])
        for row in opening_rows(path, text, SEPARATORS + " ")
    ]
    # Words set apart by spaces are headings only if the rows below are set apart so too, and are as long.
    widths = {len(row.cells) for row in lines[-1:]}
    lines = [row for row in lines if row.separator != " " or len(row.cells) in widths]
    labelled = [row for row in lines if _roles(row.cells, named).keys() & set(OUTPUTS)]
    return max(reversed(labelled), key=lambda row: (len(_roles(row.cells, named)), row.separator != " "), default=None)


def is_flight_log(path: Path, named: Mapping[str, str]) -> bool:
    """A table with a column of labels. Results have one too, but they name each row's sequence."""
    header = _header(path, opening_text(path), named) if path.suffix.lower() in (".csv", ".tsv", ".txt") else None
    return header is not None and "sequence" not in header.cells


def read_labels(path: Path, named: Mapping[str, str], unheaded: str) -> Labels:
    """`unheaded` is the output that the file holds if no heading says."""
    text = read_text(path)
    header = _header(path, text, named)
    if header is None or len(header.cells) == 1:
        labels = _plain_rows(path, text, next(iter(_roles(header.cells, named))) if header else None, unheaded)
    else:
        labels = _table(path, text, header, named)
    for output, values in labels.values.items():
        if len(wrong := np.flatnonzero(~(np.isin(values, (0, 1)) if output == COLLISION else np.isfinite(values)))):
            due = "0 or 1" if output == COLLISION else "a finite number"
            raise InputError(f"{path}: label {wrong[0] + 1} is {values[wrong[0]]:g}, and must be {due}")
    return labels


def _plain_rows(path: Path, text: str, output: str | None, unheaded: str) -> Labels:
    """DroNet takes the first column whatever it holds, which is a time or a row's number in many a log."""
    first_line = [column_key(cell) for cell in re.split(f"[{SEPARATORS}]", text.lstrip().partition("\n")[0])]
    headings = first_line if all(map(_HEADING.fullmatch, filter(None, first_line))) else []
    if output is None and path.suffix.lower() == ".csv":
        raise InputError(
            f"{path}: has no column named steering or collision among {listed(first_line, 20)}; {NAME_THEM}"
        )
    if (output or unheaded) == COLLISION:
        return Labels({COLLISION: read_numbers(path, 1)[:, 0]})
    rows = read_numbers(path)
    if rows.shape[1] > 1 and (len(headings) > 1 or _starts_with_times(rows)):
        remedy = f"it has {listed(headings, 20)}; {NAME_THEM}" if headings else "add a header, such as time,steering"
        raise InputError(f"{path}: cannot tell which column holds the steering: {remedy}")
    return Labels({STEERING: rows[:, 0]})


def _starts_with_times(rows: Floats) -> bool:
    """The first column never falls, and passes a full turn, counts the rows, or rises evenly beside one that wavers."""
    if not np.isfinite(rows[:, 0]).all():
        return False
    if len(rows) < 3:
        return bool((np.diff(rows[:, 0]) > 0).all())  # Too few to tell, so the user is asked.
    steps = np.diff(np.nan_to_num(rows, posinf=0, neginf=0), axis=0)
    own, wavers = steps[:, 0], ((steps > 0).any(axis=0) & (steps < 0).any(axis=0)).any()
    is_even = (own == 1).all() or (wavers and np.allclose(own, own.mean(), rtol=0.25))
    return bool((own >= 0).all() and own.any() and (rows[-1, 0] > 2 * np.pi or is_even))


def _table(path: Path, text: str, header: Header, named: Mapping[str, str]) -> Labels:
    roles = _roles(header.cells, named)
    if missing := [column for role, column in named.items() if role not in roles]:
        raise InputError(f"{path}: has no column named {listed(missing)}, only {listed(header.cells, 20)}")
    if roles == {STEERING: header.cells[0]} and header.line == 1 and path.suffix.lower() == ".txt":
        return Labels({STEERING: read_numbers(path)[:, 0]})
    outputs = [output for output in OUTPUTS if output in roles]
    table = table_under(path, text, header, [roles[output] for output in outputs])
    outputs = [output for output in outputs if any(table.cells(roles[output]))]
    needed = [roles[role] for role in ("file", *outputs) if role in roles]
    values: dict[str, list[float | None]] = {output: [] for output in outputs}
    with Problems() as problems:
        for row in table.rows:
            with problems.noting():
                for output in outputs:
                    flag = {"true": 1.0, "false": 0.0}.get(row.cells.get(roles[output], "").lower())
                    values[output].append(table.number(row, roles[output]) if flag is None else flag)
                if not all(map(row.cells.get, needed)) or any(column[-1] is None for column in values.values()):
                    problems.add(f"{table.place(row)}: needs {' and '.join(needed)}")
    frames, splits = (table.cells(roles[role]) if role in roles else [] for role in ("file", "split"))
    return Labels({output: np.array(column, np.float64) for output, column in values.items()}, frames, splits)
