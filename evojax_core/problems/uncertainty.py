"""Noise and change. Runs on these are judged by the true fitness of what they evaluate."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core import operators as ops
from evojax_core.core import checks, random
from evojax_core.core.cost import cost_dtype
from evojax_core.core.problem import Problem
from evojax_core.core.space import Space
from evojax_core.core.struct import internal
from evojax_core.problems.wrapped import Wrapped


class _Uncertain(Wrapped):
    def __post_init__(self) -> None:
        super().__post_init__()
        if self.problem.lexicographic:
            fix = "Its values do not fit a number, so stored ones could not be compared; lower n"
            raise ValueError(checks.complaint(self, "problem", self.problem, fix))


class _Noise(_Uncertain):
    stochastic = True

    @property
    def noiseless(self) -> Problem:
        return self.problem.noiseless

    def _keys(self, key: Array) -> tuple[Array, Array]:
        """For the noise, and for `problem`."""
        own, inner = random.streams(key, 2)
        return own, random.standard_key(inner, jnp.int32(0))


class _Mutating(_Uncertain):
    probability: float = 1.0
    _: KW_ONLY
    mutation: ops.Mutation = ops.OneBit()

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.probability(self, "probability")
        checks.operator(self, "mutation", self.mutation, ops.Mutation)

    def _perhaps_mutated(self, key: Array, space: Space, genome: Array) -> Array:
        self.mutation.check(self, "mutation", space)
        coin_key, mutate_key = random.streams(key, 2)
        mutant = self.mutation(mutate_key, space, genome[None])[0]
        return jnp.where(random.bernoulli(coin_key, self.probability, ()), mutant, genome)


class PriorNoise(_Noise, _Mutating):
    """With some `probability`, a mutant is evaluated in place of the candidate.

    The default `mutation` gives one-bit noise, and `BitFlip(q)` bitwise noise.
    """

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        own, inner = self._keys(key)
        return self.problem.evaluate(inner, space, self._perhaps_mutated(own, space, genome))


class PosteriorNoise(_Noise):
    """Adds normal noise of standard deviation `sigma` to each value."""

    sigma: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "sigma", 0)
        if self.optimum is not None and not checks.is_traced((self.optimum, self.sigma)):
            spacing = np.spacing(cost_dtype().type(abs(self.optimum)))
            if spacing > 1 or 0 < self.sigma < 8 * spacing:
                raise ValueError(
                    f"PosteriorNoise: near the optimum, {cost_dtype()} has steps of {spacing:g}, "
                    f"too coarse for sigma={self.sigma:g}. Call "
                    "jax.config.update('jax_enable_x64', True) first."
                )

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        own, inner = self._keys(key)
        noise = self.sigma * random.normal(own, (), cost_dtype())
        return self.problem.evaluate(inner, space, genome) + noise


class MovingOptimum(_Mutating):
    """f(x ^ offset). After each generation, the offset is mutated with some `probability`.

    It starts at 0. The default `mutation` flips one bit, and `BitFlip(p)` each with probability
    p. Use `Reevaluated`, or parents keep values that no longer hold.
    """

    offset: Any = internal()

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.operator(self, "mutation", self.mutation, ops.BitMutation)

    def inner_genome(self, genome: Array) -> Array:
        return genome if self.offset is None else genome ^ self.offset

    def optimal(self, space: Space) -> tuple[Array, Array | None]:
        best, relevant = self.problem.optimal(space)
        return self.inner_genome(best), relevant

    def environment(self, space: Space) -> Any:
        self.mutation.check(self, "mutation", space)
        return space.placeholder(), self.problem.environment(space)

    def changed(self, key: Array, space: Space, environment: Any) -> Any:
        (own, inner), (offset, rest) = random.streams(key, 2), environment
        return self._perhaps_mutated(own, space, offset), self.problem.changed(inner, space, rest)

    def at(self, environment: Any) -> Problem:
        offset, rest = environment
        return self.altered(offset=offset, problem=self.problem.at(rest))
