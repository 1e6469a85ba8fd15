"""The cross-entropy method (Rubinstein 1999)."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.cumulation import recombine
from evojax_core.algorithms.continuous.gaussian_search import (
    GaussianSearch,
    GaussianState,
    Ranked,
    dot,
)
from evojax_core.core import checks
from evojax_core.core.struct import static
from evojax_core.operators.selection import rounded_count


class CEM(GaussianSearch[GaussianState]):
    """Moves each coordinate's mean and variance towards those of the best candidates.

    The variance is measured around the old mean. Around the new one, it would collapse on a slope
    or a plateau. It takes the arguments of `CMAES`, except `active`.

    Args:
        fraction: The share of the population that is the elite, rounded, and at least one.
        learning_rate: How far the distribution moves; 1 replaces it. By default 0.7, but at
            most 2 k / n for k elites, or chance would shrink variances faster than selection acts.
    """

    _: KW_ONLY
    population: int | None = static(default=100)
    fraction: float = 0.1
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "fraction", 0, 1, exclusive=True)
        checks.number(self, "learning_rate", 0, 1, exclusive=True, optional=True)

    def _init(self, key: Array) -> GaussianState:
        return GaussianState(*self._start(key))

    def _shaped(self, state: GaussianState, z: Array) -> Array:
        return z

    def _adapt(self, state: GaussianState, batch: Ranked) -> GaussianState:
        count = rounded_count(self.fraction * self.batch_size)
        elite, _ = batch.weights(jnp.arange(self.batch_size) < count)
        usual = jnp.minimum(2 * count / self.space.size, 0.7)
        rate = jnp.asarray(usual if self.learning_rate is None else self.learning_rate, elite.dtype)
        mean, _ = recombine(state, batch, rate * elite)
        change = batch.share * rate * (dot(elite, jnp.square(batch.z)) - 1)
        sigma = self.space.limit_steps(state.sigma * jnp.sqrt(1 + change))
        return state.replace(mean=self._folding.mirror(mean)[0], sigma=sigma)
