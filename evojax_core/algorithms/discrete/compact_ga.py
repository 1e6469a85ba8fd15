"""The compact genetic algorithm (Harik, Lobo and Goldberg 1999)."""

import math
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, packed, random
from evojax_core.core.algorithm import Algorithm, Batch, State
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static
from evojax_core.spaces import Bits


class CompactGAState(State):
    """`offsets` is k (p - 1/2), with a row for each word of the genome.

    Whole steps add exactly, so frequencies stay on their grid.
    """

    offsets: Array


class CompactGA(Algorithm[CompactGAState]):
    """Sample two strings from frequencies p, and set p += (winner - loser) / k. Ties update too.

    Args:
        space: `Bits(n)`.
        k: The hypothetical population size, up to 2^24. No value suits all problems. The
            default is sqrt(n) ln n, rounded up to an even number: the order that suits OneMax.
        margins: Whether frequencies stay within [1/n, 1 - 1/n]. Without margins, a frequency
            that reaches 0 or 1 stays there. Below n = 4 the margin is 1/4.
    """

    space: Bits
    _: KW_ONLY
    k: float | None = None
    margins: bool = static(default=True)

    def __post_init__(self) -> None:
        checks.instance(self, "space", self.space, Bits, "Bits(n)")
        checks.number(self, "k", 1, 2**24, optional=True)
        checks.choice(self, "margins", (False, True))

    @property
    def batch_size(self) -> int:
        return 2

    @property
    def margin(self) -> float:
        """The smallest frequency."""
        return 1 / max(self.space.n, 4) if self.margins else 0.0

    @property
    def steps(self) -> Array:
        """k, with its default filled in."""
        n = max(self.space.n, 2)
        default = 2 * math.ceil(math.sqrt(n) * math.log(n) / 2)
        return jnp.float32(default if self.k is None else self.k)

    def frequencies(self, state: CompactGAState) -> Array:
        """The probability of a 1 at each position."""
        rare = self._rare_frequencies(state)
        return self._positions(jnp.where(state.offsets > 0, 1 - rare, rare))

    def at_border(self, state: CompactGAState) -> Array:
        """Which frequencies are at a margin, or at 0 or 1 if there are no margins."""
        return self._positions(jnp.abs(state.offsets) >= self._largest_offset)

    def diversity(self, state: CompactGAState, batch: Batch) -> Array:
        """The expected Hamming distance between two samples."""
        rare = self._positions(self._rare_frequencies(state))
        return 2 * (rare * (1 - rare)).sum()

    def _positions(self, rows: Array) -> Array:
        return rows.reshape(*rows.shape[:-2], -1)[..., : self.space.n]

    @property
    def _largest_offset(self) -> Array:
        return self.steps * (0.5 - self.margin)

    def _rare_frequencies(self, state: CompactGAState) -> Array:
        """min(p, 1 - p), which keeps its precision near both borders."""
        inner = (self.steps / 2 - jnp.abs(state.offsets)) * (1 / self.steps)
        return jnp.where(jnp.abs(state.offsets) < self._largest_offset, inner, self.margin)

    def _init(self, key: Array) -> CompactGAState:
        return CompactGAState(jnp.zeros((self.space.words, packed.WORD), jnp.float32))

    def _ask(self, key: Array, state: CompactGAState) -> Batch:
        # One word decides a position in both strings. Each takes the rare value on an interval of
        # length q, and the two intervals overlap by q^2, which makes the strings independent.
        rare = self._rare_frequencies(state)
        start = jnp.array([0, 1], jnp.float32)[:, None, None] * (rare - rare * rare)
        draw = random.unit_interval(random.bits(key, (1, *rare.shape)), jnp.float32)
        takes_rare = (start <= draw) & (draw < start + rare)
        return self._batch(self.space.trim(packed.gather(takes_rare ^ (state.offsets > 0))))

    def _tell(self, key: Array, state: CompactGAState, batch: Batch, costs: Cost) -> CompactGAState:
        first_wins = jnp.where(
            costs[0].ties(costs[1]), random.bernoulli(key, 0.5, ()), costs[0] < costs[1]
        )
        # One string alone has no rival to beat.
        direction = jnp.where(first_wins, 1.0, -1.0) * batch.active.all()
        first, second = (packed.spread(words).astype(jnp.float32) for words in batch.genomes)
        limit = self._largest_offset
        offsets = jnp.clip(state.offsets + direction * (first - second), -limit, limit)
        return state.replace(offsets=offsets, cost=costs.min())

    def _solution(self, state: CompactGAState) -> Array:
        """The most likely string."""
        return packed.gather(state.offsets > 0)
