"""Stopping rules that look at the recent fitness values, in constant memory."""

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core.control import increment, select
from evojax_core.core.cost import Cost
from evojax_core.core.struct import Struct


class Progress(Struct):
    """How the best and the median cost of the generations have been moving.

    Two arrays hold it all, since each one in a state slows `ask` and `tell` from Python.

    Attributes:
        marks: The *anchor*, which is the best cost of the generation that began the current flat
            stretch; the lowest best and median in the current window of generations; and the
            same two for the previous window.
        counts: `flat_for`, the generation at which the current window closes, and `stagnated`.
    """

    marks: Cost
    counts: Array

    @staticmethod
    def start(window: int) -> "Progress":
        return Progress(Cost.worst((5,)), jnp.array([0, window, 0], jnp.int32))

    @property
    def flat_for(self) -> Array:
        """How many generations since the anchor had their best within the tolerance of it."""
        return self.counts[0]

    @property
    def stagnated(self) -> Array:
        """Whether the last full window improved on neither value of the one before."""
        return self.counts[2] > 0

    def update(
        self, generation: Array, best_and_median: Cost, tolerance: float, window: int
    ) -> "Progress":
        anchor, record, last_record = self.marks[0], self.marks[1:3], self.marks[3:]
        best, window_end = best_and_median[0], self.counts[1]
        flat = jnp.abs(best - anchor) <= tolerance
        record = select(best_and_median < record, best_and_median, record)
        closes = generation >= window_end
        # Long runs get long windows, in which slow progress still shows.
        next_end = increment(generation, jnp.maximum(window, generation // 5))
        marks = (
            select(flat, anchor, best),
            select(closes, Cost.worst((2,)), record),
            select(closes, record, last_record),
        )
        counts = (
            jnp.where(flat, increment(self.flat_for), 0),
            jnp.where(closes, next_end, window_end),
            jnp.where(closes, (last_record <= record).all(), self.stagnated),
        )
        return Progress(jax.tree.map(lambda *parts: jnp.hstack(parts), *marks), jnp.hstack(counts))
