"""Active CMA-ES. Equation numbers are those of Hansen's tutorial (arXiv 1604.00772)."""

import functools
import math
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from evojax_core.algorithms.continuous.cma_parameters import (
    CMAParameters,
    cma_parameters,
    default_population,
)
from evojax_core.algorithms.continuous.progress import Progress
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Algorithm, Batch, State
from evojax_core.core.control import when
from evojax_core.core.cost import Cost
from evojax_core.core.status import Status, first_status
from evojax_core.core.struct import static
from evojax_core.operators import ranking
from evojax_core.spaces.folding import Folding
from evojax_core.spaces.real import Continuous, check_continuous, check_sigma

MAX_DIMENSION = 10_000

_dot = functools.partial(jnp.dot, precision="highest")


class CMAESState(State):
    """The covariance is C = D A B A^T D, and candidates are mean + sigma D A z.

    D is diagonal and fixed. It holds the coordinates' scales, however different they are.

    Attributes:
        factor: A, lower triangular. Its longest row has length 1.
        pending: B, the updates since A was last refreshed. Keeping them in the coordinates of
            z means that only a matrix close to the identity is ever factorised, so float32
            copes with condition numbers that would break a factorisation of C.
        age: The number of those updates.
        row_lengths: Of A.
        path_c: The covariance path, also in the coordinates of z.
    """

    mean: Array
    sigma: Array
    factor: Array
    pending: Array
    age: Array
    row_lengths: Array
    path_sigma: Array
    path_c: Array
    progress: Progress


class CMAES(Algorithm[CMAESState]):
    """The covariance matrix adaptation evolution strategy, with the tutorial's defaults.

    Args:
        space: `Real` or `Box`, of at most 10,000 dimensions.
        population: lambda; by default 4 + floor(3 ln n).
        sigma: The initial step size, or one for each coordinate; by default the space's scale.
        active: Whether the worse half of a generation shrinks the covariance.
        tol_fun: Stop when the best cost of 10 + 30 n / lambda generations stays this close.
        tol_x: Stop when every coordinate's step is below this multiple of its initial one.
            By default the run goes on until steps have no effect.
        tol_growth: Stop when some coordinate's step is above this multiple of its initial one.
    """

    space: Continuous
    _: KW_ONLY
    population: int | None = static(default=None)
    sigma: Any = None
    active: bool = static(default=True)
    tol_fun: float = 0.0
    tol_x: float = 0.0
    tol_growth: float = 1e12

    def __post_init__(self) -> None:
        check_continuous(self, self.space)
        if self.space.size > MAX_DIMENSION:
            raise ValueError(
                f"CMAES: the space has {self.space.size} dimensions, but the covariance limits it "
                f"to {MAX_DIMENSION}. Use OpenAIES or ES."
            )
        if self.population is not None:
            checks.count(self, "population", 2)
        check_sigma(self, self.space)
        checks.choice(self, "active", (False, True))
        checks.number(self, "tol_fun", 0)
        checks.number(self, "tol_x", 0)
        checks.number(self, "tol_growth", 1)

    @property
    def batch_size(self) -> int:
        return self.population or default_population(self.space.size)

    @property
    def parameters(self) -> CMAParameters:
        return cma_parameters(self.space.size, self.batch_size, self.active)

    @property
    def period(self) -> int:
        return self.parameters.refresh_gap

    def covariance(self, state: CMAESState) -> Array:
        """sigma^2 C."""
        scaled = state.sigma * self._aspect[:, None] * state.factor
        return _dot(_dot(scaled, state.pending), scaled.T)

    def step_size(self, state: CMAESState) -> Array:
        """The largest standard deviation of a coordinate."""
        return self._deviations(state).max()

    def _status(self, state: CMAESState) -> Array:
        deviations = self._deviations(state)
        growth = deviations / self.space.steps(self.sigma)
        pivots = jnp.diagonal(state.factor)  # their ratio bounds A's condition from below
        return first_status(
            {
                Status.FLAT_FITNESS: state.progress.flat_for >= self._patience(10),
                Status.SMALL_STEP: growth.max() < self.tol_x,
                Status.NO_EFFECT: (state.mean + 0.2 * deviations == state.mean).all(),
                Status.ILL_CONDITIONED: pivots.min() < pivots.max() * jnp.finfo(pivots.dtype).eps,
                Status.DIVERGED: growth.max() > self.tol_growth,
                Status.STAGNATED: state.progress.stagnated,
            }
        )

    @property
    def _folding(self) -> Folding:
        return self.space.folding(self.sigma)

    @property
    def _aspect(self) -> Array:
        """D: the initial steps, relative to the largest."""
        steps = self.space.steps(self.sigma)
        return steps / steps.max()

    def _deviations(self, state: CMAESState) -> Array:
        return state.sigma * self._aspect * state.row_lengths

    def _patience(self, base: int) -> int:
        return base + math.ceil(30 * self.space.size / self.batch_size)

    def _init(self, key: Array) -> CMAESState:
        steps = self.space.steps(self.sigma)
        identity = jnp.eye(self.space.size, dtype=steps.dtype)
        return CMAESState(
            mean=self._folding.unfold(self.space.center(key)),
            sigma=steps.max(),
            factor=identity,
            pending=identity,
            age=jnp.int32(0),
            row_lengths=jnp.ones_like(steps),
            path_sigma=jnp.zeros_like(steps),
            path_c=jnp.zeros_like(steps),
            progress=Progress.start(self._patience(120)),
        )

    def _ask(self, key: Array, state: CMAESState) -> Batch:
        z = random.normal(key, (self.batch_size, self.space.size), self.space.dtype)  # (38)
        y = self._aspect * jnp.einsum("ij,kj->ik", z, state.factor, precision="highest")  # (39)
        return self._batch(self._folding.fold(state.mean + state.sigma * y), extra=(z, y))  # (40)

    def _tell(self, key: Array, state: CMAESState, batch: Batch, costs: Cost) -> CMAESState:
        p, n, (z, y) = self.parameters, self.space.size, batch.extra
        ranks = ranking.ranks(key, costs.only(batch.active))
        weights = jnp.where(batch.active, jnp.asarray(p.weights, z.dtype)[ranks], 0)
        # Failed rows never attract the mean. The others share the weight that they leave.
        good = jnp.where(costs.failed, 0, jnp.maximum(weights, 0))
        good, bad = good / good.sum(), jnp.minimum(weights, 0)
        whitened = _dot(good, z) / jnp.linalg.norm(good)  # sqrt(mu_eff) z_w

        path_sigma = _cumulate(state.path_sigma, whitened, p.c_sigma)  # (43)
        length = jnp.linalg.norm(path_sigma) / p.expected_norm
        sigma = state.sigma * jnp.exp(jnp.minimum(p.c_sigma / p.d_sigma * (length - 1), 1))  # (44)

        warm_up = 1 - jnp.exp(2 * (state.generation + 1.0) * math.log1p(-p.c_sigma))
        steady = length < (1.4 + 2 / (n + 1)) * jnp.sqrt(warm_up)  # h_sigma
        path_c = _cumulate(state.path_c, steady * whitened, p.c_c)  # (45)
        rescaled = good + bad * n / jnp.maximum(
            jnp.square(z).sum(1), jnp.finfo(z.dtype).eps
        )  # (46)
        decay = 1 + p.c_1 * (~steady * p.c_c * (2 - p.c_c) - 1) - p.c_mu * (1 + bad.sum())
        vectors = jnp.concatenate([path_c[None], z])
        rates = jnp.concatenate([jnp.full(1, p.c_1, z.dtype), p.c_mu * rescaled])
        pending = decay * state.pending + _dot(vectors.T * rates, vectors)  # (47)

        # A few active rows are weak evidence, and must not throw the mean as far as a generation.
        count = batch.active.sum()
        share = count.astype(z.dtype) / self.batch_size
        middle = jnp.stack([0, count // 2])
        best_and_median = costs[jnp.argmax(ranks == middle[:, None], axis=1)]
        return state.replace(
            mean=state.mean + share * state.sigma * _dot(good, y),  # (41), (42)
            sigma=jnp.clip(sigma, jnp.finfo(z.dtype).tiny, jnp.max(self.space.largest_step)),
            pending=pending,
            age=state.age + 1,
            path_sigma=path_sigma,
            path_c=path_c,
            progress=state.progress.update(
                state.generation, best_and_median, self.tol_fun, self._patience(120)
            ),
            cost=best_and_median[0],
        )

    def _learn(self, key: Array, state: CMAESState, batch: Batch, costs: Cost) -> CMAESState:
        # Refreshing last means that the other generations never copy A.
        state = super()._learn(key, state, batch, costs)
        return when(state.age >= self.period, self._refresh, state)

    def _refresh(self, state: CMAESState) -> CMAESState:
        """Move B into A. With L L^T = B, the product A L is the Cholesky factor of C."""
        identity = jnp.eye(self.space.size, dtype=self.space.dtype)
        root = lax.linalg.cholesky(state.pending, symmetrize_input=False)
        root = jnp.where((jnp.diagonal(root) > 0).all(), root, identity)
        factor = _dot(state.factor, root)
        lengths = jnp.maximum(jnp.linalg.norm(factor, axis=1), jnp.finfo(root.dtype).tiny)
        sigmas = self.space.limit_steps(state.sigma * self._aspect * lengths) / self._aspect
        row_lengths = sigmas / sigmas.max()
        path_c = lax.linalg.triangular_solve(root, state.path_c, left_side=True, lower=True)
        # Reflecting a coordinate of x and of z together keeps A triangular.
        mean, signs = self._folding.mirror(state.mean)
        return state.replace(
            mean=mean,
            sigma=sigmas.max(),
            factor=factor * (signs * row_lengths / lengths)[:, None] * signs,
            pending=identity,
            age=jnp.int32(0),
            row_lengths=row_lengths,
            path_sigma=signs * state.path_sigma,
            path_c=signs * path_c,
        )

    def _solution(self, state: CMAESState) -> Array:
        return self._folding.fold(state.mean)


def _cumulate(path: Array, step: Array, rate: float) -> Array:
    return (1 - rate) * path + math.sqrt(rate * (2 - rate)) * step
