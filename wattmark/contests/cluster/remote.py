"""One attempt at a run on a worker, from the host's side: send what it lacks, wait, and take the record."""

import secrets
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from distributed import KilledWorker

from wattmark.contests.cluster import worker
from wattmark.core.errors import SetupError
from wattmark.core.version import VERSION
from wattmark.harness.job import Job
from wattmark.harness.run import RunInterruptedError

MESSAGE_BYTES = 16 << 20


def run_on_worker(client: Any, address: str, job: Job) -> dict[str, bytes]:
    """The record's files, by name. Raises RunInterruptedError if the worker or its board is lost on the way."""
    try:
        _send_files(client, address, job)
        # Held by that worker alone, so if it is lost Dask cancels the run instead of waiting for it to return.
        sent = client.scatter(job, workers=[address], direct=False, hash=False)
        future = client.submit(
            worker.run,
            sent,
            key=f"wattmark-{secrets.token_hex(8)}",
            workers=[address],
            resources={job.target.address: 1},
        )
        files: dict[str, bytes] = future.result()
    except (CancelledError, KilledWorker, OSError) as error:
        raise RunInterruptedError(f"lost the worker {address}: {error}") from None
    except ImportError as error:
        raise SetupError(f"install Wattmark on the scheduler and on the worker {address}: {error}") from None
    return files


def _send_files(client: Any, address: str, job: Job) -> None:
    paths = {frame.sha256: frame.file for frame in job.frames.frames}
    paths |= {file.sha256: file.path for file in job.package.files if file.link is None}
    sizes = [(sha256, path.stat().st_size) for sha256, path in paths.items()]
    missing = client.run(worker.missing, VERSION, sizes, workers=[address])[address]
    sender = secrets.token_hex(8)
    for pieces in _messages((sha256, paths[sha256]) for sha256 in missing):
        client.run(worker.receive, sender, pieces, workers=[address])


def _messages(files: Iterable[tuple[str, Path]]) -> Iterator[list[worker.Piece]]:
    """Small files travel together and large ones in pieces."""
    pieces: list[worker.Piece] = []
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
