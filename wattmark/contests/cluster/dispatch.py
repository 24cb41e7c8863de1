"""Handing a contest's runs to the boards that a cluster's workers declare, one run a board at a time."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from wattmark.contests.schedule import ChangedSubmissionError, Slot
from wattmark.core.errors import SetupError, listed, missing_extra
from wattmark.core.progress import Progress
from wattmark.files.writing import new_folder, write_atomically
from wattmark.harness.job import Job
from wattmark.harness.session import RunInterruptedError
from wattmark.harness.targets import Target
from wattmark.records.store import set_aside

ATTEMPTS = 3
WORKER_PATIENCE_S = 30
"""How long runs wait while no worker offers their target. One that was lost is usually restarted sooner."""
LOOK_EVERY_S = 0.5
MOST_BOARDS = 256


@dataclass(frozen=True)
class _Board:
    worker: str
    target: Target
    worker_name: str

    @property
    def device(self) -> str:
        """Two workers may reach the same board, while `local` is each worker's own machine."""
        return self.worker if self.target.is_local else self.target.address


@dataclass(eq=False)
class _Run:
    slot: Slot
    lost_on: Counter[str] = field(default_factory=Counter)
    offered_at: float = field(default_factory=time.monotonic)


def require_private(address: str) -> None:
    """Hidden frames travel to every worker, by way of the scheduler."""
    scheme, _, place = address.rpartition("://")
    host = place.rpartition(":")[0].strip("[]") or place
    with suppress(ValueError):
        if scheme in ("tls", "wss", "inproc") or host == "localhost" or ip_address(host).is_loopback:
            return
    raise SetupError(f"the frames would go to {address} unencrypted; use tls://, or give --allow-unencrypted")


def run_on_cluster(slots: Sequence[Slot], scheduler: str, progress: Progress, allow_unencrypted: bool) -> None:
    if not slots:
        return
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("cluster", "--scheduler") from None
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise SetupError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    # The client closes first, which cancels the runs that the threads are waiting for.
    with ThreadPoolExecutor(MOST_BOARDS) as threads, client:
        _Dispatcher(client, threads, slots, allow_unencrypted).run(progress)


class _Dispatcher:
    def __init__(
        self, client: Any, threads: ThreadPoolExecutor, slots: Sequence[Slot], allow_unencrypted: bool
    ) -> None:
        self._allow_unencrypted = allow_unencrypted
        self._client, self._threads, self._count = client, threads, len(slots)
        self._waiting = [_Run(slot) for slot in slots]
        self._running: dict[Future[None], tuple[_Run, _Board]] = {}
        self._unfit: dict[_Board, SetupError] = {}
        self._served: set[str] = set()

    def run(self, progress: Progress) -> None:
        while self._waiting or self._running:
            progress("Running on the cluster", self._count - len(self._waiting) - len(self._running), self._count)
            workers = self._client.scheduler_info(n_workers=-1).get("workers", {})
            for run in list(self._waiting):
                self._place(run, list(self._boards(run.slot, workers)))
            if not self._running:
                time.sleep(LOOK_EVERY_S)
            for future in wait(self._running, LOOK_EVERY_S, FIRST_COMPLETED).done:
                self._settle(future, *self._running.pop(future))

    def _boards(self, slot: Slot, workers: dict[str, Any]) -> Iterator[_Board]:
        for address, worker in workers.items():
            for target in slot.pool.targets:
                board = _Board(address, target, str(worker.get("name", address)))
                if worker["resources"].get(target.address, 0) >= 1 and board not in self._unfit:
                    yield board

    def _place(self, run: _Run, boards: list[_Board]) -> None:
        if not boards:
            if time.monotonic() - run.offered_at > WORKER_PATIENCE_S:
                self._give_up(run)
            return
        run.offered_at = time.monotonic()
        busy = {board.device for _, board in self._running.values()}
        # A run that was lost waits for another board, where there is one.
        fewest_losses = min(run.lost_on[board.device] for board in boards)
        for board in boards:
            if board.device not in busy and run.lost_on[board.device] == fewest_losses:
                self._waiting.remove(run)
                self._running[self._threads.submit(self._attempt, run.slot, board)] = run, board
                return

    def _give_up(self, run: _Run) -> None:
        pool = run.slot.pool
        causes = [str(error) for board, error in self._unfit.items() if board.target in pool.targets]
        declared = " ".join(f"{target.address}=1" for target in pool.targets)
        error = SetupError(
            f"no worker can run on the target {pool.name}: "
            + (listed(causes) or f"start one with dask worker SCHEDULER --resources '{declared}'")
        )
        if pool.name not in self._served:
            raise error
        run.slot.error = error
        self._waiting.remove(run)

    def _attempt(self, slot: Slot, board: _Board) -> None:
        from wattmark.contests.cluster.worker import run_on_worker

        def make(job: Job, record: Path) -> None:
            files = run_on_worker(self._client, board.worker, job)
            if record.exists():
                set_aside(record)
            with new_folder(record) as draft:
                for name, content in files.items():
                    write_atomically(draft / name, content)

        assert slot.record
        if not self._allow_unencrypted:
            require_private(board.worker)
        # Where workers are the boards, any number of them may come and go.
        name = board.worker_name if board.target.is_local else board.target.host if len(slot.pool.targets) > 1 else None
        with slot.planned_job() as job:
            slot.boards.run_on(replace(job, target=replace(board.target, folder=None), board=name), slot.record, make)

    def _settle(self, future: Future[None], run: _Run, board: _Board) -> None:
        """A submission's own failure is a record like any other, so only our faults get here."""
        try:
            future.result()
        except RunInterruptedError as error:
            self._served.add(run.slot.pool.name)
            run.lost_on[board.device] += 1
            if run.lost_on.total() == ATTEMPTS:
                run.slot.error = error
                return
        except ChangedSubmissionError as error:
            run.slot.error = error
            return
        except SetupError as error:
            self._unfit[board] = run.slot.boards.unfit[board.device] = error
        else:
            self._served.add(run.slot.pool.name)
            return
        run.offered_at = time.monotonic()
        self._waiting.insert(0, run)
