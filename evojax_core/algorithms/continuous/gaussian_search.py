"""What the CMA family, xNES and the cross-entropy method share."""

import abc
import functools
import math
from dataclasses import KW_ONLY
from typing import Any, TypeVar

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.cma_parameters import default_population
from evojax_core.algorithms.continuous.progress import Progress
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Algorithm, Batch, State
from evojax_core.core.cost import Cost
from evojax_core.core.status import Status, first_status
from evojax_core.core.struct import Struct, static
from evojax_core.operators import ranking
from evojax_core.spaces.folding import Folding
from evojax_core.spaces.real import Continuous, check_continuous, check_sigma

_MOST_DIMENSIONS = 10_000  # with a full covariance

dot = functools.partial(jnp.dot, precision="highest")


class GaussianState(State):
    """`sigma` is one number, or one for each coordinate."""

    mean: Array
    sigma: Array
    progress: Progress


class Ranked(Struct):
    """An evaluated batch. Candidate i was mean + sigma y_i, and y_i came from the normal z_i."""

    z: Array
    y: Array
    ranks: Array
    active: Array
    failed: Array

    @property
    def share(self) -> Array:
        """A few active rows are weak evidence, and must not count as much as a generation."""
        return self.active.sum().astype(self.z.dtype) / len(self.active)

    def weights(self, by_rank: Any) -> tuple[Array, Array]:
        """The positive weights of the rows, which sum to 1, and the negative ones."""
        weights = jnp.where(self.active, jnp.asarray(by_rank, self.z.dtype)[self.ranks], 0)
        # Failed rows never attract the mean. The others share the weight that they leave.
        good = jnp.where(self.failed, 0, jnp.maximum(weights, 0))
        return good / good.sum(), jnp.minimum(weights, 0)


G = TypeVar("G", bound=GaussianState)


class GaussianSearch(Algorithm[G], abc.ABC):
    """Samples a normal distribution, and learns it from ranks."""

    space: Continuous
    _: KW_ONLY
    population: int | None = static(default=None)
    sigma: Any = None
    tol_fun: float = 0.0
    tol_x: float = 0.0
    tol_growth: float = 1e12

    def __post_init__(self) -> None:
        check_continuous(self, self.space)
        if self.population is not None:
            checks.count(self, "population", 2)
        check_sigma(self, self.space)
        checks.number(self, "tol_fun", 0)
        checks.number(self, "tol_x", 0)
        checks.number(self, "tol_growth", 1)

    def _require_room_for_a_covariance(self) -> None:
        if self.space.size > _MOST_DIMENSIONS:
            raise ValueError(
                f"{type(self).__name__}: the space has {self.space.size} dimensions, but the "
                f"covariance limits it to {_MOST_DIMENSIONS}. Use LMMAES, SepCMAES or OpenAIES."
            )

    @abc.abstractmethod
    def _shaped(self, state: G, z: Array) -> Array:
        """y for each row of z."""

    @abc.abstractmethod
    def _adapt(self, state: G, batch: Ranked) -> G:
        """The next distribution."""

    @property
    def batch_size(self) -> int:
        return self.population or default_population(self.space.size)

    def step_size(self, state: G) -> Array:
        """The largest standard deviation of a coordinate."""
        return self._deviations(state).max()

    def _deviations(self, state: G) -> Array:
        return state.sigma

    def _is_degenerate(self, state: G) -> Any:
        return False

    def _status(self, state: G) -> Array:
        deviations = self._deviations(state)
        growth = deviations / self.space.steps(self.sigma)
        return first_status(
            {
                Status.FLAT_FITNESS: state.progress.flat_for >= self._patience(10),
                Status.SMALL_STEP: growth.max() < self.tol_x,
                Status.NO_EFFECT: (state.mean + 0.2 * deviations == state.mean).all(),
                Status.ILL_CONDITIONED: self._is_degenerate(state),
                Status.DIVERGED: growth.max() > self.tol_growth,
                Status.STAGNATED: state.progress.stagnated,
            }
        )

    @property
    def _folding(self) -> Folding:
        return self.space.folding(self.sigma)

    def _patience(self, base: int) -> int:
        return base + math.ceil(30 * self.space.size / self.batch_size)

    def _start(self, key: Array) -> tuple[Array, Array, Progress]:
        """The fields of a `GaussianState`, with a sigma for each coordinate."""
        mean = self._folding.unfold(self.space.center(key))
        return mean, self.space.steps(self.sigma), Progress.start(self._patience(120))

    def _ask(self, key: Array, state: G) -> Batch:
        z = random.normal(key, (self.batch_size, self.space.size), self.space.dtype)
        y = self._shaped(state, z)
        return self._batch(self._folding.fold(state.mean + state.sigma * y), extra=(z, y))

    def _tell(self, key: Array, state: G, batch: Batch, costs: Cost) -> G:
        (z, y), ranks = batch.extra, ranking.ranks(key, costs.only(batch.active))
        middle = jnp.stack([0, batch.active.sum() // 2])
        best_and_median = costs[jnp.argmax(ranks == middle[:, None], axis=1)]
        return self._adapt(state, Ranked(z, y, ranks, batch.active, costs.failed)).replace(
            progress=state.progress.update(
                state.generation, best_and_median, self.tol_fun, self._patience(120)
            ),
            cost=best_and_median[0],
        )

    def _solution(self, state: G) -> Array:
        return self._folding.fold(state.mean)
