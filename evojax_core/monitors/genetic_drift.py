"""Genetic drift: frequencies that wander from the middle."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks
from evojax_core.core.monitor import Monitor, Search, Transition
from evojax_core.core.struct import Struct


class GeneticDriftLog(Struct):
    """One entry per position, after any run axes. Times are in generations.

    Attributes:
        excursion: The largest distance from 1/2 so far.
        left: Whether the frequency has been at least `radius` from 1/2.
        exit_time: When it first was; where not `left`, the length of the run.
        reached_border: Whether it has been at a margin, or at 0 or 1 without margins.
        border_time: When it first was; where not `reached_border`, the length of the run.
    """

    excursion: Array
    left: Array
    exit_time: Array
    reached_border: Array
    border_time: Array


class GeneticDrift(Monitor[GeneticDriftLog]):
    """How far and when a model's frequencies leave (1/2 - radius, 1/2 + radius)."""

    radius: float = 0.25

    def __post_init__(self) -> None:
        checks.number(self, "radius", 0, 0.5, exclusive=True)

    def init(self, search: Search, state: Any) -> GeneticDriftLog:
        zeros = jnp.zeros_like(search.model(self).frequencies(state))
        no, never = zeros.astype(bool), zeros.astype(jnp.int32)
        return GeneticDriftLog(zeros, no, never, no, never)

    def update(self, search: Search, log: GeneticDriftLog, step: Transition) -> GeneticDriftLog:
        algorithm = search.model(self)
        distance = jnp.abs(algorithm.frequencies(step.after) - 0.5)
        # A frequency exactly at the radius has left, even if rounding puts it just inside.
        outside = distance >= self.radius - jnp.finfo(distance.dtype).eps
        return GeneticDriftLog(
            excursion=jnp.maximum(log.excursion, distance),
            left=log.left | outside,
            exit_time=jnp.where(log.left, log.exit_time, step.after.generation),
            reached_border=log.reached_border | algorithm.at_border(step.after),
            border_time=jnp.where(log.reached_border, log.border_time, step.after.generation),
        )
