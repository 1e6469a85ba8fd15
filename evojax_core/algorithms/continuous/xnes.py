"""The exponential natural evolution strategy (Glasmachers et al. 2010)."""

import math
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.gaussian_search import (
    GaussianSearch,
    GaussianState,
    Ranked,
    dot,
)
from evojax_core.core import checks
from evojax_core.operators.shaping import utilities

_TERMS = 8  # of the exponential series, whose argument is rarely above 1/2


class XNESState(GaussianState):
    """The rows of `factor` have length 1, so A = diag(sigma) `factor`."""

    factor: Array


class XNES(GaussianSearch[XNESState]):
    """Follows the natural gradient of a normal distribution with the covariance A A^T.

    With the utilities u of the ranks, the mean moves by learning_rate A sum_i u_i z_i, and A is
    multiplied by exp(sigma_rate / 2 sum_i u_i (z_i z_i^T - I)). It takes the arguments of `CMAES`,
    except `active`.

    Args:
        learning_rate: Of the mean.
        sigma_rate: By default 3 (3 + ln n) / (5 n sqrt(n)).
    """

    _: KW_ONLY
    learning_rate: float = 1.0
    sigma_rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_room_for_a_covariance()
        checks.positive(self, "learning_rate")
        checks.number(self, "sigma_rate", 0, 2, optional=True)

    def _init(self, key: Array) -> XNESState:
        return XNESState(*self._start(key), jnp.eye(self.space.size, dtype=self.space.dtype))

    def _shaped(self, state: XNESState, z: Array) -> Array:
        return dot(z, state.factor.T)

    def _adapt(self, state: XNESState, batch: Ranked) -> XNESState:
        n, z = self.space.size, batch.z
        rate = 3 * (3 + math.log(n)) / (5 * n**1.5) if self.sigma_rate is None else self.sigma_rate
        weights = batch.share * utilities(batch.ranks, batch.active, batch.failed, z.dtype)
        # The utilities sum to 0, so the exponent is z^T `pull`, and its powers begin with z^T too.
        pull = (rate / 2 * weights)[:, None] * z

        # Whichever of the two squares is smaller.
        is_wide = len(z) < n
        square = dot(pull, z.T) if is_wide else dot(z.T, pull)
        series = identity = jnp.eye(len(square), dtype=z.dtype)
        for term in range(_TERMS, 1, -1):
            series = identity + dot(square, series) / term
        factor = state.factor + dot(batch.y.T, dot(series, pull) if is_wide else dot(pull, series))
        lengths = jnp.maximum(jnp.linalg.norm(factor, axis=1), jnp.finfo(z.dtype).tiny)
        step = self.learning_rate * state.sigma * dot(weights, batch.y)
        mean, signs = self._folding.mirror(state.mean + step)
        return state.replace(
            mean=mean,
            sigma=self.space.limit_steps(state.sigma * lengths),
            factor=factor * (signs / lengths)[:, None],
        )
