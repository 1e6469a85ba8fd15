"""The same function of bits, on other positions."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks, packed, random
from evojax_core.core.space import Space
from evojax_core.core.struct import internal, static
from evojax_core.problems.wrapped import Wrapped
from evojax_core.spaces import Bits


class _OnBits(Wrapped):
    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(getattr(self.problem, "space", None), Bits):
            fix = "Pass a problem on bits that knows its `space`, such as problems.OneMax(100)"
            raise TypeError(checks.complaint(self, "problem", self.problem, fix))

    def inner_space(self, space: Space) -> Bits:
        if not isinstance(space, Bits) or space.n != self.space.n:
            fix = "Build the algorithm on `problem.space`"
            raise ValueError(checks.complaint(self, "space", space, fix))
        return self._inner_bits

    @property
    def _inner_bits(self) -> Bits:
        return self.problem.space  # type: ignore[attr-defined]


class Instance(_OnBits):
    """f(x[order] ^ mask), with a random order and mask. The optimal value stays the same.

    Args:
        problem: A problem on bits.
        seed: Decides the instance, so sweep "problem.seed" for many.
        xor: Whether to flip a random half of the bits.
        permute: Whether to shuffle the positions.
    """

    seed: int = 0
    _: KW_ONLY
    xor: bool = static(default=True)
    permute: bool = static(default=True)
    mask: Any = internal()
    order: Any = internal()

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.count(self, "seed", 0)
        checks.choice(self, "xor", (False, True))
        checks.choice(self, "permute", (False, True))
        mask_key, order_key = random.streams(random.as_key("Instance", self.seed), 2)
        mask = self.space.sample(mask_key, 1)[0] if self.xor else self.space.placeholder()
        lots = tuple(random.bits(order_key, (2, self.space.n)))
        self._set(mask=mask, order=jnp.int32(jnp.lexsort(lots)) if self.permute else None)

    def inner_genome(self, genome: Array) -> Array:
        if self.permute:
            word, place = jnp.divmod(self.order, packed.WORD)
            genome = packed.pack((genome[word] >> place.astype(np.uint32)) & 1 == 1)
        return genome ^ self.mask

    def optimal(self, space: Space) -> tuple[Array, Array | None]:
        best, relevant = self.problem.optimal(self.inner_space(space))
        return self._outer(best ^ self.mask), None if relevant is None else self._outer(relevant)

    def _outer(self, words: Array) -> Array:
        if not self.permute:
            return words
        flags = self.space.decode(words)
        return packed.pack(flags.at[self.order].set(flags, unique_indices=True))


class Neutral(_OnBits):
    """`problem`, followed by this many `bits` that have no effect."""

    bits: int = static(default=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.count(self, "bits", 0)

    @property
    def space(self) -> Bits:
        return Bits(self._inner_bits.n + self.bits)

    def inner_genome(self, genome: Array) -> Array:
        return self._inner_bits.trim(genome[: self._inner_bits.words])

    def optimal(self, space: Space) -> tuple[Array, Array]:
        inner = self.inner_space(space)
        best, relevant = self.problem.optimal(inner)
        relevant = packed.prefix(inner.n, inner.words) if relevant is None else relevant
        padding = 0, self.space.words - inner.words
        return jnp.pad(best, padding), jnp.pad(relevant, padding)
