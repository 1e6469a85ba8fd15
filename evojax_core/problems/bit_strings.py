"""Maximised functions of bit strings. The optimum of each is the all-ones string."""

import abc

import jax.numpy as jnp
from jax import Array, lax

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

    @abc.abstractmethod
    def _fitness(self, words: Array) -> Array: ...


class OneMax(BitProblem):
    """The number of ones."""

    def _fitness(self, words: Array) -> Array:
        return packed.count_ones(words)


class LeadingOnes(BitProblem):
    """The number of ones before the first zero."""

    def _fitness(self, words: Array) -> Array:
        runs = lax.population_count(words & ~(words + 1)).astype(jnp.int32)
        starts = packed.WORD * jnp.arange(words.shape[-1], dtype=jnp.int32)
        return jnp.where(runs < packed.WORD, starts + runs, self.n).min(-1)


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
