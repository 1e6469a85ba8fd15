"""The host's loop around a study: slices of work, with saving, reporting and stopping between."""

import contextlib
import time
from typing import Any

import numpy as np

from evojax_core.core.status import Status
from evojax_core.running.assignment import Assignment
from evojax_core.running.checkpoint import Checkpoint, Snapshot
from evojax_core.running.compiled_worker import CompiledWorker
from evojax_core.running.host_worker import HostWorker
from evojax_core.running.interrupts import Interrupts
from evojax_core.running.ledger import Ledger
from evojax_core.running.progress import Progress
from evojax_core.running.team import OTHER_FAILED, Team
from evojax_core.running.worker import Worker


class Driver:
    """Every decision is shared, so all processes save, stop and fail together."""

    def __init__(
        self,
        assignments: list[Assignment],
        start: Snapshot,
        team: Team,
        chunk: int | None,
        checkpoint: Checkpoint | None,
        deadline: float,
    ) -> None:
        self._assignments, self._team, self._chunk = assignments, team, chunk
        self._checkpoint, self._deadline, self._start = checkpoint, deadline, start
        self._failure: BaseException | None = None
        self.ending: Status | None = None

    @property
    def ledger(self) -> Ledger:
        return self._start.ledger

    def drive(self, progress: Progress, users_x64: bool) -> BaseException | None:
        """Fill the ledger. Returns the error that cut the study short, if there was one."""
        with Interrupts() as interrupts, contextlib.closing(progress):
            saved = self._start.workers
            for assignment in self._assignments[self._start.part :]:
                arguments = assignment, self.ledger, self._team, self._chunk, saved
                is_host = bool(assignment.part.hosts)
                worker = (
                    HostWorker(*arguments, x64=users_x64) if is_host else CompiledWorker(*arguments)
                )
                self._do_part(worker, interrupts, progress)
                saved = []
                if self.ending is not None:
                    break
            self.ledger.gather(self._team)
        if self.ending == Status.WALL_TIME:
            self.ledger.relabel(Status.INTERRUPTED, Status.WALL_TIME)
        return self._failure

    def _do_part(self, worker: Worker, interrupts: Interrupts, progress: Progress) -> None:
        number, busy, due = worker.assignment.number, True, False
        is_last = number + 1 == len(self._assignments)
        while busy and self.ending is None:
            with self._guard(interrupts):
                if due:
                    self._save(worker, number)
                if worker.busy:
                    worker.work(interrupts)
            flags = {
                "busy": worker.busy,
                "due": self._checkpoint is not None and self._checkpoint.due,
                "failed": self._failure is not None,
                "interrupted": interrupts.count > 0,
                "late": time.monotonic() >= self._deadline,
            }
            news = self._team.share(np.array([*flags.values(), *worker.totals()], float))
            busy, due, failed, interrupted, late = news[:, : len(flags)].any(0)
            progress.show(*news[: self._team.stride, len(flags) :].sum(0))
            if failed and self._failure is None:
                self._failure = RuntimeError(OTHER_FAILED)
            if failed or ((interrupted or late) and (busy or not is_last)):
                self.ending = Status.INTERRUPTED if failed or interrupted else Status.WALL_TIME
        worker.stop()
        with self._guard(interrupts):
            if busy:
                self._save(worker, number)
            elif is_last or due or self.ending is not None:
                self._save(worker, number + 1)
        worker.conclude()

    def _save(self, worker: Worker, part: int) -> None:
        if self._checkpoint is not None:
            start, is_over = time.monotonic(), part > worker.assignment.number
            worker.settle()
            self.ledger.gather(self._team)
            workers = [] if is_over else self._team.collect(worker.saved())
            self._checkpoint.save(self._start.replace(part=part, workers=workers), start)

    @contextlib.contextmanager
    def _guard(self, interrupts: Interrupts) -> Any:
        """Hold an error back until the work done so far is safe."""
        try:
            yield
        except KeyboardInterrupt:
            if interrupts.count > 1:
                raise
            interrupts.count = 1
        except (Exception, SystemExit) as error:
            if self._failure is not None:
                self._failure.add_note(f"The checkpoint was not saved either: {error}")
            self._failure = self._failure or error
