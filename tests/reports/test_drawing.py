from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from wattmark.core.errors import InputError
from wattmark.records.figures import POWER_W
from wattmark.reports.canvas import Shape, Text, svg, text_width
from wattmark.reports.charts import Chart, Dot, Line, axis, power_chart
from wattmark.reports.drawing import NARROW, WIDE, draw, save_chart
from wattmark.reports.pareto import front_chart
from wattmark.scorers.detection.dac_sdc import IOU

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("width", [WIDE, NARROW])
@pytest.mark.parametrize("count", [3, 14, 110])
def test_the_front_is_named_and_no_name_covers_anything(count, width):
    random = np.random.default_rng(1)
    dots = [Dot(f"Team {n}", random.lognormal(2, 1), random.uniform(0.2, 0.8), rank=n) for n in range(1, count + 1)]
    chart = front_chart(POWER_W, IOU, dots, "estimated")
    parts = draw(chart, width).parts
    names = [part for part in parts if isinstance(part, Text) and part.text.startswith("#")]
    points = [part.points.mean(axis=0) for part in parts if isinstance(part, Shape) and part.title]
    assert len(points) == count
    assert {f"#{dot.rank}" for dot in chart.dots if dot.series == "Pareto front"} <= {n.text.split()[0] for n in names}
    for one, other in combinations(names, 2):
        assert abs(one.y - other.y) >= 12 or abs(one.x - other.x) >= text_width(one.text + other.text) / 2
    for name in names:
        assert all(abs(y - name.y) >= 9 or abs(x - name.x) >= text_width(name.text) / 2 + 3 for x, y in points)
    assert chart.x.label.startswith("Power (W, estimated)")


def test_a_width_is_the_fonts_own():
    from matplotlib.textpath import TextPath

    words = "Energy per frame (J, estimated)"
    assert text_width(words, 12) == pytest.approx(TextPath((0, 0), words, size=12).get_extents().x1, rel=0.02)


@pytest.mark.parametrize(
    ("y", "steps"),
    [([0, 1, 0, 1], "MLLL"), ([np.nan, 1, 0, np.nan], "ML"), ([0, np.nan, np.nan, 1], "MM"), ([np.nan] * 4, "")],
)
def test_a_missing_value_lifts_the_pen(y, steps):
    chart = Chart(axis("x", 0, 3), axis("y", 0, 1), [Line("a", np.arange(4.0), np.array(y, float))])
    path = ElementTree.fromstring(svg(draw(chart, WIDE), "")).findall(".//{*}path")[-1]
    assert "".join(filter(str.isalpha, path.get("d"))) == steps


def test_power_plot(tmp_path):
    time_s = np.linspace(0, 9, 5000)
    chart = power_chart(time_s, 3 + np.sin(time_s), "estimated")
    for name in ("a.png", "a.svg", "b.svg"):
        save_chart(chart, tmp_path / name, title="天网.log")
    with Image.open(tmp_path / "a.png") as image:
        assert image.format == "PNG"
    assert all(
        words in (tmp_path / "a.svg").read_text("utf-8") for words in ("Power (W, estimated)", ">天网.log</text>")
    )
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    with pytest.raises(InputError, match=r"must end in \.svg"):
        save_chart(chart, tmp_path / "a.doc")


def test_an_svg_keeps_any_name_as_text(tmp_path):
    lines = [Line(name, np.arange(2.0), np.arange(2.0)) for name in ("天网队", "<script>", "$x^$")]
    save_chart(Chart(axis("x", 0, 1), axis("y", 0, 1), lines), tmp_path / "a.svg", tmp_path / "a.png")
    texts = {element.text.strip() for element in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")}
    assert {"天网队", "<script>", "$x^$"} <= texts
