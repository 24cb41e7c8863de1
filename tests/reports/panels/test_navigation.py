import numpy as np

from wattmark.core.navigation import NavigatedSequence
from wattmark.core.scores import Score
from wattmark.reports.panels.navigation import against, panels
from wattmark.reports.panels.pictures import Pictures

NONE = np.full(4, np.nan)


def scored(steering):
    sequences = [
        NavigatedSequence("road", (), np.array([0.5, -0.5, 0.05, 0.2]), NONE, np.array(steering), np.zeros(4)),
        NavigatedSequence("wall", (), NONE, np.array([0.0, 0, 1, 1]), np.zeros(4), np.array([0.5, 0.1, 0.49, 0.5])),
        NavigatedSequence("door", (), NONE, np.array([0.0, 0, 0, 1]), np.zeros(4), np.zeros(4)),
    ]
    return Score({}, explain=lambda: sequences)


def test_a_navigators_page_can_be_read_alone(tmp_path):
    found = {panel.title: panel for panel in panels(scored([0.4, 0.1, -0.3, 0.2]), Pictures(tmp_path))}
    deeds = found["What it would have done"].body
    assert "no flight" in deeds.before[0]
    assert dict(deeds.facts) == {
        "Missed collisions": "2 of the 3 frames with a collision ahead.",
        "Never warned": "1 of the 2 sequences with a collision.",
        "False alarms": "1 of the 5 frames with a clear way.",
        "Steered the wrong way": "1 of the 3 frames with a turn of 0.1 or more.",
    }
    assert "+ left" in found["Steering against truth: road"].body.y.label
    assert [(guide.axis, guide.at) for guide in found["Collision against truth: wall"].body.guides] == [("y", 0.5)]


def test_two_navigators_frame_by_frame(tmp_path):
    (counts,) = against(scored([0.5, -0.5, 0, 0]), scored([0, 0, 0, 0.2]), ("A", "B"), Pictures(tmp_path))
    assert [bar.text for bar in counts.body.bars] == ["2", "1", "9"]
