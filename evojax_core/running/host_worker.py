"""Lanes whose objective is a `Host`: one compiled call for each batch, and Python in between."""

import functools
import time
from collections.abc import Generator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

from evojax_core.core import random
from evojax_core.core.algorithm import Batch
from evojax_core.core.keys import wrap_keys
from evojax_core.running import lanes as on_device
from evojax_core.running.course import Course, Run
from evojax_core.running.interrupts import Interrupts
from evojax_core.running.lanes import Lanes
from evojax_core.running.plan import Plan
from evojax_core.running.worker import SLICE_SECONDS, Worker


def _absorb(course: Course, run: Run, batch: Batch, fitness: Any, known: Any) -> Run:
    return course.absorb(run, wrap_keys(batch).replace(active=known), fitness, fitness)


def _propose(course: Course, run: Run) -> tuple[Batch, Any]:
    batch = course.propose(run)
    is_stochastic = course.task.problem.stochastic
    return batch, random.bits(course.keys(run)[1], batch.active.shape) if is_stochastic else None


@jax.jit
def _batch_shapes(plan: Plan, lanes: Lanes) -> Batch:
    return on_device.on_runs(plan, _propose)(on_device.each(plan.own)(lanes.job), lanes.run)[0]


@functools.partial(jax.jit, static_argnames=("period", "keep"))
def _exchange(
    plan: Plan,
    lanes: Lanes,
    batch: Batch,
    notes: Any,
    queue: Any,
    waiting: Any,
    period: int,
    keep: tuple[str, ...] | None,
) -> Any:
    """Learn from the known rows of `batch`, refill, and propose the next one."""
    own = on_device.each(plan.own)(lanes.job)
    run = on_device.on_runs(plan, _absorb)(own, lanes.run, batch, *notes)
    told = lanes.after_step(run, period, notes[1].any())
    lanes, own, places, taken = on_device.refill(plan, told, queue, jnp.int32(0), waiting[0])
    displaced = None
    if keep is not None:
        order = jnp.argsort(places)
        leaving = told.job, on_device.kept(run, keep)
        displaced = jax.tree.map(lambda leaf: leaf[order], leaving)
    return lanes, displaced, taken[None], *on_device.on_runs(plan, _propose)(own, lanes.run)


class HostWorker(Worker):
    """`notes` are the fitness of each row of the current batches, and whether it is known yet."""

    def __init__(self, *arguments: Any, x64: bool) -> None:
        """`x64` is the user's setting, under which their function runs."""
        super().__init__(*arguments)
        self._x64 = x64
        self._calls: Generator[None, None, None] | None = None
        self._batch: Any = None

    def work(self, interrupts: Interrupts) -> None:
        end = time.monotonic() + SLICE_SECONDS
        if self._batch is None:
            self._open()
        while not interrupts.count and time.monotonic() < end:
            self._calls = self._calls or self._evaluate()
            with jax.enable_x64(self._x64), interrupts.immediately():
                if any(time.monotonic() >= end for _ in self._calls):
                    return
            self._calls = None
            active, self.notes = self._next_batches(self.notes), self._blank_notes(self.width)
            if not active.any():
                return

    def stop(self) -> None:
        if self._calls is not None:
            self._calls.close()

    def conclude(self) -> None:
        """The result also counts the known rows of unfinished batches."""
        if self._batch is not None and self.notes[1].any():
            self.waiting = [self.waiting[0][:0]]
            self._next_batches(self.notes)
        self.settle()

    def _mesh(self, jobs: int) -> Mesh | None:
        return self.team.mesh(1)

    def _blank_notes(self, lanes: int) -> Any:
        shape = lanes, self.assignment.part.first.algorithm.batch_size
        return np.zeros(shape), np.zeros(shape, bool)

    def _open(self) -> None:
        """Propose the first batches, or again those that a checkpoint was saved in."""
        shapes = _batch_shapes.eval_shape(self.plan, self.lanes)
        blank = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        self._batch = self._placed(blank, self.layout)
        self._next_batches(self._blank_notes(self.width))

    def _next_batches(self, notes: Any) -> Any:
        self.lanes, displaced, taken, self._batch, self._seeds = _exchange(
            self.plan,
            self.lanes,
            self._batch,
            notes,
            *self._queue(self.width),
            period=self.period,
            keep=self.keep,
        )
        self._account(displaced, np.asarray(taken))
        return np.asarray(self._batch.active)

    def _evaluate(self) -> Generator[None, None, None]:
        fitness, known = (note.reshape(-1) for note in self.notes)

        def store(rows: Any, values: Any) -> None:
            fitness[rows], known[rows] = values, True

        x, seeds = jax.tree.map(
            lambda leaf: np.asarray(leaf).reshape(len(known), *leaf.shape[2:]),
            (self._batch.x, self._seeds),
        )
        rows = np.flatnonzero(np.asarray(self._batch.active).ravel() & ~known)
        hosts, lanes = self.assignment.part.hosts, rows // self.notes[1].shape[1]
        points = np.asarray(self.lanes.job)[lanes] // self.assignment.plan.runs
        points_of: dict[int, list[int]] = {}
        for point in dict.fromkeys(points.tolist()):
            points_of.setdefault(id(hosts[point]), []).append(point)
        for group in points_of.values():
            own = rows if len(points_of) == 1 else rows[np.isin(points, group)]
            yield from hosts[group[0]].calls(x, seeds, own, store)
