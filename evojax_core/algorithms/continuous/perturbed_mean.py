"""What strategies share that learn from weighted sums of their noise, and so need not store it."""

import abc
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core import checks, chunks
from evojax_core.core.algorithm import Algorithm, Batch, State
from evojax_core.core.struct import internal, static
from evojax_core.operators import low_rank
from evojax_core.operators.noise import Noise
from evojax_core.spaces.folding import Folding
from evojax_core.spaces.real import Continuous, Real, check_continuous, check_sigma


class MeanState(State):
    mean: Array


M = TypeVar("M", bound=MeanState)


class PerturbedMean(Algorithm[M], abc.ABC):
    """Candidate i is mean + sigma e_i, where e_i is a function of the key and i.

    `run` therefore evaluates a large population in chunks, and `tell` draws the noise again.
    With `antithetic`, rows 2j and 2j + 1 have opposite noise.
    """

    space: Continuous
    _: KW_ONLY
    population: Any = static(default=128)
    sigma: Any = None
    chunk: int | None = static(default=None)
    antithetic: bool = internal(True, is_static=True)
    rank: int | None = internal(is_static=True)

    def __post_init__(self) -> None:
        check_continuous(self, self.space)
        checks.choice(self, "antithetic", (False, True))
        self._check_population()
        self._check_sigma()
        if self.chunk is not None:
            checks.count(self, "chunk", self._group)
        if self.rank is not None:
            self._check_rank()

    def _check_population(self) -> None:
        checks.count(self, "population", 2)
        if self.population % self._group:
            fix = "Pass an even number, for the candidates come in antithetic pairs"
            raise ValueError(checks.complaint(self, "population", self.population, fix))

    def _check_sigma(self) -> None:
        check_sigma(self, self.space)

    def _check_rank(self) -> None:
        checks.count(self, "rank")
        sigma = jax.eval_shape(self.sigma, jnp.int32(0)) if callable(self.sigma) else self.sigma
        needs = {
            "a `Real` space": isinstance(self.space, Real),
            "one sigma for all coordinates": not getattr(sigma, "ndim", 0),
            "a leaf with two axes that are longer than the rank": self._noise.is_factored,
        }
        for need in (need for need, is_met in needs.items() if not is_met):
            fix = f"Low-rank noise needs {need}; otherwise leave `rank` out"
            raise ValueError(checks.complaint(self, "rank", self.rank, fix))

    @abc.abstractmethod
    def _sigma(self, state: M) -> Array:
        """The step size of each coordinate."""

    @property
    @abc.abstractmethod
    def _first_sigma(self) -> Array: ...

    @property
    def batch_size(self) -> int:
        return self.population

    @property
    def chunk_size(self) -> int:
        most = self.chunk or chunks.chunk_bytes() // (self._noise.size * self.space.dtype.itemsize)
        return chunks.chunk_rows(self.batch_size, most, self._group)

    def step_size(self, state: M) -> Array:
        """The geometric mean over the coordinates."""
        return jnp.exp(jnp.log(self._sigma(state)).mean())

    def rows(self, state: M, batch: Batch, start: Array, count: int) -> Array:
        if self._keeps_noise and not self.rank:
            return super().rows(state, batch, start, count)
        draws = self._draws(batch, start // self._group, -(-count // self._group))
        return lax.dynamic_slice_in_dim(self._perturb(state, draws), start % self._group, count)

    def map_rows(
        self, function: Callable[..., Any], state: M, batch: Batch, start: Array, count: int
    ) -> Any:
        if not self.rank:
            return super().map_rows(function, state, batch, start, count)
        draws = self._draws(batch, start // self._group, -(-count // self._group))
        draws = lax.dynamic_slice_in_dim(draws.repeat(self._group, 0), start % self._group, count)
        sigma = self._sigma(state)[0]

        def of_row(number: Array, draw: Array) -> Any:
            step = jnp.where(number % self._group, -sigma, sigma)
            pieces = self._noise.pieces(state.mean, step, draw)
            return low_rank.call(lambda genome: function(number, genome), pieces)

        return jax.vmap(of_row)(start + jnp.arange(count, dtype=jnp.int32), draws)

    @property
    def _group(self) -> int:
        """How many candidates share one draw."""
        return 2 if self.antithetic else 1

    @property
    def _noise(self) -> Noise:
        return Noise(self.space.layout, self.rank)

    @property
    def _keeps_noise(self) -> bool:
        return self.chunk_size == self.batch_size and chunks.shares() == 1

    @property
    def _folding(self) -> Folding:
        return self.space.folding(self._first_sigma)

    def _first_mean(self, key: Array) -> Array:
        return self._folding.unfold(self.space.center(key))

    def _moved(self, mean: Array, step: Array) -> Array:
        return jnp.clip(mean + step, -self.space.huge, self.space.huge)

    def _draws(self, batch: Batch, first: Array, count: int) -> Array:
        """Past the end of the batch, any draws."""
        key, kept = batch.extra
        if kept is None:
            return self._noise.draws(key, first, count)
        if count == len(kept):
            return kept
        return jnp.take(kept, first + jnp.arange(count), 0, mode="clip")

    def _perturb(self, state: M, draws: Array) -> Array:
        signs = jnp.array([[1], [-1]], draws.dtype)[: self._group]
        steps = self._sigma(state) * self._noise.perturbations(draws)
        return self._folding.fold(state.mean + steps[:, None] * signs).reshape(-1, self.space.size)

    def _ask(self, key: Array, state: M) -> Batch:
        draws = self._noise.draws(key, 0, self.batch_size // self._group)
        kept = draws if self._keeps_noise else None
        return self._batch(self._perturb(state, draws), extra=(key, kept))

    def _weighted_noise(self, batch: Batch, weights: Array, *, squares: bool = False) -> Any:
        """sum_i w_i e_i. With `squares`, which needs ordinary noise, also sum_i w_i (e_i^2 - 1)."""
        weights = weights.astype(self.space.dtype).reshape(-1, self._group)
        odd, even = weights[:, 0] - weights[:, 1:].sum(1), weights.sum(1)
        count = self.chunk_size // self._group

        def of_chunk(first: Array) -> tuple[None, Any]:
            draws, numbers = self._draws(batch, first, count), first + jnp.arange(count)

            def total(weights: Array, draws: Array) -> Array:
                own = weights.at[numbers].get(mode="fill", fill_value=0)
                return self._noise.weighted_sum(own, draws)

            slope = total(odd, draws)
            return None, (slope, total(even, draws * draws - 1)) if squares else slope

        return chunks.in_chunks(of_chunk, len(weights), count)[1]

    def _solution(self, state: M) -> Array:
        return self._folding.fold(state.mean)
