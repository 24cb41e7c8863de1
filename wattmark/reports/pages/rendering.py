"""The template engine, which escapes everything, and the few calculations that templates leave to it."""

from functools import cache

import jinja2
import numpy as np

from wattmark.core.version import VERSION
from wattmark.reports import comparison, metric_names, provenance, standings, tables
from wattmark.reports.charts.chart import BAND_COLOUR, COLOURS, DASHES, Chart, Line

CHART_UNITS = 1000


def render(template: str, **context: object) -> str:
    return _engine().get_template(template).render(context)


@cache
def _engine() -> jinja2.Environment:
    engine = jinja2.Environment(
        loader=jinja2.PackageLoader("wattmark.reports"),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: tables.one_line(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    functions = (
        *(comparison.format_points, comparison.format_ratio),
        *(metric_names.format_metric, metric_names.heading, metric_names.metric_name, metric_names.qualifier),
        *(
            provenance.source,
            provenance.without_folders,
            provenance.without_user,
            standings.reason,
            standings.status_words,
        ),
        svg_path,
    )
    engine.globals.update({function.__name__: function for function in functions})
    engine.globals.update(version=VERSION, colours=COLOURS, dashes=DASHES, band_colour=BAND_COLOUR, units=CHART_UNITS)
    engine.filters["percent"] = lambda share: f"{100 * share:z.2f}%"
    return engine


def svg_path(chart: Chart, line: Line) -> str:
    """In a square of CHART_UNITS, with y downwards. A lone point between gaps is drawn as a dot."""
    points = np.column_stack([chart.x.share(line.x), 1 - chart.y.share(line.y)]) * CHART_UNITS
    known = np.isfinite(points[:, 0]) & np.isfinite(points[:, 1])
    starts = np.r_[True, ~known[:-1]][: len(known)][known]
    return "".join(
        f"M{x:z.0f} {y:z.0f}h0" if start else f"L{x:z.0f} {y:z.0f}"
        for start, (x, y) in zip(starts.tolist(), points[known].tolist(), strict=True)
    )
