"""The held-out score during a run."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp

from evojax_core.core import checks
from evojax_core.core.control import when
from evojax_core.core.monitor import Monitor, Search, Transition
from evojax_core.core.struct import static
from evojax_core.monitors import TraceLog
from evojax_core.neuro.task import NetworkTask
from evojax_core.problems.wrapped import Wrapped


class HeldOut(Monitor[TraceLog]):
    """Trace `task.test` of the algorithm's answer as "held_out". It is not charged to the budget.

    Args:
        every: The generations between two tests. The first follows the first generation.
        length: The number of records, as for `Trace`.
    """

    every: int = static(default=10)
    _: KW_ONLY
    length: int = static(default=1000)

    def __post_init__(self) -> None:
        checks.count(self, "every")
        checks.count(self, "length", 2, 2**24)

    def init(self, search: Search, state: Any) -> TraceLog:
        log = TraceLog.empty(self.length, {"held_out": state.cost.value})
        # Before the first test, no rule that reads the score may fire.
        return log.replace(records=log.records | {"held_out": log.records["held_out"] + jnp.nan})

    def update(self, search: Search, log: TraceLog, step: Transition) -> TraceLog:
        task = step.later.problem
        while isinstance(task, Wrapped):
            task = task.problem
        if not isinstance(task, NetworkTask):
            raise TypeError(
                "HeldOut: it needs `run` or `study` on a Supervised or Control task. In your own "
                "loop, call task.test."
            )

        def test(old: Any) -> Any:
            weights = task.weights(search.algorithm.solution(step.after), task.statistics)
            return task.test(weights).astype(old.dtype)

        generation = step.before.generation
        due = (step.after.generation > generation) & (generation % self.every == 0)
        score = when(due, test, jnp.zeros((), log.records["held_out"].dtype))
        return log.extended(due, step.evaluations, {"held_out": score})
