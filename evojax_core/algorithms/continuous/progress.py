"""Stopping rules that look at the recent fitness values, in constant memory."""

import jax.numpy as jnp
from jax import Array

from evojax_core.core.control import increment, select
from evojax_core.core.cost import Cost
from evojax_core.core.struct import Struct


class Progress(Struct):
    """How the best and the median cost of the generations have been moving.

    Attributes:
        anchor: The best cost of the generation that began the current flat stretch.
        flat_for: How many generations since then had their best within the tolerance of it.
        record: The lowest best and the lowest median in the current window of generations.
        last_record: The same for the previous window.
        window_end: The generation at which the current window closes.
        stagnated: Whether the last full window improved on neither value of the one before.
    """

    anchor: Cost
    flat_for: Array
    record: Cost
    last_record: Cost
    window_end: Array
    stagnated: Array

    @staticmethod
    def start(window: int) -> "Progress":
        none = Cost.worst((2,))
        return Progress(Cost.worst(), jnp.int32(0), none, none, jnp.int32(window), jnp.bool(False))

    def update(
        self, generation: Array, best_and_median: Cost, tolerance: float, window: int
    ) -> "Progress":
        best = best_and_median[0]
        flat = jnp.abs(best - self.anchor) <= tolerance
        record = select(best_and_median < self.record, best_and_median, self.record)
        closes = generation >= self.window_end
        # Long runs get long windows, in which slow progress still shows.
        next_end = increment(generation, jnp.maximum(window, generation // 5))
        return Progress(
            anchor=select(flat, self.anchor, best),
            flat_for=jnp.where(flat, increment(self.flat_for), 0),
            record=select(closes, Cost.worst((2,)), record),
            last_record=select(closes, record, self.last_record),
            window_end=jnp.where(closes, next_end, self.window_end),
            stagnated=jnp.where(closes, (self.last_record <= record).all(), self.stagnated),
        )
