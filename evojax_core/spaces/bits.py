"""Bit strings."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, packed, random
from evojax_core.core.cost import cost_dtype
from evojax_core.core.space import Space
from evojax_core.core.struct import static


class Bits(Space):
    """Strings of `n` bits. Users see `bool[n]`; the genome packs 32 bits into each word."""

    n: int = static()

    def __post_init__(self) -> None:
        checks.count(self, "n", high=2**30)

    @property
    def size(self) -> int:
        return self.n

    @property
    def words(self) -> int:
        return packed.word_count(self.n)

    def trim(self, genomes: Array) -> Array:
        """Clear the bits beyond position n - 1."""
        return genomes & packed.prefix(self.n, self.words) if self.n % packed.WORD else genomes

    def sample(self, key: Array, count: int, sigma: Any = None) -> Array:
        return self.trim(random.bits(key, (count, self.words)))

    def placeholder(self) -> Array:
        return jnp.zeros(self.words, jnp.uint32)

    def decode(self, genomes: Array) -> Array:
        return packed.unpack(genomes, self.n)

    def encode(self, x: Any) -> Array:
        flags = jnp.asarray(x, bool)
        if flags.shape[-1:] != (self.n,):
            raise ValueError(
                f"Bits({self.n}): a candidate has shape {flags.shape}, not ({self.n},)."
            )
        return packed.pack(flags)

    def contains(self, genomes: Array) -> Array:
        return (self.trim(genomes) == genomes).all(-1)

    def splice(self, mask: Array, a: Array, b: Array) -> Array:
        return a ^ ((a ^ b) & mask)

    def diversity(self, genomes: Array, active: Array) -> Array:
        """The mean Hamming distance between two different members."""
        members = active.sum(dtype=cost_dtype())
        ones = (self.decode(genomes) & active[:, None]).sum(0, dtype=cost_dtype())
        return 2 * (ones * (members - ones)).sum() / jnp.maximum(members * (members - 1), 1)
