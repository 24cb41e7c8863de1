"""Long lists are cut into parts and pieces. Here the cuts are made every few records."""

import json
import threading

import pytest

from tests.datasets.detection import layouts
from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.detection.reader import read_results, read_truth
from wattmark.files import json_lists

# The parts meet images and classes in different orders.
ROWS = [("abc"[n * n // 7 % 3], layouts.CLASSES[n // 25 % 2], (n, 0, n + 9, 9), n / 64) for n in range(50)]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lists, "PIECE_BYTES", 200)
    monkeypatch.setattr(json_lists, "PART_BYTES", 1000)
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.main_thread()])
    truth = read_truth(layouts.coco(tmp_path), ReadOptions())

    def call(text):
        found = read_results(layouts.write(tmp_path / "found.json", text), truth, ReadOptions())
        columns = zip(found.boxes.image, found.boxes.label, found.boxes.xyxy, found.score, strict=True)
        return [(truth.images[image], found.classes[label], tuple(box), score) for image, label, box, score in columns]

    return call


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("extra", [None, "},{" * 99, [{}] * 99], ids=["plain", "string", "list"])
def test_cuts_change_nothing_wherever_they_fall(read, indent, extra):
    assert read(json.dumps([{**row, "extra": extra} for row in layouts.coco_list(ROWS)], indent=indent)) == ROWS


@pytest.mark.parametrize("faulty", [0, 24, 25, 49])
def test_a_faulty_record_is_named_in_any_part(read, faulty):
    rows = layouts.coco_list(ROWS)
    del rows[faulty]["score"]
    with pytest.raises(InputError, match=f"record {faulty + 1}: .*score"):
        read(json.dumps(rows))


def test_a_list_that_ends_between_two_records_is_cut_off(read):
    with pytest.raises(InputError, match="cut-off"):
        read(json.dumps(layouts.coco_list(ROWS)).removesuffix("]"))
