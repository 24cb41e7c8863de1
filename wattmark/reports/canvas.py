"""A drawing of paths and texts, and its files: SVG as a page holds it, and PNG and PDF through matplotlib.

matplotlib alone takes a tenth of a second to lay a chart out, and a contest has thousands of charts.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.ft2font import FT2Font
from numpy.typing import ArrayLike

from wattmark.core.columns import Floats
from wattmark.core.errors import InputError
from wattmark.files.writing import write_text
from wattmark.reports.tables import one_line
from wattmark.reports.theme import PALETTE

TEXT_PX = 12
PNG_SCALE = 3
ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"
_UNDATED: dict[str, dict[str, Any]] = {".png": {"Software": None}, ".pdf": {"CreationDate": None}}
_FONTS = "'DejaVu Sans',Verdana,sans-serif"


@dataclass(frozen=True)
class Shape:
    points: Floats
    """A row a corner, in pixels from the top left. NaN lifts the pen."""
    stroke: str | None = None
    """Like `fill`, a name in the palette."""
    fill: str | None = None
    width: float = 1
    dashes: Sequence[float] = ()
    opacity: float = 1
    title: str = ""
    """Makes it a point that a reader can name and, with `href`, open."""
    href: str = ""
    key: str = ""
    """That of its row in a table, whose filter then dims it."""


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    """Of its middle."""
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    colour: str = "ink"
    size: float = TEXT_PX
    bold: bool = False
    upright: bool = False


@dataclass
class Drawing:
    width: float
    height: float = 0
    parts: list[Shape | Text] = field(default_factory=list)

    def path(self, points: ArrayLike, stroke: str | None = None, **style: Any) -> None:
        self.parts.append(Shape(np.asarray(points, float), stroke, **style))

    def box(self, left: float, top: float, right: float, bottom: float, fill: str, opacity: float = 1) -> None:
        self.path([(left, top), (right, top), (right, bottom), (left, bottom)], fill=fill, opacity=opacity)

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        self.parts.append(Text(x, y, one_line(text), **style))


@cache
def _font() -> FT2Font:
    font = FT2Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")))
    font.set_size(100, 72)
    return font


@cache
def _advance(character: str) -> float | None:
    """In ems. None where the font lacks it."""
    known = _font().get_char_index(ord(character))
    return _font().load_char(ord(character)).linearHoriAdvance / 65536 / 100 if known else None


def text_width(text: str, size: float = TEXT_PX) -> float:
    """In matplotlib's own font, which is as wide as any that a browser would choose."""
    return size * sum(_advance(character) or 1 for character in one_line(text))


def shortened(text: str, width: float) -> str:
    """Less its middle, where it is too wide."""
    if len(text) < width and text_width(text) <= width:
        return text
    cuts = range(min(len(text), int(width) // 3), 3, -1)
    tries = (text[: kept * 2 // 3] + ELLIPSIS + text[kept * 2 // 3 - kept :] for kept in cuts)
    return next((one for one in tries if text_width(one) <= width), ELLIPSIS)


def wrapped(text: str, width: float, size: float = TEXT_PX) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}", size) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(shortened(word, width * TEXT_PX / size))
    return lines


def svg(drawing: Drawing, title: str, *, root: str | None = None) -> str:
    """With `root`, which leads every link, it is for a page. Without, it is a file."""
    size = f'viewBox="0 0 {drawing.width:g} {drawing.height:.0f}" font-size="{TEXT_PX}"'
    parts = "".join(_text(part) if isinstance(part, Text) else _shape(part, root) for part in drawing.parts)
    if root is not None:
        role = "group" if any(isinstance(part, Shape) and part.title for part in drawing.parts) else "img"
        return f'<svg {size} role="{role}" aria-label="{_escaped(title)}">{parts}</svg>'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{drawing.width:g}" height="{drawing.height:.0f}" '
        f'{size} font-family="{_FONTS}">'
        f'<title>{_escaped(title)}</title><rect width="100%" height="100%" fill="white"/>{parts}</svg>\n'
    )


def _escaped(text: str) -> str:
    return escape(one_line(text))


def _text(text: Text) -> str:
    attributes = [
        f'x="{text.x:.1f}" y="{text.y:.1f}" dy=".35em" fill="{PALETTE[text.colour].light}"',
        f' text-anchor="{text.anchor}"' * (text.anchor != "start"),
        f' font-size="{text.size:g}"' * (text.size != TEXT_PX),
        ' font-weight="bold"' * text.bold,
        f' transform="rotate(-90 {text.x:.1f} {text.y:.1f})"' * text.upright,
    ]
    return f"<text {''.join(attributes)}>{escape(text.text)}</text>"


def _shape(shape: Shape, root: str | None) -> str:
    steps, pen = "", "M"
    for x, y in shape.points.tolist():
        if math.isnan(x):
            pen = "M"
        else:
            steps, pen = f"{steps}{pen}{round(x, 1):g} {round(y, 1):g}", "L"
    attributes = [
        f'd="{steps}{"z" if shape.fill else ""}" fill="{PALETTE[shape.fill].light if shape.fill else "none"}"',
        f' stroke="{PALETTE[shape.stroke].light}" stroke-width="{shape.width:g}"' if shape.stroke else "",
        f' stroke-dasharray="{" ".join(map(str, shape.dashes))}"' * bool(shape.dashes),
        f' opacity="{shape.opacity:.2f}"' * (shape.opacity < 1),
    ]
    path, title = f"<path {''.join(attributes)}/>", _escaped(shape.title)
    if not title:
        return path
    if root is None:
        return f"<g><title>{title}</title>{path}</g>"
    named = f'class="dot" data-key="{_escaped(shape.key)}"'
    if shape.href:
        return f'<a {named} href="{_escaped(root + shape.href)}"><title>{title}</title>{path}</a>'
    return f'<g {named} role="img" tabindex="0"><title>{title}</title>{path}</g>'


def save(drawing: Drawing, title: str, paths: Iterable[Path]) -> None:
    """SVG, PNG or PDF, by each path's suffix, with the same bytes every time."""
    for path in paths:
        if path.suffix.lower() == ".svg":
            write_text(path, svg(drawing, title))
        elif path.suffix.lower() in _UNDATED:
            _save_with_matplotlib(drawing, path)
        else:
            raise InputError(f"{path}: a plot's name must end in .svg, {', '.join(_UNDATED)}")


def _save_with_matplotlib(drawing: Drawing, path: Path) -> None:
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.patches import Polygon
    from matplotlib.transforms import Affine2D

    # Journals refuse the Type 3 fonts that a PDF has by default.
    with matplotlib.style.context(
        ["default", {"text.parse_math": False, "lines.scale_dashes": False, "pdf.fonttype": 42}]
    ):
        figure = Figure(figsize=(drawing.width / 72, drawing.height / 72))
        place = Affine2D().scale(1 / drawing.width, -1 / drawing.height).translate(0, 1) + figure.transFigure
        for order, part in enumerate(drawing.parts):
            shared: dict[str, Any] = {"transform": place, "zorder": order}
            if isinstance(part, Text):
                side = {"start": "left", "middle": "center", "end": "right"}[part.anchor]
                shared |= {
                    "ha": side,
                    "va": "center_baseline",
                    "rotation": 90 * part.upright,
                    "rotation_mode": "anchor",
                }
                shared |= {"color": _light(part.colour), "size": part.size, "weight": "bold" if part.bold else None}
                figure.text(part.x, part.y, _drawable(part.text), **shared)
            elif part.fill:
                colours: dict[str, Any] = {"fc": _light(part.fill), "ec": _light(part.stroke), "alpha": part.opacity}
                figure.add_artist(Polygon(part.points, lw=part.width, **colours, **shared))
            else:
                x, y = part.points.T
                figure.add_artist(
                    Line2D(x, y, linewidth=part.width, color=_light(part.stroke), dashes=part.dashes, **shared)
                )
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=72 * PNG_SCALE, metadata=_UNDATED[path.suffix.lower()])


def _light(colour: str | None) -> str:
    return PALETTE[colour].light if colour else "none"


def _drawable(text: str) -> str:
    """Other fonts would make a file depend on the machine. An SVG keeps every letter."""
    return re.sub(f"{ELLIPSIS}+", ELLIPSIS, "".join(ELLIPSIS if _advance(one) is None else one for one in text))
