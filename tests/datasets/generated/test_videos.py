import numpy as np

from wattmark.core.rules import ReadOptions
from wattmark.datasets.tracking.clips import workload
from wattmark.datasets.tracking.got10k import read_truth


def test_a_seed_gives_the_same_events_at_any_number_of_frames(cli, tmp_path):
    for name, frames, seed in (("few", 2, 0), ("more", 3, 0), ("other", 2, 1)):
        assert cli("dataset", "videos", tmp_path / name, "--count", 1, "--frames", frames, "--seed", seed).status == 0
    few, more, other = (read_truth(tmp_path / name, ReadOptions()) for name in ("few", "more", "other"))
    assert (len(workload(more).files), more.warnings) == (3, ())
    np.testing.assert_array_equal(few.videos[0].xywh, more.videos[0].xywh[::2])
    assert workload(few).files[0].read_bytes() == workload(more).files[0].read_bytes()
    assert not np.allclose(few.videos[0].xywh, other.videos[0].xywh)
