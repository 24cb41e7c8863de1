import pytest

from wattmark.ranking.formulas import Field, glossary_of, work_out
from wattmark.tasks.registry import find_rules


def total(edition, mean=None, **metrics):
    rules = find_rules(f"dac-sdc-{edition}")
    return work_out(rules.formula, metrics, Field({"energy_j": mean} if mean else {}), glossary_of(rules))


@pytest.mark.parametrize(
    ("edition", "fps", "energy_j", "expected"),
    [
        ("2019-fpga", 10, 100, 0.5 * 2),
        ("2019-fpga", 999, 50, 0.5 * 2.2),
        ("2020-fpga", 5, 100, 0.25 * 2),
        ("2018-fpga", 5, 100, 0.5 * 2),
        ("2018-fpga", 4, 6400, 0.4 * 1),
        ("2018-gpu", 20, 10, 0.5 * 2.2),
        ("2019-gpu", 10, 1000, 0.25 * 1.8),
    ],
)
def test_relative_energy_has_a_floor_a_base_and_a_clamp(edition, fps, energy_j, expected):
    assert total(edition, 100, iou=0.5, fps=fps, energy_j=energy_j).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("iou", "fps", "expected"), [(0.9, 99, 10), (0.7, 30, 10), (0.6, 30, 5), (0, 30, 1), (0.7, 15, 5)]
)
@pytest.mark.parametrize("edition", ["2021-fpga", "2022-fpga"])
def test_absolute_energy_and_its_penalties(edition, iou, fps, expected):
    assert total(edition, iou=iou, fps=fps, energy_j=1024).value == pytest.approx(expected)


def test_a_small_set_is_scaled_to_the_contests_and_says_so():
    scaled = total("2022-fpga", iou=0.7, fps=30, energy_j=1024 / 1050, frames=50)
    assert scaled.value == pytest.approx(10)
    assert "50 images to the contest's 52,500" in scaled.notes[0]


@pytest.mark.parametrize("energy_j", [1, 0.5, 0, None, float("nan")])
def test_no_total_at_or_below_the_pole(energy_j):
    undefined = total("2022-fpga", iou=0.7, fps=30, energy_j=energy_j)
    assert undefined.value is None
    assert "energy" in undefined.reason


def test_every_lacking_figure_is_named():
    assert total("2019-gpu").reason == "there is no figure for its iou or fps or energy_j"
    assert total("2023-gpu", f1=0).reason == "there is no figure for its fps"


def test_the_road_editions():
    assert total("2023-fpga", f1=0.5, fps=100).value == 25
    at_the_minimums = total("2024-gpu", f1=0.25, miou=0.15, fps=100)
    assert (at_the_minimums.value, at_the_minimums.reason) == (pytest.approx(8.5), None)
    under = total("2024-fpga", f1=0.2, miou=0.5, fps=100)
    assert (under.value, under.reason) == (pytest.approx(29), "its F1 is under the minimum of 0.25")
