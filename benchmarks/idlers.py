"""Submissions that do nothing, or nothing useful for a known time."""

import time

ANSWER = [{"xyxy": [8, 8, 23, 23]}]


class Single:
    def detect(self, image):
        return ANSWER


class Batched:
    def detect_batch(self, images):
        return [ANSWER] * len(images)


class Tracker:
    is_deterministic = True

    def init(self, image, box):
        pass

    def update(self, image):
        return [8, 8, 16, 16]


class Sleeping:
    def __init__(self, seconds):
        self.seconds = seconds

    def detect(self, image):
        time.sleep(self.seconds)
        return ANSWER


class Counting:
    """Unlike sleep, work slows down on a busy machine."""

    def __init__(self, steps):
        self.steps = steps

    def detect(self, image):
        sum(step * step for step in range(self.steps))
        return ANSWER
