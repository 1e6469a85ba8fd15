"""The protocol of mutation that depends on the search so far. It needs a single parent."""

import abc
from typing import Any

from jax import Array

from evojax_core.core.cost import Cost
from evojax_core.core.struct import Struct
from evojax_core.operators.mutation import Mutation
from evojax_core.operators.variation import Variation
from evojax_core.spaces import Bits


class Situation(Struct):
    """What a mutation may depend on. `time` is 0 in the first generation that mutates."""

    time: Array
    cost: Cost
    memory: Any


class Outcome(Struct):
    """A generation's best child, the setting that made it, and the number of children."""

    cost: Cost
    setting: Any
    children: Array


class AdaptiveMutation(Variation):
    """Its memory is in `state.memory`."""

    works_on = Bits

    def check_offspring(self, owner: object, count: int | None) -> None:
        """Refuse a number of children that it cannot work with. None stands for one that varies."""

    def init(self, space: Any) -> Any:
        return None

    @abc.abstractmethod
    def __call__(self, key: Array, space: Any, genomes: Array, now: Situation) -> tuple[Array, Any]:
        """A mutant of each row, and the setting of each, for `learn`."""

    def yields(self, settings: Any) -> Array | None:
        """Which children lose a tie."""
        return None

    def accepts(self, now: Situation, child: Cost) -> Array:
        """Whether the best child replaces the parent under plus selection."""
        return child <= now.cost

    def learn(self, key: Array, space: Any, now: Situation, outcome: Outcome) -> Any:
        """The next memory."""
        return now.memory


class _Steady(AdaptiveMutation):
    mutation: Mutation

    def __call__(self, key: Array, space: Any, genomes: Array, now: Situation) -> tuple[Array, Any]:
        return self.mutation(key, space, genomes), None


def as_adaptive(mutation: Mutation | AdaptiveMutation) -> AdaptiveMutation:
    return mutation if isinstance(mutation, AdaptiveMutation) else _Steady(mutation)
