"""Feeds one part's jobs to the lanes of this process, and enters what comes back in the ledger."""

import abc
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from evojax_core.core.status import Status
from evojax_core.running.assignment import Assignment
from evojax_core.running.interrupts import Interrupts
from evojax_core.running.lanes import NO_JOB, Lanes
from evojax_core.running.ledger import Ledger
from evojax_core.running.team import Team
from evojax_core.running.width import default_width
from evojax_core.storage.structure import refilled

SLICE_SECONDS = 0.2


class Worker(abc.ABC):
    """Each job has a home device, so the order of work never depends on timing.

    Attributes:
        shards: How many devices have lanes of their own.
        notes: Host arrays with a row for each lane, which a checkpoint keeps with it.
        keep: What to return of displaced runs; None if every job has its own lane.
    """

    def __init__(
        self, assignment: Assignment, ledger: Ledger, team: Team, chunk: int | None, saved: Any
    ) -> None:
        self.assignment, self.ledger, self.team = assignment, ledger, team
        jobs = np.arange(assignment.jobs, dtype=np.int32)[team.own]
        self.mesh = self._mesh(max(len(jobs), 1))
        self.shards = 1 if self.mesh is None or team.by_population else self.mesh.size
        self.load = max(-(-len(jobs) // self.shards), 1)
        self.platform, step = team.devices[0].platform, assignment.shapes.footprint
        width = chunk or default_width(step, self.load, assignment.uneven, self.platform)
        self._first_width = min(width, self.load)
        self.period = assignment.part.first.algorithm.period
        # JAX cannot put a Python float on several hosts in one step.
        self.plan = self._placed(jax.device_put(assignment.plan), PartitionSpec())
        self._adopt(*(self._restored(saved) if saved else self._blank(self._first_width)))

        is_new = ledger.sheets[assignment.number].status[jobs] == Status.NOT_STARTED
        jobs = jobs[is_new & ~np.isin(jobs, self.lanes.job)]
        # Run by run, so that a study that ends early has covered the sweep evenly.
        jobs = jobs[np.argsort(jobs % assignment.plan.runs, kind="stable")]
        self.waiting = [jobs[self._home(jobs) == shard] for shard in range(self.shards)]

    @abc.abstractmethod
    def work(self, interrupts: Interrupts) -> None:
        """Go on for about `SLICE_SECONDS`."""

    def stop(self) -> None:  # noqa: B027
        """End whatever goes on between calls of `work`."""

    @property
    def busy(self) -> bool:
        return any(map(len, self.waiting)) or bool(np.any(np.asarray(self.lanes.running)))

    def totals(self) -> Any:
        """The runs of the whole study that this process has finished, and its evaluations."""
        occupied = np.sum(np.asarray(self.lanes.job) != NO_JOB)
        running = np.asarray(self.lanes.running).sum()
        evaluations = np.asarray(self.lanes.run.state.evaluations).sum(dtype=float)
        return self._entered + np.array([occupied - running, evaluations])

    def settle(self) -> None:
        """Enter the runs that are still in lanes, finished or not."""
        self._enter(self.lanes.job, self.lanes.run)

    def conclude(self) -> None:
        """The last `settle`."""
        self.settle()

    def saved(self) -> Any:
        """What a new worker needs to go on from here."""
        layout = {"width": self._first_width, "narrowed": self._narrowed}
        return layout | {"lanes": jax.device_get(self.lanes), "notes": self.notes}

    def narrow(self, width: int) -> None:
        """Go on with fewer lanes. No job may be waiting."""
        self.settle()
        self._adopt(*self._repack(jax.device_get(self.lanes), self.notes, width), narrowed=True)

    def _restored(self, saved: list[Any]) -> tuple[Lanes, Any, bool]:
        """This process's lanes: exactly as saved, unless the processes, devices or chunk differ."""
        if len(saved) == self.team.stride:
            own = saved[self.team.own.start]
            if (len(own["lanes"].running), own["width"]) == (self.shards, self._first_width):
                lanes = own["lanes"]
                run = refilled(self.assignment.shapes.lane, lanes.run)
                return lanes.replace(run=run), own["notes"], bool(own["narrowed"])
        pairs = [(other["lanes"], other["notes"]) for other in saved]
        lanes, notes = jax.tree.map(lambda *leaves: np.concatenate(leaves), *pairs)
        return *self._repack(lanes, notes, self._first_width), False

    def _adopt(self, lanes: Lanes, notes: Any, narrowed: bool = False) -> None:
        self.lanes, self.notes, self._narrowed = self._placed(lanes, self.layout), notes, narrowed
        self.width = len(lanes.job) // self.shards
        self.keep = None if narrowed or self.load <= self.width else self.assignment.keep
        self.ledger.forget(self.assignment.number, lanes.job[lanes.job != NO_JOB])
        self._entered = self.ledger.totals(self.team.own)

    @property
    def layout(self) -> PartitionSpec:
        is_shared = self.mesh is None or self.team.by_population
        return PartitionSpec() if is_shared else PartitionSpec(*self.mesh.axis_names)  # type: ignore[union-attr]

    def _mesh(self, jobs: int) -> Mesh | None:
        return self.team.mesh(jobs)

    def _blank_notes(self, lanes: int) -> Any:
        return None

    def _home(self, jobs: Any) -> Any:
        return jobs // self.team.stride % self.shards

    def _placed(self, tree: Any, layout: PartitionSpec) -> Any:
        """`tree` where the program's own output will be, so that it compiles only once."""
        return tree if self.mesh is None else jax.device_put(tree, NamedSharding(self.mesh, layout))

    def _queue(self, length: int) -> tuple[Any, Any]:
        """The next jobs of each device, and how many it has left."""
        queue = np.full((self.shards, length), NO_JOB, np.int32)
        for row, jobs in zip(queue, self.waiting, strict=True):
            row[: len(jobs)] = jobs[:length]
        return queue.ravel(), np.array(list(map(len, self.waiting)), np.int32)

    def _account(self, displaced: Any, taken: Any) -> None:
        """Note that each device started `taken` jobs, in place of the `displaced` runs."""
        self.waiting = [jobs[count:] for jobs, count in zip(self.waiting, taken, strict=True)]
        if displaced is not None and taken.any():
            jobs, runs = displaced
            used = np.arange(len(jobs) // self.shards) < taken[:, None]
            self._entered += self._enter(np.where(used.ravel(), jobs, NO_JOB), runs)

    def _enter(self, jobs: Any, runs: Any) -> Any:
        jobs = np.asarray(jobs)
        rows = np.flatnonzero(jobs != NO_JOB)
        if not len(rows):
            return 0
        results = self.assignment.results(runs)
        self.ledger.enter(self.assignment.number, jobs[rows], results, rows)
        return np.array([len(rows), results.evaluations[rows].sum(dtype=float)])

    def _repack(self, old: Lanes, old_notes: Any, width: int) -> tuple[Lanes, Any]:
        """Our running lanes on their home devices, with `width` lanes on each if they fit."""
        live = np.flatnonzero(~old.idle & (old.job % self.team.stride == self.team.own.start))
        groups = [live[self._home(old.job[live]) == shard] for shard in range(self.shards)]
        width = max(width, *map(len, groups))
        lanes, notes = self._blank(width)
        places = [shard * width + np.arange(len(rows)) for shard, rows in enumerate(groups)]
        for new, source in zip(
            jax.tree.leaves((lanes.job, lanes.run, notes)),
            jax.tree.leaves((old.job, old.run, old_notes)),
            strict=True,
        ):
            new[np.concatenate(places)] = source[np.concatenate(groups)]
        return lanes.replace(running=np.array(list(map(len, groups)), np.int32)), notes

    def _blank(self, width: int) -> tuple[Lanes, Any]:
        count = self.shards * width
        run = jax.tree.map(
            lambda s: np.zeros((count, *s.shape), s.dtype), self.assignment.shapes.lane
        )
        run.status[:] = Status.NOT_STARTED
        job: Any = np.full(count, NO_JOB, np.int32)
        zeros: Any = np.zeros(self.shards, np.int32)
        return Lanes(job, run, zeros, zeros, zeros), self._blank_notes(count)
