"""CMA-ES with a diagonal covariance (Ros and Hansen 2008)."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.cma_parameters import cma_parameters
from evojax_core.algorithms.continuous.cumulation import PathState, follow_paths
from evojax_core.algorithms.continuous.gaussian_search import GaussianSearch, Ranked, dot
from evojax_core.core import checks
from evojax_core.core.struct import static


class SepCMAES(GaussianSearch[PathState]):
    """Learns a step size for each coordinate, in time and memory linear in n.

    It learns scales about n times as fast as `CMAES`, whose arguments it takes, and no
    correlations at all. `state.sigma` holds the step sizes.
    """

    _: KW_ONLY
    active: bool = static(default=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice(self, "active", (False, True))

    def _init(self, key: Array) -> PathState:
        zeros = jnp.zeros(self.space.size, self.space.dtype)
        return PathState(*self._start(key), zeros, zeros)

    def _shaped(self, state: PathState, z: Array) -> Array:
        return z

    def _adapt(self, state: PathState, batch: Ranked) -> PathState:
        parameters = cma_parameters(self.space.size, self.batch_size, self.active, diagonal=True)
        state, update = follow_paths(state, batch, parameters)
        change = update.decay - 1 + dot(update.rates, jnp.square(update.vectors))
        # A variance shrinks exponentially, so that negative weights cannot take it below 0.
        stretch = jnp.where(change > 0, jnp.sqrt(1 + change), jnp.exp(change / 2))
        mean, signs = self._folding.mirror(state.mean)
        return state.replace(
            mean=mean,
            sigma=self.space.limit_steps(state.sigma * stretch),
            path_sigma=signs * state.path_sigma,
            path_c=signs * state.path_c / stretch,
        )
