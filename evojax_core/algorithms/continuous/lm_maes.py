"""The limited-memory matrix adaptation ES (Loshchilov, Glasmachers and Beyer, arXiv 1705.06693)."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_core.algorithms.continuous.cma_parameters import default_population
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

    def _transform(self, state: LMMAESState) -> tuple[Array, Array]:
        """a and S such that y = a (z + M^T S z), in place of one pass over y for each direction.

        That pass is y = (1 - c_j) y + c_j M_j (M_j . y). Up to the factors 1 - c_j, it adds a
        multiple of M_j that follows from the earlier ones.
        """
        c_d, directions = self._rates[1], state.directions
        c_d = jnp.where(np.arange(len(c_d)) < state.generation, c_d, 0)
        gains = jnp.diag(c_d / (1 - c_d))
        overlaps = dot(gains, dot(directions, directions.T))
        mixing = lax.linalg.triangular_solve(
            -overlaps, gains, left_side=True, lower=True, unit_diagonal=True
        )
        return jnp.prod(1 - c_d), dot(mixing, directions)

    def _shaped(self, state: LMMAESState, z: Array) -> Array:
        shrinkage, readers = self._transform(state)
        return shrinkage * (z + dot(dot(z, readers.T), state.directions))

    def _deviations(self, state: LMMAESState) -> Array:
        (shrinkage, readers), directions = self._transform(state), state.directions
        excess = directions * (2 * readers + dot(dot(readers, readers.T), directions))
        return state.sigma * shrinkage * jnp.sqrt(1 + excess.sum(0))

    def _patience(self, base: int) -> int:
        """Its slowest directions learn for much longer than a full covariance does."""
        return 10 * super()._patience(base)

    def _adapt(self, state: LMMAESState, batch: Ranked) -> LMMAESState:
        n, (c_sigma, _, c_c) = self.space.size, self._rates
        good, _ = batch.weights(
            np.log((self.batch_size // 2 + 0.5) / (1 + np.arange(self.batch_size)))
        )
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
