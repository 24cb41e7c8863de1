"""Seeded leaderboards of every task, scored by the real scorers, with SECRET planted in all that must stay private."""

from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from wattmark.core.detection import Boxes, Detections, DetectionTruth
from wattmark.core.leaderboard import Entry
from wattmark.core.navigation import Drive, Navigations, NavigationTruth
from wattmark.core.runs import Calls, Failure, Identity, Machine, MeterFacts, Provenance, RunFacts, RunView, Session
from wattmark.core.tracking import Track, TrackingTruth, Tracks, Video
from wattmark.ranking.ranks import rank_entries
from wattmark.ranking.verdicts import with_verdicts
from wattmark.tasks.registry import find_rules

SECRET = "xyzzy"
FRAMES = 120
DATASET = Identity("scenes", "0123456789abcdef" * 4)
ESTIMATED = Provenance("estimate", "estimated", "cpu")
MEASURED = Provenance(f"command:/home/{SECRET}/meter", "measured", "board")
TARGET = "board"
HOSTILE_NAMES = ("<script>alert(1)</script>", "=1+1", "a_b & 50%", "$x^$", "../x", "天网队", "twin", "twin")


def plain_entry(name, meter=ESTIMATED, target="local", **metrics):
    return Entry(name, "rules", metrics=metrics, meter=meter, target=target)


def ranked(entries, rules="voc2007", **fields):
    return with_verdicts(replace(rank_entries(find_rules(rules), entries, title="Spring round"), **fields))


def make_board(folder, rules, names=("Alpha", "Beta", "Gamma"), *, meter=ESTIMATED, targets=(TARGET,), **fields):
    """The entries get worse down the list of names, and one more runs out of memory."""
    rules = find_rules(rules)
    random = np.random.default_rng(0)
    truth, predict = _TASKS[rules.name](random, _images(folder / SECRET))
    entries = []
    for target in targets:
        for number, name in enumerate(names):
            score = rules.scorer(truth, predict(0.5 + 4 * number / len(names)))
            run, figures = _run(random, rules, name, meter, target)
            warnings = (f"{SECRET} warning",)
            metrics = {**score.metrics, **figures}
            entries.append(
                Entry(name, rules.name, "ok", None, metrics, meter, target, warnings=warnings, score=score, run=run)
            )
        failure = Failure("it needed more than 512 MiB", f"{SECRET} traceback")
        entries.append(Entry("Greedy", rules.name, "out_of_memory", failure, meter=meter, target=target, run=run))
    return ranked(entries, rules.name, dataset=DATASET, baseline=names[-1], **fields)


def _images(folder):
    folder.mkdir(parents=True, exist_ok=True)
    files = tuple(folder / f"{SECRET}{number}.png" for number in range(FRAMES))
    for number, file in enumerate(files):
        Image.new("RGB", (160, 90), (70, 60 + number, 90)).save(file)
    return files


def _run(random, rules, name, meter, target):
    latency_s = random.lognormal(random.uniform(-6, -2.5), 0.15, FRAMES)
    end_s = 0.3 + np.cumsum(latency_s * 1.2)
    calls = Calls(end_s - latency_s, end_s, np.ones(FRAMES, int), np.zeros(FRAMES, int))
    time_s, power_w = np.linspace(0, end_s[-1] + 0.1, 200), random.uniform(3, 9)
    trace_w = np.where(time_s < 0.3, 2, power_w) + random.normal(0, 0.1, 200)
    facts = RunFacts(
        format=1,
        wattmark="0.1.0",
        rules=rules.name,
        task=rules.task.name,
        status="ok",
        submission=Identity(name, "f" * 64),
        dataset=DATASET,
        frames=FRAMES,
        target=target,
        machine=Machine(SECRET, "Linux", "aarch64", "Cortex-A57", 4, 4 << 30, "Test board", "3.6.9"),
        isolation="bubblewrap",
        meter=MeterFacts(meter, ("total",), ("total",)),
        settings={"scratch": f"/home/{SECRET}"},
        order_seed=0,
        batch_frames=1,
        peak_memory_bytes=int(random.uniform(40, 400) * 2**20),
        cpu_seconds=1.0,
        sessions=(Session(0.0, 0.0, meter_fault=SECRET),),
        warnings=(SECRET,),
    )
    seconds = float(latency_s.sum())
    figures = {
        "frames": FRAMES,
        "seconds": seconds,
        "fps": FRAMES / seconds,
        "energy_j": power_w * seconds,
        "power_w": power_w,
        "energy_per_frame_j": power_w * seconds / FRAMES,
        **{f"latency_p{share}_s": float(np.percentile(latency_s, share)) for share in (50, 90, 99)},
        "peak_memory_bytes": facts.peak_memory_bytes,
    }
    return RunView(facts, calls, time_s, trace_w, f"{SECRET} <b>log</b>\nsecond line"), figures


def _detection(random, files, objects_an_image):
    image = np.repeat(np.arange(FRAMES), objects_an_image)
    corners = random.uniform(0, (110, 45), (len(image), 2))
    xyxy = np.hstack([corners, corners + random.uniform(8, 44, corners.shape)])
    # The one boat is all in one video, and named only where a class is a video's category.
    classes = ("car", "person", "rider") if objects_an_image > 1 else ("car", "person", f"{SECRET} boat")
    label = random.integers(0, 3, len(image)) if objects_an_image > 1 else image // 48
    truth = DetectionTruth(
        "test",
        tuple(file.stem for file in files),
        classes,
        Boxes(image, label, xyxy),
        image_files=tuple(file.name for file in files),
        root=files[0].parent,
        sequences=tuple(f"{SECRET}{frame // 24}" for frame in range(FRAMES)) if objects_an_image == 1 else None,
    )

    def predict(noise):
        confused = np.where(random.random(len(image)) < noise / 20, random.integers(0, 4, len(image)), label)
        boxes = Boxes(image, confused, xyxy + random.normal(0, noise, xyxy.shape))
        return Detections((*classes, f"{SECRET} class"), boxes, random.random(len(image)))

    return truth, predict


def _tracking(random, files):
    videos = []
    for start in range(0, FRAMES, 10):
        xywh = np.array([50, 30, 30, 25]) + np.cumsum(random.normal(0, 1, (10, 4)), axis=0)
        listing = partial(tuple, files[start : start + 10])
        name = f"{SECRET}{start}"
        videos.append(Video(name, 10, xywh, np.ones(10, bool), files[0].parent, listing, (160, 90), f"{name} class"))

    def predict(noise):
        return Tracks(tuple(Track((video.xywh + random.normal(0, noise, (10, 4)))[None]) for video in videos))

    return TrackingTruth(tuple(videos)), predict


def _navigation(random, files):
    half, frame = FRAMES // 2, np.arange(FRAMES)
    drives = tuple(
        Drive(f"{SECRET}{start}", start, start + half, (), files[0].parent, files[start : start + half])
        for start in (0, half)
    )
    steering, collision = np.sin(frame / 7) / 2, (frame > 100).astype(float)
    truth = NavigationTruth(drives, np.where(frame < half, steering, np.nan), np.where(frame < half, np.nan, collision))

    def predict(noise):
        wobble = random.normal(0, noise / 15, (2, FRAMES))
        return Navigations(steering + wobble[0], np.clip(collision + wobble[1], 0, 1))

    return truth, predict


_TASKS = {
    "voc2007": partial(_detection, objects_an_image=3),
    "dac-sdc-2019-gpu": partial(_detection, objects_an_image=1),
    "got10k": _tracking,
    "dronet": _navigation,
}
