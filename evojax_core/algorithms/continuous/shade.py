"""SHADE and L-SHADE (Tanabe and Fukunaga 2013 and 2014)."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.adaptive_de import AdaptiveDE, AdaptiveDEState, lehmer_mean
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch, Held
from evojax_core.core.control import select
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static
from evojax_core.operators.replacement import Population

_LAST_SIZE = 4


class SHADE(AdaptiveDE):
    """Adaptive DE with a history of centres, each from one generation's successes.

    A success weighs as much as it gained, so SHADE reads values and not only ranks.

    Args:
        space: `Real` or `Box`.
        population: At least 4.
        archive: How many replaced members serve as donors; by default as many as the population.
        memory: H, the number of centres.
        fraction: Each trial counts from two members up to this share as the best.
        sigma: The spread of the first population around the start, if the space has one.
    """

    _: KW_ONLY
    memory: int = static(default=100)
    fraction: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.count(self, "memory")
        checks.number(self, "fraction", 0, 1, exclusive=True)

    @property
    def _memory(self) -> int:
        return self.memory

    def _greed(self, key: Array, size: Array) -> Any:
        return 2 + random.uniform(key, (self.batch_size,)) * jnp.maximum(
            self.fraction * size - 2, 0
        )

    def _center(self, old: Array, weight: Array, rate: Array, gains: Array) -> Array:
        return jnp.stack([lehmer_mean(gains, weight), (gains * rate).sum()])


class LSHADE(SHADE):
    """SHADE whose population shrinks linearly to 4 over `budget` evaluations, losing its worst.

    CR follows the Lehmer mean too, and a centre whose successes all had CR = 0 stays there.

    Args:
        budget: Pass that of the run.
        population: The first size; by default 18 n.
        archive: Its first size, which shrinks in proportion; by default 2.6 populations.
        fraction: The share of the population that counts as the best, and at least two.
    """

    _: KW_ONLY
    budget: float
    population: int | None = static(default=None)
    memory: int = static(default=6)
    fraction: float = 0.11

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "budget", 1, checks.MAX_COUNT)

    @property
    def batch_size(self) -> int:
        return self.population or 18 * self.space.size

    @property
    def _capacity(self) -> int:
        return round(2.6 * self.batch_size) if self.archive is None else self.archive

    def started(self, state: AdaptiveDEState) -> Array:
        return (state.trials >= self.batch_size) & (state.population.size >= _LAST_SIZE)

    def held(self, state: AdaptiveDEState) -> Held:
        raise TypeError("LSHADE: its population shrinks, so it cannot be re-evaluated. Use SHADE.")

    def _room(self, state: AdaptiveDEState) -> Any:
        return jnp.round(state.population.size * (self._capacity / self.batch_size)).astype("i4")

    def _greed(self, key: Array, size: Array) -> Any:
        return jnp.maximum(self.fraction * size, 2)

    def _center(self, old: Array, weight: Array, rate: Array, gains: Array) -> Array:
        is_final = (old[1] < 0) | ~(gains * rate).any()
        rate = jnp.where(is_final, -1, lehmer_mean(gains, rate))
        return jnp.stack([lehmer_mean(gains, weight), rate])

    def _tell(
        self, key: Array, state: AdaptiveDEState, batch: Batch, costs: Cost
    ) -> AdaptiveDEState:
        state = super()._tell(key, state, batch, costs)
        old, left = state.population, jnp.maximum(1 - state.trials / self.budget, 0)
        size = jnp.round(_LAST_SIZE + left * (self.batch_size - _LAST_SIZE)).astype(jnp.int32)
        size = jnp.where(self.started(state), jnp.minimum(size, old.size), old.size)
        costs = select(jnp.arange(self.batch_size) < size, old.costs, Cost.worst((old.capacity,)))
        state = state.replace(population=Population(old.members, costs, size))
        return state.replace(archived=jnp.minimum(state.archived, self._room(state)))
