"""The (mu+lambda) and (mu,lambda) evolutionary algorithms."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

from jax import Array

from evojax_core import operators as ops
from evojax_core.algorithms.population import BreedingAlgorithm, PopulationState
from evojax_core.core import checks, random
from evojax_core.core.struct import static
from evojax_core.operators.defaults import default_mutation
from evojax_core.spaces import Bits, Integers


class MuPlusLambda(BreedingAlgorithm):
    """Each child is a mutant of a uniformly chosen parent, and the best mu of all survive.

    Children win ties against parents. The default sizes are our choice.

    Args:
        space: `Bits` or `Integers`.
        parents: mu.
        offspring: lambda.
        mutation: By default `BitFlip()` on bits and `UniformStep()` on integers.
    """

    replacement: ClassVar[ops.Replacement] = ops.Plus()
    sigma: ClassVar[None] = None

    space: Bits | Integers
    _: KW_ONLY
    parents: int = static(default=10)
    offspring: int = static(default=70)
    mutation: ops.Mutation | None = None

    def __post_init__(self) -> None:
        checks.instance(self, "space", self.space, Bits | Integers, "Bits or Integers, or use ES")
        checks.count(self, "parents")
        checks.count(
            self, "offspring", 1 if isinstance(self.replacement, ops.Plus) else self.parents
        )
        checks.operator(self, "mutation", self.resolved("mutation"), ops.Mutation)
        self.resolved("mutation").check(self, "mutation", self.space)

    @property
    def batch_size(self) -> int:
        return self.offspring

    @property
    def capacity(self) -> int:
        return self.parents

    def resolved(self, name: str) -> Any:
        part = getattr(self, name)
        return default_mutation(self.space) if part is None else part

    def _children(self, key: Array, state: PopulationState) -> Array:
        pick_key, mutate_key = random.streams(key, 2)
        picks = random.integers(pick_key, (self.offspring,), self.parents)
        return self.resolved("mutation")(mutate_key, self.space, state.population.members[picks])


class MuCommaLambda(MuPlusLambda):
    """`MuPlusLambda`, but only children survive. It needs at least as many children as parents."""

    replacement = ops.Comma()
