from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from tests.reports.boards import HOSTILE_NAMES, plain_entry, ranked
from wattmark.core.errors import InputError
from wattmark.reports.charts import Chart, Line, axis, power_chart
from wattmark.reports.comparison import trade_offs
from wattmark.reports.drawing import plot, save_chart
from wattmark.reports.pareto import NARROW_IN, WIDE_IN, draw_front

pytestmark = pytest.mark.filterwarnings("error")


def energy_front(names):
    random = np.random.default_rng(1)
    entries = [plain_entry(name, map=random.uniform(0.2, 0.8), energy_j=random.lognormal(2, 1)) for name in names]
    board = ranked(entries)
    (trade_off,) = trade_offs(board, board.rows)
    return trade_off


@pytest.mark.parametrize("size_in", [WIDE_IN, NARROW_IN])
@pytest.mark.parametrize("count", [3, 14, 110])
def test_the_front_is_labelled_and_no_label_covers_anything(count, size_in):
    trade_off = energy_front([f"Team number {number}" for number in range(count)])
    with plot(size_in=size_in) as axes:
        draw_front(axes, trade_off)
        boxes = [text.get_window_extent() for text in axes.texts]
    points = axes.transData.transform([(point.cost, point.accuracy) for point in trade_off.points])
    assert {f"#{point.row.rank}" for point in trade_off.front} <= {text.get_text().split()[0] for text in axes.texts}
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert not any(box.padded(3).count_contains(points) for box in boxes)
    assert axes.get_xlabel().startswith("Energy (J, estimated)")


def test_a_name_is_drawn_as_text_or_gives_way_to_its_rank(tmp_path):
    trade_off = energy_front(HOSTILE_NAMES)
    with plot(tmp_path / "front.png", size_in=WIDE_IN) as axes:
        draw_front(axes, trade_off)
    ranks = {point.row.entry.name: point.row.rank for point in trade_off.points}
    assert {f"#{ranks['$x^$']} $x^$", f"#{ranks['天网队']}"} <= {text.get_text() for text in axes.texts}


def test_power_plot(tmp_path):
    time_s = np.linspace(0, 9, 5000)
    chart = power_chart(time_s, 3 + np.sin(time_s), "estimated")
    for name in ("a.png", "a.svg", "b.svg"):
        save_chart(chart, tmp_path / name, title="天网.log")
    with Image.open(tmp_path / "a.png") as image:
        assert image.format == "PNG"
    assert "Power (W, estimated)" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    with pytest.raises(InputError, match=r"must end in \.svg"):
        save_chart(chart, tmp_path / "a.doc")


def test_an_svg_keeps_any_name_as_text(tmp_path):
    lines = [Line(name, np.arange(2.0), np.arange(2.0)) for name in ("天网队", "<script>", "$x^$")]
    save_chart(Chart(axis("x", 0, 1), axis("y", 0, 1), lines), tmp_path / "a.svg", tmp_path / "a.png")
    texts = {element.text.strip() for element in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")}
    assert {"天网队", "<script>", "$x^$"} <= texts
