"""The one layout of every chart, for a page and for its files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wattmark.core.columns import Box, Floats
from wattmark.core.metrics import format_number
from wattmark.reports.canvas import Drawing, save, shortened, text_width, wrapped
from wattmark.reports.charts import Axis, Chart, Dot, Guide, box_sizes_chart
from wattmark.reports.labels import LabelPlacer
from wattmark.reports.panels.parts import Bars, Matrix
from wattmark.reports.theme import DASHES, series_colour

WIDE, NARROW = 540, 336
LINE_PX = 18
TITLE_PX = 14
NAME_PX = 170
MOST_NAMED = 30
_EDGE = 8
_KEY_PX = 30
_CELL_PX = 38
_TURN = np.linspace(0, 2 * np.pi, 10, endpoint=False)
_ROUND = 4 * np.c_[np.cos(_TURN), np.sin(_TURN)]
_DIAMOND = 5.5 * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
_CROSS = 3.5 * np.array([(-1, -1), (1, 1), (0, 0), (-1, 1), (1, -1), (0, 0)])

Drawable = Chart | Bars | Matrix


def save_chart(body: Drawable, *paths: Path, title: str = "", subtitle: str = "") -> None:
    """SVG, PNG or PDF, by each path's suffix."""
    save(draw(body, WIDE, title, subtitle), title, paths)


def save_box_sizes_plot(path: Path, area_shares: Floats, *, title: str = "") -> None:
    save_chart(box_sizes_chart(area_shares), path, title=title)


def draw(body: Drawable, width: float, title: str = "", subtitle: str = "") -> Drawing:
    if isinstance(body, Matrix):
        width = max(width, NAME_PX + 4 * _EDGE + _CELL_PX * len(body.names))
    drawing = Drawing(width, _EDGE)
    # Bold letters are wider.
    for line in wrapped(title, 0.85 * width, TITLE_PX):
        _line_of_text(drawing, _EDGE, line, size=TITLE_PX, bold=True)
    for line in wrapped(subtitle, width - 2 * _EDGE):
        _line_of_text(drawing, _EDGE, line, colour="muted")
    drawing.height += _EDGE * bool(title or subtitle)
    if isinstance(body, Chart):
        _chart(drawing, body)
    elif isinstance(body, Bars):
        _bars(drawing, body)
    else:
        _matrix(drawing, body)
    drawing.height += _EDGE
    return drawing


def _line_of_text(drawing: Drawing, x: float, text: str, **style: Any) -> None:
    drawing.text(x, drawing.height + LINE_PX / 2, text, **style)
    drawing.height += LINE_PX


@dataclass(frozen=True)
class _Frame:
    chart: Chart
    left: float
    top: float
    right: float
    bottom: float

    def across(self, x: ArrayLike) -> Floats:
        return self.left + self.chart.x.share(x) * (self.right - self.left)

    def down(self, y: ArrayLike) -> Floats:
        return self.bottom - self.chart.y.share(y) * (self.bottom - self.top)

    def at(self, x: ArrayLike, y: ArrayLike) -> Floats:
        points = np.c_[self.across(x), self.down(y)]
        return np.where(np.isnan(points).any(axis=1, keepdims=True), np.nan, points)

    def along(self, guide: Guide) -> Floats:
        at = [guide.at] * 2
        return self.at(at, self.chart.y.ends) if guide.axis == "x" else self.at(self.chart.x.ends, at)


def _chart(drawing: Drawing, chart: Chart) -> None:
    height = (0.54 if chart.dots else 0.38) * max(drawing.width, 460)
    upright = wrapped(chart.y.label, height + 2 * LINE_PX)
    left = LINE_PX * len(upright) + 14 + max(map(text_width, chart.y.texts), default=0)
    right = drawing.width - max(_EDGE, text_width(chart.x.texts[-1]) / 2 + 2)
    frame = _Frame(chart, left, drawing.height + 4, right, drawing.height + 4 + height)
    for start, end in chart.bands:
        first, last = frame.across([start, end])
        drawing.box(first, frame.top, max(last, first + 1), frame.bottom, "band")
    for tick, text in zip(chart.y.ticks, chart.y.texts, strict=True):
        drawing.path([(left, y := float(frame.down(tick))), (right, y)], "rule")
        drawing.text(left - 7, y, text, anchor="end", colour="muted")
    for place, line in enumerate(upright):
        drawing.text(4 + LINE_PX * (place + 0.4), frame.top + height / 2, line, anchor="middle", upright=True)
    drawing.height = frame.bottom
    _x_axis(drawing, chart.x, left, right, frame.top)
    for guide in chart.guides:
        drawing.path(frame.along(guide), **_GUIDE)
    for place, series in enumerate(chart.lines):
        points, style = frame.at(series.x, series.y), _line_style(chart, place)
        colour = style["stroke"]
        known = points[~np.isnan(points[:, 0])]
        if series.filled and len(known):
            floor = [(known[-1, 0], frame.bottom), (known[0, 0], frame.bottom)]
            drawing.path(np.r_[known, floor], fill=colour, opacity=0.16)
        drawing.path(points, **style)
        for point in known if series.marked else ():
            drawing.path(point + 0.8 * _ROUND, fill=colour)
    _dots(drawing, frame)
    _legend(drawing, chart)


_GUIDE: dict[str, Any] = {"stroke": "ink", "dashes": (3, 3)}


def _line_style(chart: Chart, place: int) -> dict[str, Any]:
    place = place if (own := chart.lines[place].style) is None else own
    return {"stroke": series_colour(place), "width": 1.7, "dashes": DASHES[place % len(DASHES)]}


def _x_axis(drawing: Drawing, x: Axis, left: float, right: float, top: float) -> None:
    """Along the bottom of what has been drawn, with its grid up to `top`."""
    bottom, places = drawing.height, (left + x.share(x.ticks) * (right - left)).tolist()
    crowded = len(places) > 1 and min(np.diff(places)) < max(map(text_width, x.texts)) + 4
    for number, (place, text) in enumerate(zip(places, x.texts, strict=True)):
        drawing.path([(place, top), (place, bottom)], "rule")
        if not (crowded and number % 2):
            drawing.text(place, bottom + 13, text, anchor="middle", colour="muted")
    drawing.path([(left, top), (left, bottom), (right, bottom)], "axis")
    drawing.height += LINE_PX + 6
    for line in wrapped(x.label, right - left):
        _line_of_text(drawing, (left + right) / 2, line, anchor="middle")


def _marker(chart: Chart, dot: Dot, series: Sequence[str]) -> tuple[Floats, dict[str, Any]]:
    """`series` are those that have a colour of their own, the lines' first."""
    if not dot.eligible:
        return _CROSS, {"stroke": "bad", "width": 1.5}
    place = series.index(dot.series)
    if place < len(chart.lines):
        return _DIAMOND, {"stroke": "card", "fill": series_colour(place), "width": 0.8}
    if chart.lines and len(series) == len(chart.lines) + 1:
        return _ROUND, {"stroke": "muted", "fill": "card", "width": 1.3}
    return _ROUND, {"stroke": "card", "fill": series_colour(place), "width": 0.6}


def _series(chart: Chart) -> list[str]:
    labels = [line.label for line in chart.lines]
    return [*labels, *dict.fromkeys(dot.series for dot in chart.dots if dot.eligible and dot.series not in labels)]


def _dots(drawing: Drawing, frame: _Frame) -> None:
    chart, series = frame.chart, _series(frame.chart)
    points = frame.at([dot.x for dot in chart.dots], [dot.y for dot in chart.dots])
    _name_dots(drawing, frame, points)
    for dot, point in zip(chart.dots, points, strict=True):
        outline, style = _marker(chart, dot, series)
        labels = (axis.label.removesuffix(", log scale") for axis in (chart.y, chart.x))
        figures = "; ".join(f"{what} {format_number(at)}" for what, at in zip(labels, (dot.y, dot.x), strict=True))
        title = f"{_names(dot)[0]}{'' if dot.eligible else f' ({dot.series.lower()})'}: {dot.figures or figures}"
        drawing.path(point + outline, title=title, href=dot.href, key=dot.href or dot.name, **style)


def _names(dot: Dot) -> list[str]:
    """In order of choice. Its rank stands in for a name that does not fit."""
    return [f"#{dot.rank} {dot.name}", f"#{dot.rank}"] if dot.rank else [dot.name]


def _name_dots(drawing: Drawing, frame: _Frame, points: Floats) -> None:
    wanted = [(dot, point) for dot, point in zip(frame.chart.dots, points, strict=True) if dot.named][:MOST_NAMED]
    if not wanted:
        return
    placer = LabelPlacer((frame.left, frame.top, frame.right, frame.bottom), points, _segments(frame))
    wanted.sort(key=lambda one: _series(frame.chart).index(one[0].series) if one[0].eligible else len(points))
    crowded = drawing.width < WIDE and len(points) > MOST_NAMED
    for dot, point in wanted:
        for words in (shortened(name, NAME_PX) for name in _names(dot)[-1 if crowded else 0 :]):
            if place := placer.place(point, np.array([text_width(words), 13])):
                if place.leader_end is not None:
                    drawing.path([point, place.leader_end], "muted", width=0.6)
                drawing.text(place.centre[0], place.centre[1], words, anchor="middle")
                break


def _segments(frame: _Frame) -> Iterator[Box]:
    for points in (*(frame.at(line.x, line.y) for line in frame.chart.lines), *map(frame.along, frame.chart.guides)):
        for (x1, y1), (x2, y2) in pairwise(points.tolist()):
            yield min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)


def _legend(drawing: Drawing, chart: Chart) -> None:
    stroke, series = np.array([(-11.0, 0), (11, 0)]), _series(chart)
    markers = {dot.series: _marker(chart, dot, series) for dot in chart.dots if dot.series}
    keys = [
        (
            line.label,
            [(stroke, _line_style(chart, place)), *([markers.pop(line.label)] if line.label in markers else [])],
        )
        for place, line in enumerate(chart.lines)
        if len(chart.lines) > 1 or chart.legend
    ]
    keys += [(label, [marker]) for label, marker in markers.items()]
    keys += [(guide.label, [(stroke, _GUIDE)]) for guide in chart.guides]
    if chart.bands:
        keys.append((chart.band_label, [(np.array([(-11, -6), (11, -6), (11, 6), (-11, 6)]), {"fill": "band"})]))
    if not keys:
        return
    labels = [shortened(label, drawing.width - 2 * _EDGE - _KEY_PX) for label, _ in keys]
    widths = [_KEY_PX + text_width(label) + 14 for label in labels]
    in_one_row = sum(widths) <= drawing.width
    columns = len(keys) if in_one_row else max(1, int(drawing.width // max(widths)))
    for place, (label, (_, shapes)) in enumerate(zip(labels, keys, strict=True)):
        x = _EDGE + (sum(widths[:place]) if in_one_row else place % columns * max(widths))
        y = drawing.height + LINE_PX * (place // columns + 0.8)
        for outline, style in shapes:
            drawing.path(outline + np.array([x + 11, y]), **style)
        drawing.text(x + _KEY_PX - 2, y, label)
    drawing.height += LINE_PX * (-(-len(keys) // columns) + 0.3)


def _bars(drawing: Drawing, bars: Bars) -> None:
    labels = [shortened(bar.label, NAME_PX) for bar in bars.bars]
    left = 3 * _EDGE + max(map(text_width, labels), default=0)
    right = drawing.width - 4 * _EDGE - max((text_width(bar.text) for bar in bars.bars), default=0)
    top = drawing.height
    drawing.height += 24 * len(labels)
    if bars.axis:
        _x_axis(drawing, bars.axis, left, right, top)
    for place, (label, bar) in enumerate(zip(labels, bars.bars, strict=True)):
        y, end = top + 24 * (place + 0.5), left + bar.share * (right - left)
        drawing.text(_EDGE, y, label)
        drawing.text(drawing.width - _EDGE, y, bar.text, anchor="end")
        if bar.span:
            low, high = (left + share * (right - left) for share in bar.span)
            drawing.box(low, y - 3, high, y + 3, "series-0", 0.4)
            drawing.path(_ROUND + np.array([end, y]), fill="series-0")
        else:
            drawing.box(left, y - 5, right, y + 5, "tint")
            drawing.box(left, y - 5, end, y + 5, "series-0")


def _matrix(drawing: Drawing, matrix: Matrix) -> None:
    names = [shortened(name, NAME_PX) for name in matrix.names]
    room = max(map(text_width, names))
    left, top = room + 3 * _EDGE, drawing.height + room + _EDGE
    for row, (name, counts) in enumerate(zip(names, matrix.counts, strict=True)):
        y = top + 24 * row
        drawing.text(left + _CELL_PX * (row + 0.5), top - _EDGE, name, upright=True)
        drawing.text(left - _EDGE, y + 12, name, anchor="end")
        drawing.box(left, y, left + _CELL_PX * len(names) - 1, y + 23, "paper")
        for column in np.flatnonzero(counts).tolist():
            x, depth = left + _CELL_PX * column, 0.12 + 0.3 * counts[column] / sum(counts)
            drawing.box(x, y, x + _CELL_PX - 1, y + 23, "series-0" if row == column else "series-1", depth)
            drawing.text(x + _CELL_PX / 2, y + 12, str(counts[column]), anchor="middle", size=11)
    drawing.height = top + 24 * len(names)
