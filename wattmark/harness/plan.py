"""The order in which frames are handed over, and how they are grouped into calls and stages."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wattmark.core.workload import Workload
from wattmark.harness.frames import Frame

BATCH_BYTES = 768 << 20
BATCH_SHARE_OF_MEMORY = 1 / 3
# Frames are decoded a stage ahead, so that timed calls follow each other and the meter sees little else.
STAGE_BYTES = 64 << 20
STAGE_CALLS = 500


@dataclass(frozen=True)
class Request:
    """One call: which frames, by index, and the rest of what the submission is told."""

    frames: Sequence[int]
    fields: dict[str, Any]


def frame_order(workload: Workload, seed: int) -> list[int]:
    """Still images are shuffled, so that a frame's place tells nothing. Video keeps its order."""
    order = list(range(len(workload.ids)))
    if workload.task == "detect":
        random.Random(seed).shuffle(order)
    return order


def pixel_bytes(frame: Frame) -> int:
    return frame.width * frame.height * 3


def requests(
    workload: Workload, frames: Sequence[Frame], order: Sequence[int], batch_frames: int, memory_bytes: int
) -> Iterator[Request]:
    if workload.task == "track":
        first_boxes = {clip.start: clip.first_xywh for clip in workload.clips}
        for index in order:
            yield Request(
                [index], {"op": "init", "box": first_boxes[index]} if index in first_boxes else {"op": "update"}
            )
    elif workload.task == "navigate":
        yield from (Request([index], {"op": "navigate"}) for index in order)
    else:
        most_bytes = min(BATCH_BYTES, memory_bytes * BATCH_SHARE_OF_MEMORY)
        for batch in _grouped(((index, pixel_bytes(frames[index])) for index in order), batch_frames, most_bytes):
            yield Request(batch, {"op": "detect", "batched": batch_frames > 1})


def stages(calls: Iterable[Request], frames: Sequence[Frame]) -> Iterator[list[Request]]:
    sized = ((call, sum(pixel_bytes(frames[index]) for index in call.frames)) for call in calls)
    return _grouped(sized, STAGE_CALLS, STAGE_BYTES)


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
