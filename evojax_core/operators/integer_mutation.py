"""Mutation of multi-valued strings (Doerr, Doerr and Koetzing 2018)."""

import abc
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core import checks, packed, random
from evojax_core.core.control import any_run
from evojax_core.core.space import Space
from evojax_core.core.struct import static
from evojax_core.operators.bit_mutation import BitFlip, BitMutation
from evojax_core.operators.mutation import Mutation
from evojax_core.spaces import Bits, Integers


class IntegerMutation(Mutation):
    """Changes the genes that the bit mutation `genes` would flip."""

    works_on = Integers

    genes: BitMutation = BitFlip()

    def __post_init__(self) -> None:
        checks.operator(self, "genes", self.genes, BitMutation)

    def check(self, owner: object, name: str, space: Space) -> None:
        super().check(owner, name, space)
        self.genes.check(self, "genes", Bits(space.size))

    def __call__(self, key: Array, space: Integers, genomes: Array) -> Array:
        gene_key, step_key = random.streams(key, 2)
        chosen = self.genes.positions(gene_key, Bits(space.size), len(genomes))
        row, first = jnp.arange(len(genomes))[:, None], packed.WORD * jnp.arange(chosen.shape[1])

        def move_lowest(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            """The lowest chosen gene of each word, so that the others need no random numbers."""
            genomes, chosen, draw = carry
            gene = jnp.where(chosen > 0, first + packed.trailing_ones(~chosen), space.size)
            values = genomes.at[row, gene].get(mode="clip")
            lower, upper = (
                jnp.take(bound, gene, mode="clip") for bound in (space.lower, space.upper)
            )
            moved = self._moved(random.standard_key(step_key, draw), values, lower, upper)
            return genomes.at[row, gene].set(moved, mode="drop"), chosen & (chosen - 1), draw + 1

        start = genomes, chosen, jnp.int32(0)
        return lax.while_loop(lambda carry: any_run(carry[1] > 0), move_lowest, start)[0]

    @abc.abstractmethod
    def _moved(self, key: Array, values: Array, lower: Array, upper: Array) -> Array:
        """A new value for each of some genes."""


class UniformStep(IntegerMutation):
    """A gene takes one of its other values, uniformly."""

    def _moved(self, key: Array, values: Array, lower: Array, upper: Array) -> Array:
        other = lower + random.integers(key, values.shape, upper - lower)
        return other + ((other >= values) & (upper > lower))


class UnitStep(IntegerMutation):
    """A gene goes up or down by 1. At a bound it stays, or with `wrap` goes to the other bound."""

    _: KW_ONLY
    wrap: bool = static(default=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice(self, "wrap", (False, True))

    def _moved(self, key: Array, values: Array, lower: Array, upper: Array) -> Array:
        up = jnp.where(values < upper, values + 1, lower if self.wrap else values)
        down = jnp.where(values > lower, values - 1, upper if self.wrap else values)
        return jnp.where(random.bernoulli(key, 0.5, values.shape), up, down)
