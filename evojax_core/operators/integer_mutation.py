"""Mutation of multi-valued strings (Doerr, Doerr and Koetzing 2018)."""

import abc
from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, packed, random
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
        return space.splice(chosen, genomes, self._moved(step_key, space, genomes))

    @abc.abstractmethod
    def _moved(self, key: Array, space: Integers, genomes: Array) -> Array:
        """A new value for every gene."""


class UniformStep(IntegerMutation):
    """A gene takes one of its other values, uniformly."""

    def _moved(self, key: Array, space: Integers, genomes: Array) -> Array:
        others = space.upper - space.lower
        value = space.lower + random.integers(key, genomes.shape, others)
        return value + ((value >= genomes) & (others > 0))


class UnitStep(IntegerMutation):
    """A gene goes up or down by 1. At a bound it stays, or with `wrap` goes to the other bound."""

    _: KW_ONLY
    wrap: bool = static(default=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice(self, "wrap", (False, True))

    def _moved(self, key: Array, space: Integers, genomes: Array) -> Array:
        coins = random.bits(key, (len(genomes), packed.word_count(space.size)))
        up = jnp.where(genomes < space.upper, genomes + 1, space.lower if self.wrap else genomes)
        down = jnp.where(genomes > space.lower, genomes - 1, space.upper if self.wrap else genomes)
        return space.splice(coins, down, up)
