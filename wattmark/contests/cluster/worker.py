"""A run on a Dask worker. The host sends what the worker lacks; the worker makes the run and hands the record back."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from distributed import KilledWorker, get_worker, secede

from wattmark.core.errors import SetupError
from wattmark.core.version import VERSION
from wattmark.files.scratch import scratch_folder
from wattmark.harness.agent import cache
from wattmark.harness.agent.channel import TargetError
from wattmark.harness.frames import Frames
from wattmark.harness.job import Job
from wattmark.harness.session import RunInterruptedError, run_job
from wattmark.harness.targets import Connection
from wattmark.records.record import DATA_FILES, FACTS

Piece = tuple[str, bytes, bool]
"""A file's SHA-256, its next bytes, and whether they are its last."""

MESSAGE_BYTES = 16 << 20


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

    with (
        scratch_folder() as folder,
        closing(Connection(job.target)) as connection,
    ):
        record = run_job(_from_cache(job), connection, Path(folder), progress=stop_if_abandoned)
        return {name: (record.path / name).read_bytes() for name in (*DATA_FILES, FACTS)}


def _from_cache(job: Job) -> Job:
    folder = Path(cache.cache_folder())
    frames = [replace(frame, file=folder / frame.sha256) for frame in job.frames.frames]
    files = tuple(replace(file, path=folder / file.sha256) for file in job.submission.files)
    wheels = tuple(replace(wheel, path=folder / wheel.sha256) for wheel in job.wheels)
    submission = replace(job.submission, files=files)
    return replace(job, frames=Frames(job.frames.workload, frames), submission=submission, wheels=wheels)


def run_on_worker(client: Any, address: str, job: Job) -> dict[str, bytes]:
    """The record's files, by name. Raises RunInterruptedError if the worker or its board is lost on the way."""
    try:
        _send_files(client, address, job)
        # Held by that worker alone, so if it is lost Dask cancels the run instead of waiting for it to return.
        sent = client.scatter(job, workers=[address], direct=False, hash=False)
        future = client.submit(
            run,
            sent,
            key=f"wattmark-{secrets.token_hex(8)}",
            workers=[address],
            resources={job.target.address: 1},
        )
        files: dict[str, bytes] = future.result()
    except (CancelledError, KilledWorker, OSError) as error:
        raise RunInterruptedError(f"lost the worker {address}: {error}") from None
    except ImportError as error:
        raise SetupError(
            f"install Wattmark and its plug-ins on the scheduler and on the worker {address}: {error}"
        ) from None
    return files


def _send_files(client: Any, address: str, job: Job) -> None:
    paths = {frame.sha256: frame.file for frame in job.frames.frames}
    paths |= {file.sha256: file.path for file in (*job.submission.files, *job.wheels) if file.link is None}
    sizes = [(sha256, path.stat().st_size) for sha256, path in paths.items()]
    lacking = client.run(missing, VERSION, sizes, workers=[address])[address]
    sender = secrets.token_hex(8)
    for pieces in _messages((sha256, paths[sha256]) for sha256 in lacking):
        client.run(receive, sender, pieces, workers=[address])


def _messages(files: Iterable[tuple[str, Path]]) -> Iterator[list[Piece]]:
    """Small files travel together and large ones in pieces."""
    pieces: list[Piece] = []
    size = 0
    for sha256, path in files:
        with open(path, "rb") as file:
            last = False
            while not last:
                data = file.read(MESSAGE_BYTES)
                last, size = len(data) < MESSAGE_BYTES, size + len(data)
                pieces.append((sha256, data, last))
                if size >= MESSAGE_BYTES:
                    yield pieces
                    pieces, size = [], 0
    if pieces:
        yield pieces
