import pytest

from wattmark.core.errors import InputError
from wattmark.core.rules import ReadOptions
from wattmark.datasets.generated.drones import write_drone_scenes
from wattmark.design.training_data import Labelled
from wattmark.models.skynet import member
from wattmark.models.training.recipe import Recipe


@pytest.fixture
def load(tmp_path):
    torch = pytest.importorskip("torch")
    from wattmark.models.training.batches import Batches, Frames

    write_drone_scenes(tmp_path, 5, seed=0, objects=3)
    examples = Labelled.read(tmp_path, ReadOptions()).examples

    def batches(steps, workers):
        source = Batches(Frames(examples), member("C"), Recipe(batch_size=2, crop=0.1))
        return [[part.tolist() for part in batch] for batch in source.load(steps, torch.device("cpu"), workers)]

    return batches


def test_workers_and_a_late_start_change_no_batch(load):
    alone = load(range(6), workers=0)
    assert [len(pixels) for pixels, _ in alone] == [2, 2, 1] * 2
    assert alone[:3] != alone[3:]
    assert load(range(2, 6), workers=2) == alone[2:]


def test_a_workers_error_arrives_as_it_was_raised(load, tmp_path):
    (tmp_path / "3.jpg").write_text("spoilt since it was checked")
    with pytest.raises(InputError, match=r"^\S+3.jpg: cannot be read as an image"):
        load(range(3), workers=1)
