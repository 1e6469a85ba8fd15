"""Compact genetic algorithms that try ever larger k."""

import abc
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.discrete.compact_ga import LARGEST_K, CompactGA, CompactGAState
from evojax_core.algorithms.discrete.frequency_model import FrequencyModel
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch, Held
from evojax_core.core.control import increment, select, when
from evojax_core.core.cost import Cost

_PROCESSES = LARGEST_K.bit_length()


class TurnsState(CompactGAState):
    """The cGA whose turn it is, and the best sample of all.

    Attributes:
        age: The generations of this turn so far.
        turn: The number of earlier turns.
        waiting: The offsets of every process, where they go on later.
    """

    k: Array
    age: Array
    turn: Array
    best: Array
    best_cost: Cost
    waiting: Array | None


class _Turns(FrequencyModel[TurnsState], abc.ABC):
    """One cGA at a time. The frequencies are its own, and `solution` is the best sample so far."""

    @property
    def batch_size(self) -> int:
        return 2

    def continues(self, before: TurnsState, after: TurnsState) -> Array:
        return self.started(before) & (before.turn == after.turn)

    def held(self, state: TurnsState) -> Held:
        return Held(state.best[None], state.best_cost[None], parents=0)

    def revise(self, key: Array, state: TurnsState, costs: Cost) -> TurnsState:
        return state.replace(best_cost=costs[0])

    @abc.abstractmethod
    def _is_over(self, state: TurnsState) -> Array: ...

    @abc.abstractmethod
    def _next_turn(self, state: TurnsState) -> TurnsState: ...

    def _current(self, state: TurnsState) -> CompactGA:
        # The states of a study have leading axes.
        return CompactGA(self.space, margins=self.margins).altered(k=state.k[..., None, None])

    def _model(self, state: TurnsState) -> tuple[Array, Array]:
        return self._current(state)._model(state)

    def _first_turn(self, key: Array, k: int, waiting: Array | None) -> TurnsState:
        offsets, zero = CompactGA(self.space)._init(key).offsets, jnp.int32(0)
        best = self.space.placeholder(), Cost.worst()
        return TurnsState(offsets, jnp.float32(k), zero, zero, *best, waiting)

    def _tell(self, key: Array, state: TurnsState, batch: Batch, costs: Cost) -> TurnsState:
        update_key, tie_key = random.streams(key, 2)
        after: Any = self._current(state)._tell(update_key, state, batch, costs)
        cost, row = costs.best(random.bits(tie_key, (2,)))
        after = select(
            cost < state.best_cost, after.replace(best=batch.genomes[row], best_cost=cost), after
        ).replace(age=increment(state.age))

        def hand_over(state: TurnsState) -> TurnsState:
            return self._next_turn(state).replace(age=jnp.int32(0), turn=increment(state.turn))

        return when(self._is_over(after) & ~cost.failed, hand_over, after)

    def _solution(self, state: TurnsState) -> Array:
        return state.best


class SmartRestartCGA(_Turns):
    """Restart the cGA with a larger k before genetic drift sets in (Doerr and Zheng 2020).

    It starts with k = 2. Each cGA runs for `patience` k^2 generations, rounded up, which is twice
    as many evaluations.

    Args:
        space: `Bits(n)`.
        factor: Each restart multiplies k by this, up to 2^24.
        patience: b in the paper, which also suggests the smaller 0.5 / ln n.
        margins: Whether frequencies stay within [1/n, 1 - 1/n].
    """

    _: KW_ONLY
    factor: float = 2.0
    patience: float = 8.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "factor", 1, exclusive=True)
        checks.positive(self, "patience")

    def _init(self, key: Array) -> TurnsState:
        return self._first_turn(key, 2, None)

    def _is_over(self, state: TurnsState) -> Array:
        return state.age >= self.patience * state.k**2

    def _next_turn(self, state: TurnsState) -> TurnsState:
        k = jnp.clip(state.k * self.factor, 1, LARGEST_K)
        return state.replace(k=k, offsets=jnp.zeros_like(state.offsets))


class ParallelRunCGA(_Turns):
    """Run cGAs with k = 1, 2, 4, ... in turns, for equally many generations (Doerr 2019).

    Round j gives 2^(j-1) more generations to each of the j - 1 running processes, and then starts
    the one with k = 2^(j-1) for 2^j - 1. After 25 rounds, which take 1.7e9 evaluations, the last
    process goes on alone.

    Args:
        space: `Bits(n)`.
        margins: Whether frequencies stay within [1/n, 1 - 1/n].
    """

    guards_itself = ("waiting",)

    def _init(self, key: Array) -> TurnsState:
        state = self._first_turn(key, 1, None)
        return state.replace(waiting=jnp.zeros((_PROCESSES, *state.offsets.shape), jnp.float32))

    def _is_over(self, state: TurnsState) -> Array:
        newest, process = _place(state.turn)
        length = jnp.where(process < newest, 1 << newest, (2 << newest) - 1)
        return (state.age >= length) & (process < _PROCESSES - 1)

    def _next_turn(self, state: TurnsState) -> TurnsState:
        assert state.waiting is not None
        waiting = state.waiting.at[_place(state.turn)[1]].set(state.offsets)
        process = _place(state.turn + 1)[1]
        return state.replace(waiting=waiting, offsets=waiting[process], k=jnp.float32(1 << process))


def _place(turn: Array) -> tuple[Array, Array]:
    """The round of a turn and its process, both from 0. Round r begins at turn r (r + 1) / 2."""
    newest = (jnp.sqrt(2 * jnp.float32(turn) + 1) - 0.5).astype(jnp.int32)
    return newest, turn - newest * (newest + 1) // 2
