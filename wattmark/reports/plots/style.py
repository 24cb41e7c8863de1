"""The look of every plot, and saving that gives the same bytes every time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from wattmark.core.errors import InputError

INK, MUTED, GRID = "#1c2530", "#5b6570", "#e6e9ed"
PNG_DPI = 160
LABEL_LENGTH = 27
_UNDATED: dict[str, dict[str, Any]] = {
    ".svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    ".png": {"Software": None},
    ".pdf": {"CreationDate": None},
}
_STYLE = {
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#aab2bb",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "grid.color": GRID,
    "legend.frameon": False,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.{which}.size": 0 for axis in "xy" for which in ("major", "minor")},
    **{f"{axis}tick.major.pad": 6 for axis in "xy"},
    "svg.hashsalt": "wattmark",
}


@contextmanager
def plot(*paths: Path, size_in: tuple[float, float] = (7, 3.6)) -> Iterator[Axes]:
    """Axes to draw on, whatever the user's matplotlib settings. The figure is then saved to each path."""
    for path in paths:
        if path.suffix.lower() not in _UNDATED:
            raise InputError(f"{path}: a plot's name must end in {', '.join(_UNDATED)}")
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=size_in, layout="constrained")
        FigureCanvasAgg(figure)
        yield figure.add_subplot()
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            figure.savefig(path, dpi=PNG_DPI, metadata=_UNDATED[path.suffix.lower()])


def drawable(text: str) -> bool:
    """Whether the plots' font has every character. Other fonts would make a plot depend on the machine."""
    return text.isprintable() and all(ord(character) in _characters() for character in text)


def short_label(text: str) -> str | None:
    """The text, less the middle of a long one; None where it cannot be drawn."""
    if len(text) > LABEL_LENGTH:
        text = text[: LABEL_LENGTH * 2 // 3] + "\N{HORIZONTAL ELLIPSIS}" + text[1 - LABEL_LENGTH // 3 :]
    return text if drawable(text) else None


@cache
def _characters() -> frozenset[int]:
    return frozenset(FT2Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))).get_charmap())
