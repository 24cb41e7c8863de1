import re
from pathlib import Path

import pytest

import wattmark
from tests import lab
from tests.datasets.detection import layouts


def test_every_public_name_loads_and_is_documented():
    page = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"`(\w+)", page)) | {"__version__"}
    assert {name for name in wattmark.__all__ if getattr(wattmark, name)} <= documented


def test_paths_may_be_strings_and_nothing_is_printed(tmp_path, capfd):
    truth, results = str(layouts.voc(tmp_path / "truth")), str(layouts.voc_results(tmp_path / "found"))
    entry = wattmark.score("voc2010", truth, results, split="test")
    assert (entry.metrics["map"], entry.per_class["cat"]["tp"]) == (pytest.approx(layouts.MAP), 2)
    assert capfd.readouterr() == ("", "")


def test_a_failure_is_a_status_and_bad_input_an_error(tmp_path):
    data, team = lab.drone_set(tmp_path / "data"), lab.detector(tmp_path / "team", "1 / 0")
    entry = wattmark.run(lab.RULES, data, team, tmp_path / "record", meter="estimate")
    assert (entry.status, entry.metrics["total"]) == ("crashed", None)
    assert "ZeroDivisionError" in wattmark.open_record(tmp_path / "record").log()
    with pytest.raises(wattmark.InputError, match="holds a record already"):
        wattmark.run(lab.RULES, data, team, tmp_path / "record")


def test_a_wrong_kind_of_option_is_named(tmp_path):
    with pytest.raises(wattmark.InputError, match="image_size: give a string"):
        wattmark.score("coco", tmp_path, tmp_path, image_size=(320, 240))


def test_a_networks_column_of_one_number_a_row_is_a_column():
    entry = wattmark.score("dronet", {"steering": [0, 1]}, {"steering": [[0.5], [0.5]]})
    assert entry.metrics["rmse"] == 0.5
