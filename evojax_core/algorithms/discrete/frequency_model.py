"""What algorithms that sample each bit from its own frequency share."""

import abc
import math
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core import checks, packed, random
from evojax_core.core.algorithm import Algorithm, Batch, Held, S
from evojax_core.core.control import select
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static
from evojax_core.operators import ranking
from evojax_core.spaces import Bits

_WORDS_AT_ONCE = 2**16  # of random numbers, which then stay in the cache


class BitModel(Algorithm[S], abc.ABC):
    """An estimation-of-distribution algorithm on bits.

    Args:
        space: `Bits(n)`.
        margins: Whether probabilities stay within [1/n, 1 - 1/n]. Without margins, one that
            reaches 0 or 1 stays there. Below n = 4 the margin is 1/4.
    """

    space: Bits
    _: KW_ONLY
    margins: bool = static(default=True)

    def __post_init__(self) -> None:
        checks.instance(self, "space", self.space, Bits, "Bits(n)")
        checks.choice(self, "margins", (False, True))

    @property
    def margin(self) -> float:
        """The smallest probability."""
        return 1 / max(self.space.n, 4) if self.margins else 0.0

    @property
    def onemax_size(self) -> int:
        """sqrt(n) ln n, rounded up to an even number: the order of size that suits OneMax."""
        n = max(self.space.n, 2)
        return 2 * math.ceil(math.sqrt(n) * math.log(n) / 2)

    def held(self, state: S) -> Held:
        return Held(jnp.zeros((0, self.space.words), jnp.uint32), Cost.worst((0,)), parents=0)

    def revise(self, key: Array, state: S, costs: Cost) -> S:
        return state


class Selecting(BitModel[S], abc.ABC):
    """A model that learns from the best `parents` of `population` samples."""

    _: KW_ONLY
    population: int | None = static(default=None)
    parents: int | None = static(default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.population is not None:
            checks.count(self, "population", 2)
        if self.parents is not None:
            checks.count(self, "parents", high=self.population or 2**24)

    @property
    def batch_size(self) -> int:
        return self.population or 2 * self.mu

    @property
    def mu(self) -> int:
        return self.parents or (self.population or 2 * self.onemax_size) // 2

    @abc.abstractmethod
    def _fit(self, key: Array, state: S, genomes: Array, counts: Array) -> S:
        """The model after the best mu `genomes`. A failed one `counts` for nothing."""

    def _tell(self, key: Array, state: S, batch: Batch, costs: Cost) -> S:
        select_key, fit_key = random.streams(key, 2)
        best = ranking.order(select_key, costs)[: self.mu]
        fitted = self._fit(fit_key, state, batch.genomes[best], ~costs.failed[best])
        # Fitting to the few rows of a batch that the budget cut would look like genetic drift.
        can_select = batch.active.sum() > min(self.mu, self.batch_size - 1)
        return select(can_select, fitted, state).replace(cost=costs.min())


class FrequencyModel(BitModel[S], abc.ABC):
    """All frequencies start at 1/2. Arrays over positions have a row for each word."""

    @abc.abstractmethod
    def _model(self, state: S) -> tuple[Array, Array]:
        """min(p, 1 - p), which keeps its precision near both borders, and whether p > 1/2."""

    def frequencies(self, state: S) -> Array:
        """The probability of a 1 at each position."""
        return self.chance_to_differ(state, self.space.placeholder())

    def chance_to_differ(self, state: S, genome: Array) -> Array:
        """The probability that a sample differs from `genome`, at each position."""
        rare, common = self._model(state)
        return self._positions(jnp.where(common == packed.spread(genome), rare, 1 - rare))

    def at_border(self, state: S) -> Array:
        """Which frequencies are at a margin, or at 0 or 1 if there are no margins."""
        return self._positions(self._model(state)[0] <= self.margin)

    def diversity(self, state: S, batch: Batch) -> Array:
        """The expected Hamming distance between two samples."""
        rare = self._positions(self._model(state)[0])
        return 2 * (rare * (1 - rare)).sum()

    def _positions(self, rows: Array) -> Array:
        return rows.reshape(*rows.shape[:-2], -1)[..., : self.space.n]

    def _rows(self, frequencies: Any) -> Array:
        """The inverse of `_positions`, within the margins."""
        padding = 0, -self.space.n % packed.WORD
        values = jnp.clip(jnp.asarray(frequencies, jnp.float32), self.margin, 1 - self.margin)
        return jnp.pad(values, padding, constant_values=0.5).reshape(-1, packed.WORD)

    def _ask(self, key: Array, state: S) -> Batch:
        # One word decides a position in two strings. Each takes the rare value on an interval of
        # length q, and the two intervals overlap by q^2, which makes the strings independent.
        (rare, common), count = self._model(state), self.batch_size
        start = jnp.arange(min(count, 2), dtype=jnp.float32)[:, None, None] * (rare - rare * rare)
        rounds = -(-count // 2 // max(_WORDS_AT_ONCE // rare.size, 1))
        shape = 1, -(-count // 2 // rounds), 1, *rare.shape

        def some(number: Array | int) -> Array:
            draw = random.unit_interval(random.bits(key, shape, number), jnp.float32)
            return packed.gather(((start <= draw) & (draw < start + rare)) ^ common)

        genomes = some(0) if rounds == 1 else lax.map(some, jnp.arange(rounds))
        return self._batch(self.space.trim(genomes.reshape(-1, self.space.words)[:count]))

    def _solution(self, state: S) -> Array:
        """The most likely string."""
        return self.space.trim(packed.gather(self._model(state)[1]))


def first_wins(key: Array, costs: Cost) -> Array:
    """Of two samples. A tie is decided at random."""
    return jnp.where(costs[0].ties(costs[1]), random.bernoulli(key, 0.5, ()), costs[0] < costs[1])
