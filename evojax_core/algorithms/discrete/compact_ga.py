"""The compact genetic algorithm (Harik, Lobo and Goldberg 1999)."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.discrete.frequency_model import FrequencyModel, first_wins
from evojax_core.core import checks, packed
from evojax_core.core.algorithm import Batch, State
from evojax_core.core.cost import Cost

LARGEST_K = 2**24


class CompactGAState(State):
    """`offsets` is k (p - 1/2), with a row for each word of the genome.

    Whole steps add exactly, so frequencies stay on their grid.
    """

    offsets: Array


class CompactGA(FrequencyModel[CompactGAState]):
    """Sample two strings from frequencies p, and set p += (winner - loser) / k. Ties update too.

    Args:
        space: `Bits(n)`.
        k: The hypothetical population size, up to 2^24. No value suits all problems. The
            default is sqrt(n) ln n, rounded up to an even number: the order that suits OneMax.
        margins: Whether frequencies stay within [1/n, 1 - 1/n].
    """

    _: KW_ONLY
    k: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "k", 1, LARGEST_K, optional=True)

    @property
    def batch_size(self) -> int:
        return 2

    @property
    def steps(self) -> Array:
        """k, with its default filled in."""
        return jnp.float32(self.onemax_size if self.k is None else self.k)

    @property
    def _largest_offset(self) -> Array:
        return self.steps * (0.5 - self.margin)

    def _model(self, state: CompactGAState) -> tuple[Array, Array]:
        distance = jnp.abs(state.offsets)
        inner = (self.steps / 2 - distance) * (1 / self.steps)
        return jnp.where(distance < self._largest_offset, inner, self.margin), state.offsets > 0

    def _moved_to(self, state: CompactGAState, x: Any) -> CompactGAState:
        return state.replace(offsets=self.steps * (self._rows(x) - 0.5))

    def _init(self, key: Array) -> CompactGAState:
        return CompactGAState(jnp.zeros((self.space.words, packed.WORD), jnp.float32))

    def _tell(self, key: Array, state: CompactGAState, batch: Batch, costs: Cost) -> CompactGAState:
        # One string alone has no rival to beat.
        direction = jnp.where(first_wins(key, costs), 1.0, -1.0) * batch.active.all()
        first, second = (packed.spread(words).astype(jnp.float32) for words in batch.genomes)
        limit = self._largest_offset
        offsets = jnp.clip(state.offsets + direction * (first - second), -limit, limit)
        return state.replace(offsets=offsets, cost=costs.min())
