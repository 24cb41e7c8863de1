"""A board in real time, whose true energy is known: the load, and as a program, the sensor.

It draws IDLE_W, plus CORE_W for each busy core of the whole run, the harness included, plus the accelerator's watts
while the load's pretend accelerator works. Back to back, the load would cost (IDLE_W + those watts) x its busy time.

`python -m benchmarks.simulated_board STATE LOG ROOT_PID ACCELERATOR_W INTERVAL_S TAIL_S FILTER_S`
"""

import glob
import math
import mmap
import os
import struct
import sys
import time
from pathlib import Path

IDLE_W, CORE_W, TAIL_SHARE = 2.0, 3.0, 0.3
# The seconds of work done, since when it works now, the frames, when it last ended, and the seconds of tail.
STATE = struct.Struct("5d")


def open_state(path):
    with open(path, "r+b") as file:
        return mmap.mmap(file.fileno(), STATE.size)


class Load:
    def __init__(self, state, seconds, tail_s):
        self.state, self.seconds, self.tail_s = open_state(state), seconds, tail_s

    def work(self, count=1):
        busy_s, _, frames, ended, tails_s = STATE.unpack(self.state)
        start = time.monotonic()
        tails_s += min(start - ended, self.tail_s) if ended else 0
        self.state[:] = STATE.pack(busy_s, start, frames, 0, tails_s)
        time.sleep(self.seconds * count)
        end = time.monotonic()
        self.state[:] = STATE.pack(busy_s + end - start, 0, frames + count, end, tails_s)
        return [[{"xyxy": [100, 100, 150, 150], "score": 1.0}]] * count

    def detect(self, image):
        return self.work()[0]

    def init(self, image, box):
        self.work()

    def update(self, image):
        self.work()
        return [100, 100, 50, 50]


class BatchedLoad(Load):
    def detect_batch(self, images):
        return self.work(len(images))


def sense(state_file, log_file, root, accelerator_w, interval_s, tail_s, filter_s):
    """Print the mean watts since the reading before, through a filter if there is one, and log them with the date."""
    state, cpu_s = open_state(state_file), {}

    def visit(pid):
        for task in glob.glob(f"/proc/{pid}/task/*") if pid != os.getpid() else ():
            try:
                cpu_s[task] = int(Path(task, "schedstat").read_text().split()[0]) / 1e9
                children = Path(task, "children").read_text().split()
            except OSError:
                continue
            for child in children:
                visit(int(child))

    def joules():
        visit(root)
        now = time.monotonic()
        busy_s, since, _, ended, tails_s = STATE.unpack(state)
        busy_s += now - since if since else 0
        tails_s += min(now - ended, tail_s) if ended else 0
        return now, IDLE_W * now + CORE_W * sum(cpu_s.values()) + accelerator_w * (busy_s + TAIL_SHARE * tails_s)

    before, shown_w = joules(), IDLE_W
    with open(log_file, "w", buffering=1) as log:
        log.write("time_s,power_w\n")
        while True:
            time.sleep(interval_s)
            after = joules()
            seconds = after[0] - before[0]
            kept = math.exp(-seconds / filter_s) if filter_s else 0
            shown_w = kept * shown_w + (1 - kept) * (after[1] - before[1]) / seconds
            print(shown_w, flush=True)
            log.write(f"{time.time():.4f},{shown_w}\n")
            before = after


if __name__ == "__main__":
    sense(*sys.argv[1:3], int(sys.argv[3]), *map(float, sys.argv[4:]))
