"""Every improvement of the best fitness, with the number of its evaluation."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core import checks
from evojax_core.core.control import any_run, count_dtype, increment
from evojax_core.core.cost import Cost
from evojax_core.core.monitor import Monitor, Search, Transition
from evojax_core.core.struct import Struct, static
from evojax_core.monitors.thinning import slot_ends


class ImprovementsLog(Struct):
    """The first `size` entries along the last axis are records. `analysis` reads them.

    Attributes:
        evaluations: The 1-based number of each record's evaluation.
        costs: Its cost. The first evaluation is always a record, even if it failed.
        found: The number of improvements. Where it exceeds `size`, some were merged.
    """

    evaluations: Array
    costs: Cost
    size: Array
    found: Array


class Improvements(Monitor[ImprovementsLog]):
    """Record each evaluation that beats all before it, to analyse any target or budget later.

    The first `length // 2` records are all kept. A later one replaces the one before it if their
    numbers are close, by default within 1.5%.
    """

    length: int = static(default=2000)

    def __post_init__(self) -> None:
        checks.count(self, "length", 4, 2**24)

    def init(self, search: Search, state: Any) -> ImprovementsLog:
        numbers, none = jnp.zeros(self.length, count_dtype()), jnp.int32(0)
        return ImprovementsLog(numbers, Cost.worst((self.length,)), none, none)

    def update(self, search: Search, log: ImprovementsLog, step: Transition) -> ImprovementsLog:
        active = step.batch.active
        numbers = step.evaluations - active.sum(dtype=jnp.int32) + jnp.cumsum(active, dtype="i4")
        ends = slot_ends(self.length)

        def record_first(carry: tuple[ImprovementsLog, Array]) -> tuple[ImprovementsLog, Array]:
            log, better = carry
            row, found = jnp.argmax(better), better.any()
            # Slot i holds a number beyond `ends[i - 1]`, so no run can overflow the log.
            is_new = (log.size < self.length) & (numbers[row] > ends[log.size - 1])
            size = log.size + (found & (is_new | (log.size == 0)))
            slot, cost = jnp.where(found, size - 1, self.length), step.costs[row]
            log = ImprovementsLog(
                log.evaluations.at[slot].set(numbers[row], mode="drop"),
                Cost(
                    log.costs.value.at[slot].set(cost.value, mode="drop"),
                    log.costs.residual.at[slot].set(cost.residual, mode="drop"),
                ),
                size,
                increment(log.found, found.astype(jnp.int32)),
            )
            return log, better & (step.costs < cost)

        better = active & ((log.size == 0) | (step.costs < log.costs[log.size - 1]))
        return lax.while_loop(lambda carry: any_run(carry[1]), record_first, (log, better))[0]
