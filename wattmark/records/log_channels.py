"""A log whose rows take turns between channels. Read as one meter's, their powers would be averaged and not added."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.errors import InputError, counted, listed
from wattmark.core.runs import Trace
from wattmark.records.energy import GAP_INTERVALS
from wattmark.records.log_formats import Rows
from wattmark.records.log_tables import ONE_METER, Columns

CHANNEL_COLUMNS = ("channel", "device", "gpu", "index", "name", "outlet", "port", "rail", "sensor")
MOST_CHANNELS = 256
SMOOTHER = 0.6
"""Taken by turns, the power must step by less than this share of its steps from row to row."""

_MEASURED = re.compile(r"(^|_)(volt|curr|temp|util|load|clock|freq|mem|fan|energy)|_(m?[vaw]|c|mhz)$")
_DECIMAL = re.compile(r"-?[0-9]*[.,][0-9]*[1-9]0*")
_PART_OF_A_SECOND = re.compile(r":[0-9]{2}[.,][0-9]")


def channel_column_of(path: Path, rows: Rows, time_s: Floats, power_w: Floats, given: Columns) -> str | None:
    """The column that is known to name each row's channel, if there are several. An error where that is only likely.

    Channels may lie inside one another, as a rail does in its board, so only the user can say which to add.
    """
    if column := rows.channel_column:
        if (channels := len(set(rows.labels[column]))) > MOST_CHANNELS:
            raise InputError(f"{path}: {column} names {channels:,} channels, past the limit of {MOST_CHANNELS}")
        if channels > 1:
            return column
    if given.channel or rows.format not in ("csv", "nvidia-smi"):
        return None
    option, is_nvidia = f"{given.prefix}channel-column", rows.format == "nvidia-smi"
    otherwise = f"if the rows are all one meter's, give {option} {ONE_METER}"
    turn, at_once = _rows_a_moment(time_s)
    for column, cells in rows.labels.items():
        if _tells_channels(column, cells, time_s, power_w, in_bursts=turn > 1):
            kind = f"value in column {column}" if column.isdecimal() else column
            query = ", or add timestamp and index to --query-gpu" if is_nvidia else ""
            raise InputError(
                f"{path}: has rows for more than one {kind} ({listed(dict.fromkeys(cells))}); give {option} {column} "
                f"to add them up, with {given.prefix}total A+B for only some{query}; {otherwise}"
            )
    if turn == 1:
        return None
    fine_clock = (time_s % 1).any() or _PART_OF_A_SECOND.search(str(rows.times[0]))
    if is_nvidia or (at_once and fine_clock) or _is_smoother(power_w, np.arange(len(power_w)) % turn):
        source = (
            "GPUs; add index to nvidia-smi's --query-gpu" if is_nvidia else "channels; add a column that names them"
        )
        raise InputError(
            f"{path}: {counted(turn, 'row')} share each moment, so they seem to be from several {source}; {otherwise}"
        )
    if at_once:
        rows.warnings.append(f"{turn} rows share each second; they are taken as one meter's readings, and not added")
    return None


def _rows_a_moment(time_s: Floats) -> tuple[int, bool]:
    """How many rows come in each burst, where they regularly do, and whether they bear the very same time."""
    steps_s = np.diff(time_s)
    ordered_s = np.sort(np.abs(steps_s))
    # The long step is a common one, or one of those that make up most of the time.
    usual = [len(ordered_s) * 9 // 10, np.searchsorted(np.cumsum(ordered_s), ordered_s.sum() / 2)]
    for short_s in (0, *ordered_s[usual] / 4) if len(steps_s) else ():
        sizes = np.diff(np.flatnonzero(np.concatenate([[True], np.abs(steps_s) > short_s, [True]])))
        size, times = Counter(sizes.tolist()).most_common(1)[0]
        if size > 1 and times >= 0.7 * len(sizes) and (times >= 3 or not short_s):
            return size, not short_s
    return 1, False


def _tells_channels(column: str, cells: Sequence[str], time_s: Floats, power_w: Floats, *, in_bursts: bool) -> bool:
    """By what the column does, whatever its name."""
    names = list(dict.fromkeys(cells))
    if not 1 < len(names) < min(len(cells), MOST_CHANNELS):
        return False
    if column in CHANNEL_COLUMNS:
        return True
    are_whole = all(name.isdecimal() for name in names if name)
    is_measured = any(map(_DECIMAL.fullmatch, names)) or (are_whole and _MEASURED.search(column)) or column == "pstate"
    if is_measured or 2 * len(names) > len(cells):
        return False
    label = np.unique(cells, return_inverse=True)[1]
    changes = np.diff(label) != 0
    if changes.all() and (label[len(names) :] == label[: -len(names)]).all():
        # Whole numbers may be a coarse sensor's that flickers, unless they are numbered as channels are.
        return in_bursts or not are_whole or min(names) in ("0", "1") or _is_smoother(power_w, label)
    if (overlaps := np.diff(time_s) <= 0).any():
        order = np.argsort(label, kind="stable")
        each_advances = (np.diff(time_s[order]) > 0)[np.diff(label[order]) == 0].all()
        if each_advances and (overlaps.sum() > 2 or (np.diff(time_s) < 0).any()):
            return True
    return bool(changes.mean() > 0.15 and changes.sum() > 3 * len(names)) and _is_smoother(power_w, label)


def _is_smoother(power_w: Floats, label: Indices) -> bool:
    """Whether the power steps much less from one row of a label to its next than from row to row."""
    order = np.argsort(label, kind="stable")
    within_w = np.nan_to_num(np.abs(np.diff(power_w[order])))[np.diff(label[order]) == 0]
    across_w = np.nan_to_num(np.abs(np.diff(power_w)))
    return bool(within_w.sum() / max(len(within_w), 1) < SMOOTHER * across_w.mean())


def one_rail_a_channel(channels: Mapping[str, Trace]) -> Trace:
    """At the times of the channel with the most readings. Another is NaN wherever it fell silent."""
    time_s = max((trace.time_s for trace in channels.values()), key=len)
    rails = {}
    for name, trace in channels.items():
        own_s = trace.time_s
        pace_s = np.median(np.diff(own_s)) if len(own_s) > 1 else 0.0
        after = np.searchsorted(own_s, time_s).clip(0, len(own_s) - 1)
        nearest_s = np.minimum(np.abs(own_s[after] - time_s), np.abs(own_s[(after - 1).clip(0)] - time_s))
        silent = nearest_s > max(GAP_INTERVALS / 2 * pace_s, 0.1)
        for rail, values in trace.rails.items():
            rails[f"{name} {rail}"] = np.where(silent, np.nan, np.interp(time_s, own_s, values))
    return Trace(time_s, rails)
