"""Mutation of packed bit strings."""

import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core import checks, packed, random
from evojax_core.core.control import any_run, materialize
from evojax_core.operators.mutation import Mutation
from evojax_core.spaces import Bits

_BLOCK_WORDS = 32


class OneBit(Mutation):
    """Flip exactly one uniformly chosen bit."""

    works_on = Bits

    def __call__(self, key: Array, space: Bits, genomes: Array) -> Array:
        return genomes ^ packed.one_hot(random.integers(key, (len(genomes),), space.n), space.words)


class BitFlip(Mutation):
    """Standard bit mutation: flip each bit independently with probability `rate`, by default 1/n.

    The gaps between flips are geometric, so the sampler jumps from one flip to the next, for
    as many as there are. Blocks of 1024 bits do so separately, which keeps the work linear in n.
    """

    works_on = Bits

    rate: float | None = None

    def __post_init__(self) -> None:
        checks.probability(self, "rate", optional=True)

    def __call__(self, key: Array, space: Bits, genomes: Array) -> Array:
        rate = jnp.float32(1 / space.n if self.rate is None else self.rate)
        block_words = min(space.words, _BLOCK_WORDS)
        block_bits = min(space.n, block_words * packed.WORD)
        shape = (len(genomes), -(-space.words // block_words))
        jumps = 8 if shape[1] == 1 else 4

        def flip_more(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            flips, last, draw = carry
            chance = random.unit_interval(random.bits(key, (1, jumps, *shape), draw), jnp.float32)
            skipped = jnp.fmin(jnp.log1p(-chance) / jnp.log1p(-rate), block_bits)
            for gap in materialize(skipped.astype(jnp.int32) + 1):
                last = last + gap
                flips ^= packed.one_hot(last, block_words)
            return flips, jnp.minimum(last, block_bits), draw + 1

        flips = jnp.zeros((*shape, block_words), jnp.uint32)
        carry = flip_more((flips, jnp.full(shape, -1, jnp.int32), jnp.int32(0)))
        flips, _, _ = lax.while_loop(lambda c: any_run(c[1] < block_bits - 1), flip_more, carry)
        return genomes ^ space.trim(flips.reshape(len(genomes), -1)[:, : space.words])
