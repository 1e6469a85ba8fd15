"""The limited-memory matrix adaptation ES (Loshchilov, Glasmachers and Beyer, arXiv 1705.06693)."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_core.algorithms.continuous.cma_parameters import cma_parameters, default_population
from evojax_core.algorithms.continuous.cumulation import cumulate, recombine
from evojax_core.algorithms.continuous.gaussian_search import (
    GaussianSearch,
    GaussianState,
    Ranked,
    dot,
)
from evojax_core.core import checks
from evojax_core.core.struct import static


class LMMAESState(GaussianState):
    """The `directions` M_j are paths like `path_sigma`, each four times as slow as the last."""

    path_sigma: Array
    directions: Array


class LMMAES(GaussianSearch[LMMAESState]):
    """Learns a few long directions of any orientation, in O(n log n) time for each candidate.

    It takes the arguments of `CMAES`, except `active`. The published rates need n to be at least
    twice the population, so a smaller n counts as that.

    Args:
        memory: The number of directions; by default 4 + floor(3 ln n).
    """

    _: KW_ONLY
    memory: int | None = static(default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory is not None:
            checks.count(self, "memory", high=100)

    @property
    def _rates(self) -> tuple[float, Any, Any]:
        """c_sigma, and c_d and c_c of each direction."""
        n, dtype = max(self.space.size, 2 * self.batch_size), self.space.dtype
        j = np.arange(self.memory or default_population(self.space.size))
        c_d, c_c = 1 / (1.5**j * n), self.batch_size / (4.0**j * n)
        return 2 * self.batch_size / n, c_d.astype(dtype), c_c.astype(dtype)

    def _init(self, key: Array) -> LMMAESState:
        directions = jnp.zeros((len(self._rates[1]), self.space.size), self.space.dtype)
        return LMMAESState(*self._start(key), directions[0], directions)

    def _shaped(self, state: LMMAESState, z: Array) -> Array:
        """y = (1 - c_j) y + c_j M_j (M_j . y) for each j in turn, in three matrix products.

        Up to the factors 1 - c_j, y is z + sum_j b_j M_j, where each b_j follows from the earlier.
        """
        c_d, directions = self._rates[1], state.directions
        c_d = jnp.where(np.arange(len(c_d)) < state.generation, c_d, 0)
        scaled = (c_d / (1 - c_d))[:, None] * directions
        amounts = lax.linalg.triangular_solve(
            -dot(scaled, directions.T),
            dot(scaled, z.T),
            left_side=True,
            lower=True,
            unit_diagonal=True,
        )
        return jnp.prod(1 - c_d) * (z + dot(amounts.T, directions))

    def _adapt(self, state: LMMAESState, batch: Ranked) -> LMMAESState:
        n, (c_sigma, _, c_c) = self.space.size, self._rates
        good, _ = batch.weights(cma_parameters(n, self.batch_size, active=False).weights)
        mean, whitened = recombine(state, batch, good)
        path_sigma = cumulate(state.path_sigma, whitened, c_sigma)
        growth = c_sigma / 2 * (jnp.square(path_sigma).sum() / n - 1)
        mean, signs = self._folding.mirror(mean)
        return state.replace(
            mean=mean,
            sigma=self.space.limit_steps(state.sigma * jnp.exp(jnp.minimum(growth, 1))),
            path_sigma=signs * path_sigma,
            directions=signs * cumulate(state.directions, whitened, c_c[:, None]),
        )
