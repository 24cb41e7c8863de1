import numpy as np
import pytest

from tests.reports.boards import plain_entry
from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.reports.charts import progress_chart
from wattmark.tasks.registry import find_rules


def test_precision_is_averaged_over_the_classes_that_have_objects():
    xyxy = np.array([[0, 0, 9, 9], [20, 0, 29, 9], [40, 0, 49, 9.0]])
    truth = DetectionTruth("test", ("a",), ("cat", "dog", "owl"), Boxes(np.zeros(3, int), np.array([0, 0, 1]), xyxy))
    # One cat of two is found, no dog, and an owl where there is none.
    found = Detections(truth.classes, Boxes(np.zeros(2, int), np.array([0, 2]), xyxy[:2]), np.ones(2))
    rules = find_rules("voc2010")
    (panel,) = rules.task.together([("a", rules.scorer(truth, found))], rules.metrics[0])
    (line,) = panel.body.lines
    assert line.label == "a [0.2500]"
    assert line.y.tolist() == [0.5] * 51 + [0] * 50


def test_checkpoints_are_drawn_in_the_order_of_their_numbers():
    entries = [plain_entry(f"net2 (epoch-{epoch})", map=ap) for epoch, ap in ((100, 0.6), (20, 0.5), (3, 0.1))]
    chart = progress_chart(entries, find_rules("voc2010").metrics[0])
    assert chart.x.label == "Epoch"
    assert (chart.lines[0].x.tolist(), chart.lines[0].y.tolist()) == ([3, 20, 100], [0.1, 0.5, 0.6])


@pytest.mark.parametrize("names", ["e1 e2", "a1 b2 c3", "a1 b1 c1", "w1f1 w2f2 w2f3", "e1 e2 best"])
def test_other_names_are_no_series(names):
    assert (
        progress_chart([plain_entry(name, map=0.5) for name in names.split()], find_rules("voc2010").metrics[0]) is None
    )
