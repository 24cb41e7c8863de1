from dataclasses import replace

import numpy as np
import pytest

from tests.reports.boards import make_board
from wattmark.core.detection import Curve
from wattmark.reports.panels.detection import match_panels, overlap_panels
from wattmark.reports.panels.parts import Pictures


def titled(panels):
    return {panel.title: panel for panel in panels}


@pytest.fixture
def score(tmp_path):
    return make_board(tmp_path, "voc2007").rows[2].entry.score


def test_a_curve_steps_down_to_where_the_detections_run_out(score, tmp_path):
    detail = replace(score.explain(), curves={"car": Curve(np.array([0.25, 0.5]), np.array([1, 0.4]))})
    (line,) = titled(match_panels(score, detail, Pictures(tmp_path)))["Precision against recall"].body.lines
    assert list(zip(line.x, line.y, strict=True)) == [(0, 1), (0.25, 1), (0.25, 0.4), (0.5, 0.4), (0.5, 0)]


def test_one_box_an_image_has_three_kinds_of_error(tmp_path):
    detail = make_board(tmp_path, "dac-sdc-2019-gpu").rows[0].entry.score.explain()
    iou, predicted = np.ones(len(detail.iou)), detail.truth_xyxy.copy()
    iou[:7], predicted[0] = (0, 0, 0.09, 0.1, 0.3, 0.49, 0.5), np.nan
    panel = titled(overlap_panels(replace(detail, iou=iou, predicted_xyxy=predicted), Pictures(tmp_path)))[
        "Errors by kind"
    ]
    assert {bar.label: bar.text for bar in panel.body.bars} == {
        "Poor localisation": "3",
        "Background": "2",
        "Missed": "1",
    }
