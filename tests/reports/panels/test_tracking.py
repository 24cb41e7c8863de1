from pathlib import Path

import numpy as np
import pytest

from wattmark.core.tracking import Track, TrackingTruth, Tracks, Video
from wattmark.reports.panels.pictures import Pictures
from wattmark.reports.panels.tracking import lost_at
from wattmark.tasks.registry import find_rules

OTB = find_rules("otb")
STILL = np.tile([50.0, 50, 30, 30], (100, 1))
# It grows to nine times its area.
GROWING = np.c_[STILL[:, :2], np.linspace((30, 30), (90, 90), 100)]


def scored(**boxes):
    """By sequence: its true boxes, and the tracker's."""
    videos = [Video(name, 100, true, np.ones(100, bool), Path(), tuple) for name, (true, _) in boxes.items()]
    return OTB.scorer(TrackingTruth(tuple(videos)), Tracks(tuple(Track(ours[None]) for _, ours in boxes.values())))


def astray(*stretches):
    xywh = STILL.copy()
    for stretch in stretches:
        xywh[stretch, 0] += 100
    return xywh


def titled(panels):
    return {panel.title: panel for panel in panels}


@pytest.mark.parametrize(
    ("iou", "frame"),
    [([1, 0, 1, 0, 0, 0], 3), ([1, 0, 0, 0, 0.5], None), ([1, 1, 0], None), ([np.nan, 0, np.nan, 0.09, 0], 1)],
)
def test_a_loss_lasts_to_the_end(iou, frame):
    assert lost_at(np.array(iou, float)) == frame


def test_a_slip_is_not_the_loss_and_a_perfect_sequence_is_no_worst_case(tmp_path):
    score = scored(slips=(STILL, astray(slice(9, 12), slice(79, None))), perfect=(STILL, STILL))
    panels = titled(OTB.task.panels(score, Pictures(tmp_path)))
    assert [row[:4] for row in panels["Where the target was lost"].body.rows] == [["slips", 80, 10, 100]]
    assert [picture.title for picture in panels["Worst cases"].body.pictures] == ["slips, frame 80"]
    trace = panels["Overlap frame by frame: slips"].body
    assert (trace.x.label, trace.x.ticks[-1], trace.guides[0].at) == ("Frame", 100, 80)


def test_a_paper_has_every_tracker_with_its_score_and_a_table_by_attribute():
    scores = [
        (f"t{n}", scored(a=(STILL, astray(slice(100 - 10 * n, 100))), b=(GROWING, GROWING))) for n in range(9, -1, -1)
    ]
    panels = titled(OTB.task.together(scores, OTB.metrics[0]))
    # Tracker n misses n tenths of one of two sequences, and a hit passes 20 of the 21 thresholds.
    assert [line.label for line in panels["Precision plot"].body.lines] == [
        f"t{n} [{1 - n / 20:.3f}]" for n in range(10)
    ]
    assert panels["Success plot"].body.lines[4].label == f"t4 [{0.8 * 20 / 21:.3f}]"
    table = panels["AUC by attribute"].body
    assert table.columns == ["Tracker", "All (2)", "Scale variation (1)"]
    assert table.texts()[0] == ["t9", f"{0.55 * 20 / 21:.4f}", f"{20 / 21:.4f}"]


def test_two_trackers_frame_by_frame(tmp_path):
    ours, theirs = scored(a=(STILL, astray(slice(10, 15)))), scored(a=(STILL, astray(slice(13, 33))))
    panels = titled(OTB.task.against(ours, theirs, ("A", "B"), Pictures(tmp_path)))
    assert [bar.text for bar in panels["Which is better, frame by frame"].body.bars] == ["18", "3", "79"]
    (picture,) = panels["Where B is better"].body.pictures
    assert (picture.title, [box.xyxy[0] for box in picture.outlines]) == ("a, frame 11", [50, 150, 50])
