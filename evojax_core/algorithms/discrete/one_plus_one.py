"""The (1+1) evolutionary algorithm and randomised local search."""

from dataclasses import KW_ONLY

from jax import Array

from evojax_core import operators as ops
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Algorithm, Batch, State
from evojax_core.core.control import select, when
from evojax_core.core.cost import Cost
from evojax_core.spaces import Bits


class OnePlusOneState(State):
    parent: Array


class OnePlusOne(Algorithm[OnePlusOneState]):
    """One parent and one child, which replaces the parent unless it is worse.

    The first evaluation is a uniform string, and copies of the parent are evaluated like any
    other child. So the number of iterations in the literature is `hitting_time - 1`.

    Args:
        space: `Bits(n)`.
        mutation: `BitFlip()` gives the (1+1) EA, and `OneBit()` randomised local search.
    """

    space: Bits
    _: KW_ONLY
    mutation: ops.Mutation = ops.BitFlip()

    def __post_init__(self) -> None:
        fix = "Bits(n); on reals use ES(space, population=1, replacement=operators.Plus())"
        checks.instance(self, "space", self.space, Bits, fix)
        checks.operator(self, "mutation", self.mutation, ops.Mutation)
        self.mutation.check(self, "mutation", self.space)

    @property
    def batch_size(self) -> int:
        return 1

    def _init(self, key: Array) -> OnePlusOneState:
        return OnePlusOneState(self.space.placeholder())

    def _ask(self, key: Array, state: OnePlusOneState) -> Batch:
        mutate_key, sample_key = random.streams(key, 2)
        child = self.mutation(mutate_key, self.space, state.parent[None])
        return self._batch(
            when(~self.started(state), lambda _: self.space.sample(sample_key, 1), child)
        )

    def _tell(
        self, key: Array, state: OnePlusOneState, batch: Batch, costs: Cost
    ) -> OnePlusOneState:
        accepted = state.replace(parent=batch.genomes[0], cost=costs[0])
        return select(costs[0] <= state.cost, accepted, state)

    def _solution(self, state: OnePlusOneState) -> Array:
        return state.parent
