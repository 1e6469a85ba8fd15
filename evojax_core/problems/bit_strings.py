"""Maximised functions of bit strings. The optimum is the all-ones string, unless stated."""

import abc

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, packed
from evojax_core.core.problem import Problem
from evojax_core.core.space import Space
from evojax_core.core.struct import static
from evojax_core.spaces import Bits


class BitProblem(Problem):
    """A function of `n` bits, computed on the packed words."""

    maximize = True

    n: int = static()

    def __post_init__(self) -> None:
        checks.count(self, "n")

    @property
    def space(self) -> Bits:
        return Bits(self.n)

    @property
    def optimum(self) -> float:
        return self.n

    def __call__(self, x: Array) -> Array:
        return self._fitness(self.space.encode(x))

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        if not isinstance(space, Bits) or space.n != self.n:
            raise ValueError(
                f"{self} does not fit the algorithm's {type(space).__name__} space of size "
                f"{space.size}. Build the algorithm on `problem.space`."
            )
        return self._fitness(genome)

    def optimal(self, space: Space) -> tuple[Array, Array | None]:
        return packed.prefix(self.n, self.space.words), None

    @abc.abstractmethod
    def _fitness(self, words: Array) -> Array: ...


class OneMax(BitProblem):
    """The number of ones."""

    def _fitness(self, words: Array) -> Array:
        return packed.count_ones(words)


class LeadingOnes(BitProblem):
    """The number of ones before the first zero."""

    def _fitness(self, words: Array) -> Array:
        return leading_ones(words, self.n)


def leading_ones(words: Array, n: int) -> Array:
    runs = packed.trailing_ones(words)
    starts = packed.WORD * jnp.arange(words.shape[-1], dtype=jnp.int32)
    return jnp.where(runs < packed.WORD, starts + runs, n).min(-1)


class Jump(BitProblem):
    """k + |x| if x has no zeros or at least k, and n - |x| in the gap (Droste et al. 2002)."""

    k: int = static(default=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.count(self, "k", high=self.n)

    @property
    def optimum(self) -> float:
        return self.n + self.k

    def _fitness(self, words: Array) -> Array:
        ones = packed.count_ones(words)
        return jnp.where((ones <= self.n - self.k) | (ones == self.n), self.k + ones, self.n - ones)


class DLB(BitProblem):
    """Deceiving leading blocks (Lehre and Nguyen 2019), for an even n.

    Each leading pair 11 counts 2. The next pair counts 1 if it is 00.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n % 2:
            raise ValueError(checks.complaint(self, "n", self.n, "Pass an even number"))

    def _fitness(self, words: Array) -> Array:
        solved = leading_ones(words, self.n) & ~1
        count = words.shape[-1]
        next_pair = words & (packed.one_hot(solved, count) | packed.one_hot(solved + 1, count))
        return solved + ((next_pair == 0).all(-1) & (solved < self.n))


class Trap(BitProblem):
    """The number of ones, but n + 1 at the optimum, the all-zeros string (Droste et al. 2002)."""

    @property
    def optimum(self) -> float:
        return self.n + 1

    def optimal(self, space: Space) -> tuple[Array, None]:
        return self.space.placeholder(), None

    def _fitness(self, words: Array) -> Array:
        ones = packed.count_ones(words)
        return jnp.where(ones == 0, self.n + 1, ones)


class ConcatenatedTrap(BitProblem):
    """A sum over blocks of k bits. One with u ones counts k if u = k, and k - 1 - u otherwise."""

    k: int = static(default=5)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.count(self, "k", high=self.n)
        if self.n % self.k:
            raise ValueError(checks.complaint(self, "n", self.n, f"Pass a multiple of k={self.k}"))

    def _fitness(self, words: Array) -> Array:
        blocks = packed.unpack(words, self.n).reshape(*words.shape[:-1], -1, self.k)
        solved = blocks.all(-1).sum(-1, dtype=jnp.int32)
        return self.n - self.n // self.k - packed.count_ones(words) + (self.k + 1) * solved


class Hurdle(BitProblem):
    """-ceil(z / width) - (z mod width) / width, for z zeros (Pruegel-Bennett 2004).

    The optimum is 0, and each multiple of `width` is a local optimum.
    """

    width: int = static(default=2)

    def __post_init__(self) -> None:
        checks.count(self, "n", high=2**21)  # beyond that, float32 would merge values
        checks.count(self, "width", high=self.n)

    @property
    def optimum(self) -> float:
        return 0

    def _fitness(self, words: Array) -> Array:
        zeros = self.n - packed.count_ones(words)
        return (-zeros // self.width * self.width - zeros % self.width) / self.width
