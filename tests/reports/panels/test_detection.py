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


def test_a_submissions_own_class_is_counted_but_not_named(score, tmp_path):
    hidden, public = (
        titled(match_panels(score, score.explain(), frames))["Confusion matrix"].body
        for frames in (None, Pictures(tmp_path))
    )
    assert hidden.names == ["car", "person", "rider", "other classes", "background"]
    assert hidden.counts == public.counts


def test_a_curve_steps_down_to_where_the_detections_run_out(score):
    detail = replace(score.explain(), curves={"car": Curve(np.array([0.25, 0.5]), np.array([1, 0.4]))})
    (line,) = titled(match_panels(score, detail, None))["Precision against recall"].body.lines
    assert list(zip(line.x, line.y, strict=True)) == [(0, 1), (0.25, 1), (0.25, 0.4), (0.5, 0.4), (0.5, 0)]


def test_a_slice_of_one_hidden_image_is_withheld(tmp_path):
    detail = make_board(tmp_path, "dac-sdc-2019-gpu").rows[0].entry.score.explain()
    xyxy = np.tile([0, 0, 20.0, 20], (len(detail.iou), 1))
    xyxy[0] *= 50
    for frames, sizes in ((None, 1), (Pictures(tmp_path), 2)):
        panel = titled(overlap_panels(replace(detail, truth_xyxy=xyxy), frames))["Mean IoU by target size"]
        assert len(panel.body.bars) == sizes


def test_one_box_an_image_has_three_kinds_of_error(tmp_path):
    detail = make_board(tmp_path, "dac-sdc-2019-gpu").rows[0].entry.score.explain()
    iou, predicted = np.ones(len(detail.iou)), detail.truth_xyxy.copy()
    iou[:7], predicted[0] = (0, 0, 0.09, 0.1, 0.3, 0.49, 0.5), np.nan
    panel = titled(overlap_panels(replace(detail, iou=iou, predicted_xyxy=predicted), None))["Errors by kind"]
    assert {bar.label: bar.text for bar in panel.body.bars} == {
        "Poor localisation": "3",
        "Background": "2",
        "Missed": "1",
    }
