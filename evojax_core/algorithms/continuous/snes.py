"""The separable natural evolution strategy (Schaul, Glasmachers and Schmidhuber 2011)."""

import math
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.cma_parameters import default_population
from evojax_core.algorithms.continuous.perturbed_mean import MeanState, PerturbedMean
from evojax_core.core import checks
from evojax_core.core.algorithm import Batch
from evojax_core.core.cost import Cost
from evojax_core.core.status import Status, first_status
from evojax_core.core.struct import static
from evojax_core.operators import ranking, shaping


class SNESState(MeanState):
    sigma: Array


class SNES(PerturbedMean[SNESState]):
    """Follow the natural gradient of the mean and of a step size for each coordinate.

    With the utilities u of the ranks, the mean moves by learning_rate sigma sum_i u_i e_i, and
    sigma is multiplied by exp(sigma_rate / 2 sum_i u_i (e_i^2 - 1)).

    Args:
        space: `Real` or `Box`.
        population: By default 4 + floor(3 ln n), rounded up to an even number if `antithetic`.
        sigma: The first step sizes: a number, or one for each coordinate. By default the space's
            scale.
        learning_rate: Of the mean.
        sigma_rate: By default (3 + ln n) / (5 sqrt(n)).
        antithetic: Whether rows 2j and 2j + 1 have opposite noise.
        chunk: As for `OpenAIES`.
    """

    _: KW_ONLY
    population: int | None = static(default=None)
    antithetic: bool = static(default=False)
    learning_rate: float = 1.0
    sigma_rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive(self, "learning_rate")
        checks.number(self, "sigma_rate", 0, optional=True)

    def _check_population(self) -> None:
        if self.population is not None:
            super()._check_population()

    @property
    def batch_size(self) -> int:
        usual = default_population(self.space.size)
        return self.population or usual + usual % self._group

    @property
    def _first_sigma(self) -> Array:
        return self.space.steps(self.sigma)

    def _sigma(self, state: SNESState) -> Array:
        return state.sigma

    def _status(self, state: SNESState) -> Array:
        return first_status({Status.NO_EFFECT: (state.mean + state.sigma / 5 == state.mean).all()})

    def _init(self, key: Array) -> SNESState:
        return SNESState(self._first_mean(key), self._first_sigma)

    def _tell(self, key: Array, state: SNESState, batch: Batch, costs: Cost) -> SNESState:
        n = self.space.size
        rate = (3 + math.log(n)) / (5 * math.sqrt(n))
        rate = rate if self.sigma_rate is None else self.sigma_rate
        share = batch.active.mean(dtype=self.space.dtype)  # a few rows are weak evidence
        ranks = ranking.ranks(key, costs.only(batch.active))
        utilities = shaping.utilities(ranks, batch.active, costs.failed, self.space.dtype)
        slope, spread = self._weighted_noise(batch, share * utilities, squares=True)
        return state.replace(
            mean=self._moved(state.mean, self.learning_rate * state.sigma * slope),
            sigma=self.space.limit_steps(state.sigma * jnp.exp(rate / 2 * spread)),
            cost=costs.min(),
        )
