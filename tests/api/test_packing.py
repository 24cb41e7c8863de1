import pytest

from tests.datasets.tracking.layouts import BOX, write_frames, write_rows
from wattmark import pack, run, score
from wattmark.core.errors import InputError


@pytest.fixture
def data(tmp_path):
    write_frames(write_rows(tmp_path / "data/a/groundtruth.txt", [BOX, [15, 10, 20, 20]]).parent, 2)
    return tmp_path / "data"


@pytest.mark.parametrize(("repeats", "files"), [(1, ["a.txt"]), (2, ["mine_000/a.txt", "mine_001/a.txt"])])
def test_a_record_becomes_a_file_a_sequence_that_scores_the_same(data, tmp_path, repeats, files):
    ran = run("otb", data, "static", tmp_path / "record", repeats=repeats, idle_s=0).metrics
    for out in (tmp_path / "mine", tmp_path / "mine.zip"):
        assert pack("otb", data, tmp_path / "record", out).repetitions == repeats
        again = score("otb", data, out).metrics
        assert (again["auc"], again["fps"]) == pytest.approx((ran["auc"], ran["fps"]))
        with pytest.raises(InputError, match="never overwritten"):
            pack("lasot", data, tmp_path / "record", out)
    for name in files:
        assert (tmp_path / "mine" / name).read_text() == "10.0,10.0,20.0,20.0\n" * 2
