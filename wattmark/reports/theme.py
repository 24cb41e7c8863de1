"""The colours of every page and chart. A saved chart has the light ones."""

from typing import NamedTuple


class Colour(NamedTuple):
    light: str
    dark: str


PALETTE = {
    "ink": Colour("#1c2530", "#e6ebf0"),
    "muted": Colour("#56616c", "#a3b0bd"),
    "axis": Colour("#aab2bb", "#566575"),
    "rule": Colour("#e3e7eb", "#2b3846"),
    "paper": Colour("#f6f8f9", "#0e151c"),
    "card": Colour("#ffffff", "#17212b"),
    "tint": Colour("#eaf2f8", "#1b3042"),
    "band": Colour("#fdf1d0", "#3b3520"),
    "good": Colour("#075c45", "#74d9b5"),
    "doubt": Colour("#6e5200", "#e8c767"),
    "bad": Colour("#9c3008", "#ffa588"),
    "series-0": Colour("#0b6aa8", "#6dbcf5"),
    "series-1": Colour("#c8500a", "#ff9d5c"),
    "series-2": Colour("#0a8060", "#4fd0a5"),
    "series-3": Colour("#8a4fa8", "#cf9bea"),
    "series-4": Colour("#4a5560", "#c3ccd6"),
    "series-5": Colour("#a07800", "#e6c24a"),
    "series-6": Colour("#c2256e", "#ff8cbd"),
    "series-7": Colour("#0e8f9e", "#5fdbe8"),
    "series-8": Colour("#6b4420", "#d1a578"),
    "series-9": Colour("#4a48c8", "#a3a2ff"),
}
SERIES_COLOURS = sum(name.startswith("series") for name in PALETTE)
# Lines differ in their dashes too, for colour-blind readers and grey print.
DASHES = ((), (7, 3), (2, 3), (10, 3, 2, 3), (4, 4), (14, 4), (7, 3, 2, 3, 2, 3))


def series_colour(place: int) -> str:
    return f"series-{place % SERIES_COLOURS}"
