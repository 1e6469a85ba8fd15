"""Algorithms that move their frequencies towards good strings: PBIL, the UMDA and MMAS."""

import abc
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.discrete.frequency_model import FrequencyModel, Selecting
from evojax_core.core import checks, packed
from evojax_core.core.algorithm import Batch, Held, State
from evojax_core.core.control import select
from evojax_core.core.cost import Cost
from evojax_core.core.struct import internal, static


class BlendState(State):
    """`shares` holds the frequencies of 0 and of 1, so that a small one keeps its precision."""

    shares: Array
    best: Array | None = None


class _Blending(FrequencyModel[BlendState], abc.ABC):
    """p = (1 - learning_rate) p + learning_rate * (the mean of some strings)."""

    if TYPE_CHECKING:

        @property
        def learning_rate(self) -> float: ...

    def _model(self, state: BlendState) -> tuple[Array, Array]:
        zeros, ones = jnp.unstack(state.shares, axis=-3)
        return jnp.minimum(zeros, ones), ones > zeros

    def _moved_to(self, state: BlendState, x: Any) -> BlendState:
        return state.replace(shares=jnp.stack([self._rows(1.0 - x), self._rows(x)]))

    def _init(self, key: Array) -> BlendState:
        return BlendState(jnp.full((2, self.space.words, packed.WORD), 0.5, jnp.float32))

    def _blend(self, state: BlendState, ones: Array, strings: Any) -> BlendState:
        """`ones` counts the ones at each position of that many strings."""
        goal = jnp.stack([strings - ones, ones]).astype(jnp.float32) / strings
        shares = (1 - self.learning_rate) * state.shares + self.learning_rate * goal
        return state.replace(shares=jnp.clip(shares, self.margin, 1 - self.margin))


class PBIL(_Blending, Selecting[BlendState]):
    """Move the frequencies towards the mean of the best samples (Baluja 1994).

    With `parents=1` this is the iteration-best MAX-MIN ant system. The defaults are our choices.

    Args:
        space: `Bits(n)`.
        population: lambda, the number of samples; by default twice mu.
        parents: mu, the number selected; by default half of lambda, or else about sqrt(n) ln n,
            which suits OneMax.
        learning_rate: rho, the share of the way that they move.
        margins: Whether frequencies stay within [1/n, 1 - 1/n].
    """

    _: KW_ONLY
    learning_rate: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "learning_rate", 0, 1, exclusive=True)

    def _fit(self, key: Array, state: BlendState, genomes: Array, counts: Array) -> BlendState:
        ones = packed.count_by_position(jnp.where(counts[:, None], genomes, 0))
        return self._blend(state, ones, counts.sum(dtype=jnp.int32))


class UMDA(PBIL):
    """`PBIL` whose frequencies become the mean of the best samples (Muehlenbein and Paass 1996)."""

    learning_rate: int = internal(1, is_static=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(learning_rate=1)


class MMAS(_Blending):
    """The MAX-MIN ant system on bits (Neumann, Sudholt and Witt 2009).

    Each generation samples one string, and then moves the frequencies towards the best so far.

    Args:
        space: `Bits(n)`.
        learning_rate: The evaporation factor rho; 1 gives the (1+1) EA. The default is our choice.
        strict: Whether only a strictly better string replaces the best, as in MMAS*.
        margins: Whether frequencies stay within [1/n, 1 - 1/n].
    """

    _: KW_ONLY
    learning_rate: float = 0.1
    strict: bool = static(default=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "learning_rate", 0, 1, exclusive=True)
        checks.choice(self, "strict", (False, True))

    @property
    def batch_size(self) -> int:
        return 1

    def held(self, state: BlendState) -> Held:
        return Held(self._solution(state)[None], state.cost[None], parents=1)

    def revise(self, key: Array, state: BlendState, costs: Cost) -> BlendState:
        return state.replace(cost=costs[0])

    def _moved_to(self, state: BlendState, x: Any) -> BlendState:
        return super()._moved_to(state, x).replace(best=self.space.encode(x > 0.5))

    def _init(self, key: Array) -> BlendState:
        return super()._init(key).replace(best=self.space.placeholder())

    def _tell(self, key: Array, state: BlendState, batch: Batch, costs: Cost) -> BlendState:
        accepted = costs[0] < state.cost if self.strict else costs[0] <= state.cost
        state = select(accepted, state.replace(best=batch.genomes[0], cost=costs[0]), state)
        return self._blend(state, packed.spread(self._solution(state)).astype(jnp.int32), 1)

    def _solution(self, state: BlendState) -> Array:
        assert state.best is not None
        return state.best
