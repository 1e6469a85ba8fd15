"""Mutation of packed bit strings."""

import abc

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, packed, random
from evojax_core.core.space import Space
from evojax_core.operators import flips
from evojax_core.operators.mutation import Mutation
from evojax_core.spaces import Bits


class BitMutation(Mutation):
    """Flips a random set of positions, whatever their values."""

    works_on = Bits

    @abc.abstractmethod
    def positions(self, key: Array, space: Bits, rows: int) -> Array:
        """A packed mask for each of `rows` children."""

    def __call__(self, key: Array, space: Bits, genomes: Array) -> Array:
        return genomes ^ self.positions(key, space, len(genomes))


class OneBit(BitMutation):
    """Flip exactly one uniformly chosen bit."""

    def positions(self, key: Array, space: Bits, rows: int) -> Array:
        return packed.one_hot(random.integers(key, (rows,), space.n), space.words)


class KBit(BitMutation):
    """Flip exactly `k` distinct, uniformly chosen bits."""

    k: int

    def __post_init__(self) -> None:
        if not checks.is_traced(self.k):
            checks.count(self, "k")

    def check(self, owner: object, name: str, space: Space) -> None:
        super().check(owner, name, space)
        if not checks.is_traced(self.k):
            checks.as_count(self, "k", self.k, high=space.size)

    def positions(self, key: Array, space: Bits, rows: int) -> Array:
        return flips.exactly(key, space, self.k, rows)


class BitFlip(BitMutation):
    """Standard bit mutation: flip each bit independently with probability `rate`, or 1/n."""

    rate: float | None = None

    def __post_init__(self) -> None:
        checks.probability(self, "rate", optional=True)

    def positions(self, key: Array, space: Bits, rows: int) -> Array:
        if self.rate is None:
            return flips.rarely(key, space, 1 / space.n, rows)
        return flips.independently(key, space, self.rate, rows)


class Resampling(BitFlip):
    """`BitFlip`, drawn again until it flips a bit (Carvalho Pinto and Doerr 2018)."""

    def positions(self, key: Array, space: Bits, rows: int) -> Array:
        return flips.at_least_one(key, space, 1 / space.n if self.rate is None else self.rate, rows)


class Shift(BitFlip):
    """`BitFlip`, or one uniformly chosen bit if that flips none."""

    def positions(self, key: Array, space: Bits, rows: int) -> Array:
        usual_key, one_key = random.streams(key, 2)
        usual = super().positions(usual_key, space, rows)
        is_empty = (usual == 0).all(-1, keepdims=True)
        return jnp.where(is_empty, OneBit().positions(one_key, space, rows), usual)


class HeavyTailed(BitMutation):
    """The fast GA's mutation (Doerr, Le, Makhmara and Nguyen 2017).

    Each child draws a from 1..n/2 in proportion to a^-beta, and flips each bit with probability
    a/n. So it may flip none.
    """

    beta: float = 1.5

    def __post_init__(self) -> None:
        checks.number(self, "beta", 1, exclusive=True)

    def positions(self, key: Array, space: Bits, rows: int) -> Array:
        strength_key, flip_key = random.streams(key, 2)
        strength = random.power_law(strength_key, (rows,), self.beta, max(space.n // 2, 1))
        return flips.independently(flip_key, space, strength / space.n, rows)
