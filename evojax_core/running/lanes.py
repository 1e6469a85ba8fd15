"""A fixed number of runs that step together on one device. Finished lanes take new jobs.

When no job is left and most lanes stand idle, the host moves the rest into fewer lanes. When
either happens depends on the runs alone, never on the clock or on where the host paused them. So a
study that is resumed repeats the uninterrupted one bit for bit.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core.control import select, tally, when
from evojax_core.core.keys import unwrap_keys, wrap_keys
from evojax_core.core.status import Status
from evojax_core.core.struct import Struct
from evojax_core.running.course import Course, Run
from evojax_core.running.plan import Plan

NO_JOB = -1

# A refill costs about this many steps. Waiting until idle lanes have wasted as much is optimal.
_REFILL_STEPS = 4
NARROWING = 4
MOST_WASTE = 2**30


class Lanes(Struct):
    """The counters have one entry for each device.

    Attributes:
        running: How many lanes are.
        phase: Steps since all lanes started together, modulo the algorithm's period.
        waste: Steps that idle lanes have sat through since the last refill.
    """

    job: Array
    run: Run
    running: Array
    phase: Array
    waste: Array

    @property
    def idle(self) -> Array:
        return self.run.status != int(Status.RUNNING)

    @property
    def ended(self) -> Array:
        return self.running[0] == 0

    @property
    def due(self) -> Array:
        """Whether it is time to refill."""
        enough = self.waste[0] >= _REFILL_STEPS * len(self.job)
        return self.ended | (enough & (self.phase[0] == 0))

    def sparse(self, patience: Any) -> Any:
        """For each device, whether to narrow: few lanes run, and the rest have wasted enough."""
        width = len(self.job) // len(self.running)
        return (self.running * NARROWING <= width) & (self.waste >= patience)

    def after_step(self, run: Run, period: int, steps: Any = 1) -> "Lanes":
        running, idle = tally(run.status == Status.RUNNING, run.status != Status.RUNNING)
        waste = jnp.minimum(self.waste + steps * idle, MOST_WASTE)
        phase = (self.phase + steps) % period if period > 1 else self.phase
        return Lanes(self.job, run, running[None], phase, waste)


def each(function: Callable[..., Any]) -> Callable[..., Any]:
    """`vmap` over lanes. One lane goes without it, which would turn slices into gathers."""

    def mapped(*arguments: Any) -> Any:
        if len(jax.tree.leaves(arguments)[0]) > 1:
            return jax.vmap(function)(*arguments)
        result = function(*jax.tree.map(lambda leaf: leaf[0], arguments))
        return jax.tree.map(lambda leaf: leaf[None], result)

    return mapped


def refill(plan: Plan, lanes: Lanes, queue: Array, first: Array, waiting: Array) -> Any:
    """If due, start jobs `queue[first:waiting]` in idle lanes.

    Returns:
        The lanes; what sets each apart; the place in `queue` that each took its job from, which
        is past the end for the others; and how many jobs started.
    """
    due = lanes.due & (first < waiting)
    place = first + jnp.cumsum(lanes.idle, dtype=jnp.int32) - 1
    fresh = due & lanes.idle & (place < waiting)
    job = jnp.where(fresh, queue[place], lanes.job)
    own = each(plan.own)(job)

    def restart(own: Any, job: Array, reset: Array, run: Run) -> Run:
        # Empty lanes get a real state too, since the objective sees their candidates.
        status = jnp.int32(jnp.where(job == NO_JOB, Status.NOT_STARTED, Status.RUNNING))
        start = unwrap_keys(plan.course(own).start()).replace(status=status)
        return select(reset, start, run)

    taken = fresh.sum(dtype=jnp.int32)
    phase, waste = jnp.where(lanes.ended, 0, lanes.phase), jnp.where(due, 0, lanes.waste)
    reset = fresh | (job == NO_JOB)
    run = when(reset.any(), lambda run: each(restart)(own, job, reset, run), lanes.run)
    lanes = Lanes(job, run, lanes.running + taken, phase, waste)
    return lanes, own, jnp.where(fresh, place, len(queue)), taken


def on_runs(plan: Plan, step: Callable[..., Any]) -> Callable[..., Any]:
    """`step(course, run, ...)` for each lane. Lanes hold keys as integers, as NumPy needs them."""
    return each(lambda own, run, *rest: unwrap_keys(step(plan.course(own), wrap_keys(run), *rest)))


def kept(run: Run, keep: tuple[str, ...]) -> Run:
    """`run` without the large fields that the result leaves out."""
    state = run.state.replace(
        inner=run.state.inner if "state" in keep else None,
        logs=run.state.logs if "logs" in keep else {},
    )
    run = run.replace(state=state, memories=(), environment=None)
    if "state" not in keep:
        run = run.replace(statistics=None)
    return run if "best_x" in keep else run.replace(best_genome=None, best_statistics=None)


def work(
    plan: Plan,
    lanes: Lanes,
    queue: Array,
    waiting: Array,
    steps: Array,
    patience: Array,
    period: int,
    keep: tuple[str, ...] | None,
) -> Any:
    """Up to `steps` steps on one device, whose next jobs begin with `queue`.

    Args:
        waiting: How many jobs are left, which may be more than `queue` holds.
        patience: The waste that justifies compiling for fewer lanes.
        keep: What to return of displaced runs; None if there will be none.

    Returns:
        The lanes; the job and the run that each entry of `queue` displaced; how many entries
        were taken; and the steps that were not used.
    """
    width, waiting = len(lanes.job), waiting[0]

    def leaving(lanes: Lanes) -> Any:
        return None if keep is None else (lanes.job, kept(lanes.run, keep))

    def is_over(lanes: Lanes) -> Array:
        return lanes.ended | lanes.sparse(patience)[0]

    def can_go_on(carry: Any) -> Array:
        lanes, _, taken, left = carry
        has_room = (waiting <= len(queue)) | (taken + width <= len(queue))
        return (left > 0) & has_room & ((taken < waiting) | ~is_over(lanes))

    def refill_and_step(carry: Any) -> Any:
        before, displaced, taken, left = carry
        lanes, own, places, started = refill(plan, before, queue, taken, waiting)
        displaced = jax.tree.map(
            lambda store, new: store.at[places].set(new, mode="drop"), displaced, leaving(before)
        )
        taken += started

        def can_step(carry: tuple[Lanes, Array]) -> Array:
            lanes, left = carry
            return (left > 0) & ~jnp.where(taken < waiting, lanes.due, is_over(lanes))

        def step(carry: tuple[Lanes, Array]) -> tuple[Lanes, Array]:
            lanes, left = carry
            return lanes.after_step(on_runs(plan, Course.advance)(own, lanes.run), period), left - 1

        lanes, left = lax.while_loop(can_step, step, (lanes, left))
        return lanes, displaced, taken, left

    empty = jax.tree.map(
        lambda leaf: jnp.zeros((len(queue), *leaf.shape[1:]), leaf.dtype), leaving(lanes)
    )
    carry = lanes, empty, jnp.int32(0), steps
    carry = (
        refill_and_step(carry)
        if keep is None
        else lax.while_loop(can_go_on, refill_and_step, carry)
    )
    lanes, displaced, taken, left = carry
    return lanes, displaced, taken[None], left[None]
