"""From the arguments of `run` or `study` to its result."""

import dataclasses
import hashlib
import math
import time
import warnings
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from evojax_core.core import checks
from evojax_core.core.status import Status
from evojax_core.running import plan, sweep
from evojax_core.running.assignment import Assignment
from evojax_core.running.censoring import is_cut
from evojax_core.running.checkpoint import Checkpoint, Snapshot
from evojax_core.running.driver import Driver
from evojax_core.running.host import precision
from evojax_core.running.ledger import Ledger
from evojax_core.running.progress import Progress
from evojax_core.running.stopping import read_rules
from evojax_core.running.task import Task
from evojax_core.running.team import Team
from evojax_core.storage.configuration import Configuration, describe
from evojax_core.storage.shelf import as_folder

LARGE_FIELDS = ("best_x", "state", "logs")


@dataclasses.dataclass
class Experiment:
    """Everything that decides the result. `owner` is "run" or "study"."""

    owner: str
    base: sweep.Point
    key: jax.Array
    task_of: Callable[[sweep.Point], Task]
    stop: Any
    axes: list[sweep.Axis] = dataclasses.field(default_factory=list)
    runs: int = 1
    first_index: int = 0
    keep: tuple[str, ...] = LARGE_FIELDS

    def perform(self, team: Team, chunk: int | None, checkpoint: Any, progress: Any) -> Any:
        start, (rules, seconds) = time.monotonic(), read_rules(self.owner, self.stop)
        if progress not in (None, False, True):
            fix = "Pass True, False or None"
            raise ValueError(checks.complaint(self.owner, "progress", progress, fix))
        jobs = self.runs * math.prod(len(axis.values) for axis in self.axes)
        checks.as_count(self.owner, "runs times points", jobs)
        points = list(sweep.points(self.owner, self.axes, self.base))
        parts, cases = plan.divide(points, self.task_of)
        if parts[0].hosts and team.shares > 1:
            raise ValueError(
                f"{self.owner}: devices cannot share a Host's evaluations. Give it an `executor`."
            )
        if not (chunk or rules) and parts[0].first.budget is None and cases[0].target is None:
            if len(parts) > 1:
                raise ValueError(
                    "study: with WallTime alone, the first form of algorithm and problem would "
                    "take all the time. Add a `budget`, or make a study for each."
                )
            chunk = jobs  # only the clock ends these runs, so none could wait for a lane
        users_x64 = bool(jax.enable_x64.value)

        with precision(parts[0].task.problem):
            assignments = [
                Assignment(i, part, part.plan(self.key, self.runs, self.first_index), self.keep)
                for i, part in enumerate(parts)
            ]
            grid = tuple((axis.name, axis.labels) for axis in self.axes)
            members = [np.array(part.members) for part in parts]
            ledger = Ledger.blank(
                members, [a.shapes.result for a in assignments], grid, cases, self.runs
            )
            snapshot = Snapshot(ledger, 0, [], single=self.owner == "run")
            configuration = self._describe(parts[0])
            configuration |= sweep.describe_axes(self.axes, self.base, points)
            self._require_agreement(team, configuration)
            if checkpoint is not None:
                code = {k: v for a in assignments for k, v in a.describe_code().items()}
                folder = as_folder(self.owner, "checkpoint", checkpoint)
                checkpoint = Checkpoint(folder, configuration | code, team)
                snapshot = checkpoint.restore(snapshot)
            deadline = math.inf if seconds is None else start + seconds
            driver = Driver(assignments, snapshot, team, chunk, checkpoint, deadline)
            most = self.runs * sum(float(case.budget) for case in cases)
            bar = Progress(progress if team.rank == 0 else False, jobs, most, seconds)
            failure = driver.drive(bar, users_x64)

        result = snapshot.outcome(configuration, on_device=not parts[0].hosts)
        if failure is not None:
            raise with_partial_result(failure, result)
        if driver.ending == Status.INTERRUPTED or np.any(result.status == Status.NOT_STARTED):
            done = int(np.sum(~is_cut(result.status)))
            warnings.warn(
                f"{self.owner}: stopped with {done} of {jobs} runs finished; see `status`.",
                stacklevel=3,
            )
        return result

    def _describe(self, first: plan.Part) -> Configuration:
        algorithm, problem, budget, target = first.first
        return describe(
            call=self.owner,
            sweep=", ".join(f"{axis.name} {_brief(axis.labels)}" for axis in self.axes) or None,
            algorithm=algorithm,
            problem=problem,
            key=jax.random.key_data(self.key),
            runs=self.runs,
            index=self.first_index,
            budget=None if budget is None else int(first.task.budget),
            target=None if target is None else float(target),
            monitors=first.task.monitors,
            stop=first.task.rules,
            keep=", ".join(self.keep),
            x64=jax.enable_x64.value,
        )

    def _require_agreement(self, team: Team, configuration: Configuration) -> None:
        if team.processes > 1:
            digest = hashlib.blake2b(repr(sorted(configuration.items())).encode()).digest()
            digests = team.share(np.frombuffer(digest, np.uint8))
            if (digests != digests[0]).any():
                raise ValueError(
                    f"{self.owner}: the processes were given different arguments. Pass the same "
                    "ones, the key included, or devices=jax.local_devices() for separate studies."
                )


def _brief(labels: tuple[Any, ...]) -> str:
    text = repr(list(labels))
    digest = hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
    return text if len(labels) <= 20 else f"[{len(labels)} values, {digest}]"


def with_partial_result(error: BaseException, result: Any) -> BaseException:
    note = "The work done before this error is in its `partial_result`, and in any checkpoint."
    if note not in getattr(error, "__notes__", ()):
        error.add_note(note)
    vars(error)["partial_result"] = result
    return error
