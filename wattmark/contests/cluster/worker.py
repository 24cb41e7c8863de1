"""What a Dask worker does for the host: keep copied files, and make a run whose record it hands back."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from distributed import get_worker, secede

from wattmark.core.errors import SetupError
from wattmark.core.version import VERSION
from wattmark.harness.agent import cache
from wattmark.harness.agent.faults import TargetError
from wattmark.harness.frames import Frames
from wattmark.harness.job import Job
from wattmark.harness.record import DATA_FILES, FACTS
from wattmark.harness.run import run_job

Piece = tuple[str, bytes, bool]
"""A file's SHA-256, its next bytes, and whether they are its last."""


def missing(version: str, files: Sequence[tuple[str, int]]) -> list[str]:
    if version != VERSION:
        raise SetupError(f"the worker has Wattmark {VERSION} and the host {version}; install the same on both")
    return cache.missing(files)


def receive(sender: str, pieces: Sequence[Piece]) -> None:
    for sha256, data, last in pieces:
        part = Path(cache.cache_folder(), f"{sha256}.{sender}.part")
        with open(part, "a+b") as file:
            file.write(data)
            if last:
                part.unlink()
                file.seek(0)
                try:
                    cache.store(sha256, iter(partial(file.read, 1 << 20), b""))
                except TargetError as error:
                    raise SetupError(str(error)) from None


def run(job: Job) -> dict[str, bytes]:
    """The record's files. Every attempt starts afresh, so that no record is ever made on two boards."""
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    # The thread only waits for its board, so a worker may drive more boards than it has threads.
    secede()

    def stop_if_abandoned(step: str, done: int, total: int) -> None:
        if task.state == "cancelled":
            raise SetupError("the host no longer wants this run")

    with tempfile.TemporaryDirectory(prefix="wattmark-record-") as folder:
        record = run_job(_from_cache(job), Path(folder), progress=stop_if_abandoned)
        return {name: (record.path / name).read_bytes() for name in (*DATA_FILES, FACTS)}


def _from_cache(job: Job) -> Job:
    folder = Path(cache.cache_folder())
    frames = [replace(frame, file=folder / frame.sha256) for frame in job.frames.frames]
    files = tuple(replace(file, path=folder / file.sha256) for file in job.package.files)
    return replace(job, frames=Frames(job.frames.workload, frames), package=replace(job.package, files=files))
