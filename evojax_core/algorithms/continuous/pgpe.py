"""Policy gradients with parameter-based exploration (Sehnke et al. 2010)."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.gradient_descent import (
    SIGMA_SHARE,
    GradientDescent,
    OpenAIESState,
)
from evojax_core.core import checks
from evojax_core.core.algorithm import Batch
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static
from evojax_core.operators.clipup import clipup
from evojax_core.operators.shaping import SHAPINGS, per_row


class PGPEState(OpenAIESState):
    sigma: Array


class PGPE(GradientDescent[PGPEState]):
    """Learn the mean and a step size for each coordinate from antithetic pairs.

    With shaped costs w, the mean's gradient is sigma sum_i w_i e_i / N, and that of sigma is
    sigma sum_i w_i (e_i^2 - 1) / N. The defaults are those of Toklu et al. (2020).

    Args:
        space: `Real` or `Box`.
        population: N; even.
        sigma: The first step sizes: a number, or one for each coordinate. By default a tenth of
            the space's scale.
        optimizer: For the mean, as for `OpenAIES`.
        learning_rate: For `clipup` by default |sigma| / 30, so that the top speed is a fifteenth
            of the search radius. For another optimiser 0.01.
        sigma_rate: The learning rate of sigma.
        sigma_change: The largest relative change of a step size in one generation.
        shaping: As for `OpenAIES`.
        chunk: As for `OpenAIES`.
    """

    _: KW_ONLY
    optimizer: Any = static(default=clipup)
    sigma_rate: float = 0.1
    sigma_change: float = 0.2
    shaping: str = static(default="ranks")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "sigma_rate", 0)
        checks.number(self, "sigma_change", 0, 0.99, exclusive=True)
        checks.choice(self, "shaping", SHAPINGS)

    @property
    def _first_sigma(self) -> Array:
        return self.space.steps(self.sigma, SIGMA_SHARE)

    @property
    def _default_rate(self) -> Any:
        if self.optimizer is not clipup:
            return super()._default_rate
        steps = self._first_sigma / self.space.scale
        return steps.max() * jnp.linalg.norm(steps / steps.max()) / 30

    def _sigma(self, state: PGPEState) -> Array:
        return state.sigma

    def _init(self, key: Array) -> PGPEState:
        return PGPEState(*self._start(key), self._first_sigma)

    def _tell(self, key: Array, state: PGPEState, batch: Batch, costs: Cost) -> PGPEState:
        weights = per_row(SHAPINGS[self.shaping](costs, batch.active), batch.active)
        slope, spread = self._weighted_noise(batch, weights, squares=True)
        change = jnp.clip(self.sigma_rate * spread, -self.sigma_change, self.sigma_change)
        return self._descend(state, slope * state.sigma / self.space.scale).replace(
            sigma=self.space.limit_steps(state.sigma * (1 - change)), cost=costs.min()
        )
