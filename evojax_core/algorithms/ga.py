"""The genetic algorithm."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core import operators as ops
from evojax_core.algorithms.population import BreedingAlgorithm, PopulationState
from evojax_core.core import checks, random
from evojax_core.core.space import Space
from evojax_core.core.struct import static
from evojax_core.operators.defaults import default_crossover, default_mutation
from evojax_core.spaces.real import check_sigma


class GA(BreedingAlgorithm):
    """A genetic algorithm, assembled from `evojax_core.operators`.

    Each child has two independently selected parents. It is their crossover with probability
    `crossover_rate`, and otherwise a copy of the first. Then it is mutated.

    Args:
        space: `Bits`, `Integers`, `Real` or `Box`.
        population: The number of parents.
        offspring: The number of children; by default as many as parents.
        selection: How parents are picked.
        crossover: By default `SBX()` on reals, and otherwise `Uniform()`.
        crossover_rate: The probability that a child is a crossover.
        mutation: By default `BitFlip()` on bits, `UniformStep()` on integers, `Polynomial()`
            within finite bounds, and otherwise `Gaussian(rate=1 / n)`.
        replacement: Who survives.
        sigma: The spread of the first population around the start of a real space.
    """

    space: Space
    _: KW_ONLY
    population: int = static(default=100)
    offspring: int | None = static(default=None)
    selection: ops.Selection = ops.Tournament()
    crossover: ops.Crossover | None = None
    crossover_rate: float = 0.9
    mutation: ops.Mutation | None = None
    replacement: ops.Replacement = ops.Generational()
    sigma: Any = None

    def __post_init__(self) -> None:
        checks.instance(self, "space", self.space, Space, "Bits(n), Real(x0) or Box(lower, upper)")
        checks.count(self, "population")
        if self.offspring is not None:
            checks.count(self, "offspring")
        checks.probability(self, "crossover_rate")
        check_sigma(self, self.space)
        crossover, mutation = self.resolved("crossover"), self.resolved("mutation")
        checks.operator(self, "selection", self.selection, ops.Selection)
        checks.operator(self, "crossover", crossover, ops.Crossover)
        checks.operator(self, "mutation", mutation, ops.Mutation)
        checks.operator(self, "replacement", self.replacement, ops.Replacement)
        crossover.check(self, "crossover", self.space)
        mutation.check(self, "mutation", self.space)
        self.replacement.check(self, self.population, self.batch_size)

    @property
    def batch_size(self) -> int:
        return self.offspring or self.population

    @property
    def capacity(self) -> int:
        return self.population

    def resolved(self, name: str) -> Any:
        part = getattr(self, name)
        defaults = {"crossover": default_crossover, "mutation": default_mutation}
        return defaults[name](self.space) if part is None and name in defaults else part

    def _children(self, key: Array, state: PopulationState) -> Array:
        select_key, cross_key, rate_key, mutate_key = random.streams(key, 4)
        count, population = self.batch_size, state.population
        first, second = self.selection(select_key, population.costs, 2 * count).reshape(2, count)
        crossed = random.bernoulli(rate_key, self.crossover_rate, (count,))
        # Crossing a parent with itself copies it.
        second = jnp.where(crossed, second, first)
        parents = population.members[first], population.members[second]
        children = self.resolved("crossover")(cross_key, self.space, *parents)
        return self.resolved("mutation")(mutate_key, self.space, children)
