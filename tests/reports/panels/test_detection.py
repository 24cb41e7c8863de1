from dataclasses import replace

import numpy as np
import pytest

from tests.reports.boards import make_board
from wattmark.core.detection import Curve
from wattmark.reports.panels.detection import losses, match_panels
from wattmark.reports.panels.pictures import Pictures
from wattmark.tasks.registry import find_rules


def titled(panels):
    return {panel.title: panel for panel in panels}


@pytest.fixture
def score(tmp_path):
    return make_board(tmp_path, "voc2007").rows[2].entry.score


def test_a_curve_steps_down_to_where_the_detections_run_out(score, tmp_path):
    detail = replace(score.explain(), curves={"car": Curve(np.array([0.25, 0.5]), np.array([1, 0.4]))})
    (line,) = titled(match_panels(score, detail, Pictures(tmp_path)))["Precision against recall"].body.lines
    assert list(zip(line.x, line.y, strict=True)) == [(0, 1), (0.25, 1), (0.25, 0.4), (0.5, 0.4), (0.5, 0)]


def test_with_one_box_an_image_the_costs_are_all_that_it_lacks(tmp_path):
    score = make_board(tmp_path, "dac-sdc-2019-gpu").rows[0].entry.score
    detail = score.explain()
    iou, predicted = np.ones(len(detail.iou)), detail.truth_xyxy.copy()
    iou[:7], predicted[0] = (0, 0, 0.08, 0.1, 0.3, 0.44, 0.52), np.nan
    detail = replace(detail, iou=iou, predicted_xyxy=predicted)
    (panel,) = losses(replace(score, explain=lambda: detail), find_rules("dac-sdc-2019-gpu"))
    # 2.16, 1.92, 1 and 0.48, over 120 images.
    assert [(bar.label, bar.text, bar.note.split()[0]) for bar in panel.body.bars] == [
        ("Poor localisation", "+1.8", "3"),
        ("Background", "+1.6", "2"),
        ("Missed", "+0.8", "1"),
        ("Loose fit", "+0.4", "1"),
    ]
