"""Active CMA-ES. Equation numbers are those of Hansen's tutorial (arXiv 1604.00772)."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array, lax

from evojax_core.algorithms.continuous.cma_parameters import CMAParameters, cma_parameters
from evojax_core.algorithms.continuous.cumulation import PathState, follow_paths
from evojax_core.algorithms.continuous.gaussian_search import GaussianSearch, Ranked, dot
from evojax_core.core import checks
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import when
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static


class CMAESState(PathState):
    """The covariance is C = D A B A^T D, and candidates are mean + sigma D A z.

    D is diagonal and fixed. It holds the coordinates' scales, however different they are.

    Attributes:
        factor: A, lower triangular. Its longest row has length 1.
        pending: B, the updates since A was last refreshed. Keeping them in the coordinates of
            z means that only a matrix close to the identity is ever factorised, so float32
            copes with condition numbers that would break a factorisation of C.
        age: The number of those updates.
        row_lengths: Of A.
    """

    factor: Array
    pending: Array
    age: Array
    row_lengths: Array


class CMAES(GaussianSearch[CMAESState]):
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

    _: KW_ONLY
    active: bool = static(default=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_room_for_a_covariance()
        checks.choice(self, "active", (False, True))

    @property
    def parameters(self) -> CMAParameters:
        return cma_parameters(self.space.size, self.batch_size, self.active)

    @property
    def period(self) -> int:
        return self.parameters.refresh_gap

    def covariance(self, state: CMAESState) -> Array:
        """sigma^2 C."""
        scaled = state.sigma * self._aspect[:, None] * state.factor
        return dot(dot(scaled, state.pending), scaled.T)

    def _is_degenerate(self, state: CMAESState) -> Array:
        pivots = jnp.diagonal(state.factor)  # their ratio bounds A's condition from below
        return pivots.min() < pivots.max() * jnp.finfo(pivots.dtype).eps

    @property
    def _aspect(self) -> Array:
        """D: the initial steps, relative to the largest."""
        steps = self.space.steps(self.sigma)
        return steps / steps.max()

    def _deviations(self, state: CMAESState) -> Array:
        return state.sigma * self._aspect * state.row_lengths

    def _init(self, key: Array) -> CMAESState:
        mean, steps, progress = self._start(key)
        identity, zeros = jnp.eye(self.space.size, dtype=steps.dtype), jnp.zeros_like(steps)
        return CMAESState(
            mean,
            steps.max(),
            progress,
            path_sigma=zeros,
            path_c=zeros,
            factor=identity,
            pending=identity,
            age=jnp.int32(0),
            row_lengths=jnp.ones_like(steps),
        )

    def _shaped(self, state: CMAESState, z: Array) -> Array:
        return self._aspect * jnp.einsum("ij,kj->ik", z, state.factor, precision="highest")  # (39)

    def _adapt(self, state: CMAESState, batch: Ranked) -> CMAESState:
        state, update = follow_paths(state, batch, self.parameters)
        gain = dot(update.vectors.T * update.rates, update.vectors)
        least, most = jnp.finfo(self.space.dtype).tiny, jnp.max(self.space.largest_step)
        return state.replace(
            sigma=jnp.clip(state.sigma, least, most),
            pending=update.decay * state.pending + gain,  # (47)
            age=state.age + 1,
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
        factor = dot(state.factor, root)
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
