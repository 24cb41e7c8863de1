from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from wattmark.core.tasks import Request
from wattmark.harness import plan
from wattmark.harness.frames import Frame


def batches(sides, batch_frames, memory_bytes):
    frames = [Frame(Path(), ".png", "", "", side, side) for side in sides]
    return list(plan.batches(frames, range(len(frames)), batch_frames, memory_bytes))


def test_the_last_batch_is_short():
    assert batches([10] * 7, 3, 1 << 30) == [[0, 1, 2], [3, 4, 5], [6]]


def test_a_batch_takes_at_most_a_sixth_of_the_memory():
    assert batches([10] * 5, 1000, 6 * 2 * 300) == [[0, 1], [2, 3], [4]]


@given(st.lists(st.integers(1, 100), max_size=40), st.integers(1, 10), st.integers(1, 200_000))
def test_every_frame_goes_once_within_both_caps(sides, batch_frames, memory_bytes):
    found = batches(sides, batch_frames, memory_bytes)
    assert [index for batch in found for index in batch] == list(range(len(sides)))
    for batch in found:
        assert 1 <= len(batch) <= batch_frames
        assert len(batch) == 1 or sum(3 * sides[index] ** 2 for index in batch) <= memory_bytes / 6


@given(st.lists(st.integers(1000, 3000), max_size=300), st.booleans())
def test_stages_hold_every_call_once_within_a_sixth_of_a_small_boards_memory(sides, varied):
    staging = plan.Staging([Frame(Path(), ".png", "", "", side, 1000) for side in sides], 4, 1 << 30)
    calls = [Request([index], {}) for index in range(len(sides))]
    stages = [stage for stage, _ in staging.stages(calls, varied=varied)]
    assert [call for stage in stages for call in stage] == calls
    assert all(0 < sum(4000 * sides[call.frames[0]] for call in stage) <= (1 << 30) / 6 for stage in stages)
