"""The same work for every frame, by which like boards are held against each other."""

from typing import Any

STEPS = 50_000


class Load:
    def work(self, image: Any) -> int:
        return sum(step % 7 for step in range(STEPS))
