"""A log whose rows take turns between channels. Read as one meter's, their powers would be averaged and not added."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from wattmark.core.columns import Floats, Indices
from wattmark.core.errors import InputError, listed
from wattmark.core.runs import Trace
from wattmark.files.number_rows import NameIndex
from wattmark.records.energy import GAP_INTERVALS
from wattmark.records.log_formats import Rows
from wattmark.records.log_tables import ONE_METER
from wattmark.records.log_units import UNIX_TIMES_S, Columns

CHANNEL_COLUMNS = ("channel", "device", "gpu", "index", "name", "outlet", "port", "rail", "sensor")
MOST_CHANNELS = 256
FEWEST_ROUNDS = 10
SMOOTHER = 0.6
"""Taken by turns, the power must step by less than this share of its steps from row to row."""

_MEASURED = re.compile(
    r"(^|_)(volt|curr|amp|temp|util|usage|percent|load|clock|freq|mem|fan|energy|power)|(^|_)(m?[vaw]|c|mhz|pct|fps)$"
)
_WITH_UNIT = re.compile(r"[0-9]+ ?(%|[GM]Hz|[GM]i?B)")
_DECIMAL = re.compile(r"-?[0-9]*[.,][0-9]*[1-9]0*")
_NUMBER = re.compile(r"-?[0-9]*[.,]?[0-9]+")
_PART_OF_A_SECOND = re.compile(r":[0-9]{2}[.,][0-9]")


def channel_column_of(path: Path, rows: Rows, time_s: Floats, power_w: Floats, given: Columns) -> str | None:
    """The column that is known to name each row's channel, if there are several. An error where that is only likely.

    Channels may lie inside one another, as a rail does in its board, so only the user can say which to add.
    """
    named, option = rows.channel_column, f"{given.prefix}channel-column"
    channels = NameIndex[str]()
    label = channels(rows.labels[named]) if named else np.zeros(len(time_s), np.intp)
    if (count := len(channels.names)) > MOST_CHANNELS:
        raise InputError(f"{path}: {named} names {count:,} channels, past the limit of {MOST_CHANNELS}")
    if rows.format in ("csv", "nvidia-smi") and (named or not given.channel):
        # Two machines may each have a GPU 0.
        own = np.flatnonzero(label == 0)
        if doubt := _sign_of_channels(rows, own, time_s[own], power_w[own], given):
            otherwise = "" if named else f"; if the rows are all one meter's, give {option} {ONE_METER}"
            raise InputError(f"{path}: {doubt}{otherwise}")
    return named if count > 1 else None


def _sign_of_channels(rows: Rows, own: Indices, time_s: Floats, power_w: Floats, given: Columns) -> str | None:
    """Why the rows at `own` seem to be more than one meter's, with the remedy."""
    is_nvidia, (turn, at_once) = rows.format == "nvidia-smi", _rows_a_moment(time_s)
    for column, all_cells in rows.labels.items():
        cells = all_cells if len(own) == len(all_cells) else [all_cells[row] for row in own.tolist()]
        if _tells_channels(column, cells, time_s, power_w, in_bursts=turn > 1, timed=rows.times is not None):
            kind = f"value in column {column}" if column.isdecimal() else column
            both = "+".join(filter(None, (rows.channel_column, column)))
            query = ", or add timestamp and index to --query-gpu" if is_nvidia else ""
            return (
                f"has rows for more than one {kind} ({listed(dict.fromkeys(cells))}); give {given.prefix}channel-column"
                f" {both} to add them up, with {given.prefix}total A+B for only some{query}"
            )
    place = np.arange(len(power_w))
    if is_nvidia and rows.times is None:
        turn = next((gpus for gpus in range(2, 17) if _swings_by(power_w, place % gpus)), 1)
    if turn == 1:
        return None
    # Only a clock's stamps are commonly cut to whole seconds.
    is_clock = not _PART_OF_A_SECOND.search(rows.stamps[0]) if rows.stamps else time_s[0] >= UNIX_TIMES_S[0]
    is_cut = is_clock and not (time_s % 1).any()
    if is_nvidia or (at_once and not is_cut) or _is_smoother(power_w, place % turn):
        source = (
            "GPUs; add index to nvidia-smi's --query-gpu" if is_nvidia else "channels; add a column that names them"
        )
        return f"the rows come {turn} at a time, so they seem to be from several {source}"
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
        size, times = Counter(sizes.tolist()).most_common(1)[0] if sizes.max() > 1 else (1, 0)
        if size > 1 and times >= 0.7 * len(sizes) and (times >= 3 or not short_s):
            return size, not short_s
    return 1, False


def _tells_channels(
    column: str, cells: Sequence[str], time_s: Floats, power_w: Floats, *, in_bursts: bool, timed: bool
) -> bool:
    """By what the column does, whatever its name."""
    if len(set(cells[: 10 * MOST_CHANNELS])) >= MOST_CHANNELS:
        return False
    index = NameIndex[str]()
    label, names = index(cells), index.names
    if not 1 < len(names) < min(len(cells), MOST_CHANNELS):
        return False
    if column in CHANNEL_COLUMNS:
        return True
    are_whole = all(name.isdecimal() for name in names if name)
    is_measured = any(map(_DECIMAL.fullmatch, names)) or (are_whole and _MEASURED.search(column)) or column == "pstate"
    are_numbered = any(set(names) == set(map(str, range(first, first + len(names)))) for first in (0, 1))
    if 2 * len(names) > len(cells):
        return False
    changes = np.diff(label) != 0
    in_turn = changes[len(names) - 1 :] & (label[len(names) :] == label[: -len(names)])
    goes_round = bool(changes.all() and in_turn.all())
    if any(map(_WITH_UNIT.fullmatch, names)):
        return goes_round
    if is_measured:
        # A rail may be known by its voltage, and a load by its number.
        volts = [float(name.replace(",", ".")) for name in names if _NUMBER.fullmatch(name)]
        are_apart = any(map(_DECIMAL.fullmatch, names)) and max(volts) > 1.2 * min(volts) > 0
        return goes_round and (are_numbered or are_apart or _swings_by(power_w, label))
    if not timed and changes.sum() == len(names) - 1 and np.ptp(np.bincount(label)) <= 1:
        return True  # Blocks of one length: each channel's whole recording, one after the other.
    if goes_round or (changes.mean() > 0.5 and _keep_pace(label)):
        # Whole numbers may be a coarse sensor's that flickers, unless they are numbered as channels are.
        return in_bursts or not are_whole or min(names) in ("0", "1") or _is_smoother(power_w, label)
    if (overlaps := np.diff(time_s) <= 0).any():
        order = np.argsort(label, kind="stable")
        each_advances = (np.diff(time_s[order]) > 0)[np.diff(label[order]) == 0].all()
        if each_advances and (overlaps.sum() > 2 or (np.diff(time_s) < 0).any()):
            return True
    # One meter's rows come at an even pace, whatever else they note: a phase, or a count that the power follows.
    steps_s = np.diff(time_s)
    if np.isclose(steps_s, np.median(steps_s), rtol=0.5).mean() > 0.95 and in_turn.mean() < 0.5:
        return False
    return bool(changes.mean() > 0.15 and changes.sum() > 3 * len(names)) and _is_smoother(power_w, label)


def _keep_pace(label: Indices) -> bool:
    """Whether each label's rows are spread more evenly than by chance, even if one is lost or two change places."""
    rows_of = np.split(np.argsort(label, kind="stable"), np.cumsum(np.bincount(label))[:-1])
    lead = max(np.abs((rows + 0.5) / len(label) * len(rows) - np.arange(len(rows)) - 0.5).max() for rows in rows_of)
    return min(map(len, rows_of)) >= FEWEST_ROUNDS and bool(lead < max(0.8, 0.1 * np.sqrt(len(label))))


def _is_smoother(power_w: Floats, label: Indices) -> bool:
    """Whether the power steps much less from one row of a label to its next than from row to row."""
    order = np.argsort(label, kind="stable")
    within_w = np.nan_to_num(np.abs(np.diff(power_w[order])))[np.diff(label[order]) == 0]
    across_w = np.nan_to_num(np.abs(np.diff(power_w)))
    return bool(within_w.sum() / max(len(within_w), 1) < SMOOTHER * across_w.mean())


def _swings_by(power_w: Floats, label: Indices) -> bool:
    """The same, for three rounds or more and by more than a sensor's flicker."""
    known_w = np.nan_to_num(power_w)
    is_wide = len(label) >= 3 * (label.max() + 1) and np.abs(np.diff(known_w)).mean() > 0.2 * known_w.mean()
    return bool(is_wide) and _is_smoother(power_w, label)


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
