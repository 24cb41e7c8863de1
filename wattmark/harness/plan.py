"""The order in which frames are handed over, and how they are grouped into calls and stages."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wattmark.core.tasks import Request, Task, Workload
from wattmark.harness.frames import Frame

BATCH_BYTES = 768 << 20
# A batch is in memory twice: decoded ahead, and in the submission's hands.
BATCH_SHARE_OF_MEMORY = 1 / 6
# Frames are decoded a stage ahead, so that timed calls follow each other in bursts.
STAGE_BYTES = 256 << 20
STAGE_CALLS = 2000
# Under a meter, one stage in so many is cut into short ones, each decoded over and over to keep its pause as long.
# That tells the cost of a burst from that of a pause, even where the sensor is too slow to show either.
FIRST_CUT, CUT_EVERY, SHORTER_BY = 8, 24, 8


def frame_order(task: Task, workload: Workload, seed: int) -> list[int]:
    order = list(range(len(workload.ids)))
    if task.delivery.order == "shuffled":
        random.Random(seed).shuffle(order)
    return order


def batches(frames: Sequence[Frame], order: Sequence[int], batch_frames: int, memory_bytes: int) -> Iterator[list[int]]:
    sized = ((index, frames[index].width * frames[index].height * 3) for index in order)
    return _grouped(sized, batch_frames, min(BATCH_BYTES, memory_bytes * BATCH_SHARE_OF_MEMORY))


@dataclass(frozen=True)
class Staging:
    frames: Sequence[Frame]
    pixel_bytes: int
    memory_bytes: int

    def call_bytes(self, call: Request) -> int:
        return self.pixel_bytes * sum(self.frames[index].width * self.frames[index].height for index in call.frames)

    def stages(self, calls: Iterable[Request], *, varied: bool = False) -> Iterator[tuple[list[Request], int]]:
        """Each stage, and how many times to decode it."""
        most_bytes = min(STAGE_BYTES, self.memory_bytes * BATCH_SHARE_OF_MEMORY)
        whole = _grouped(((call, self.call_bytes(call)) for call in calls), STAGE_CALLS, most_bytes)
        for number, stage in enumerate(whole, start=1):
            if varied and number % CUT_EVERY == FIRST_CUT and (size := len(stage) // SHORTER_BY):
                yield from ((stage[at : at + size], SHORTER_BY) for at in range(0, len(stage), size))
            else:
                yield stage, 1


def _grouped(sized: Iterable[tuple[Any, int]], most_items: int, most_bytes: float) -> Iterator[list[Any]]:
    group: list[Any] = []
    total = 0
    for item, size in sized:
        if group and (len(group) == most_items or total + size > most_bytes):
            yield group
            group, total = [], 0
        group.append(item)
        total += size
    if group:
        yield group
