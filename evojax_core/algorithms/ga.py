"""The genetic algorithm."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core import operators as ops
from evojax_core.algorithms.population import PopulationAlgorithm, PopulationState
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import when
from evojax_core.core.cost import Cost
from evojax_core.core.space import Space
from evojax_core.core.struct import static
from evojax_core.operators.replacement import Population
from evojax_core.spaces import Bits, Box
from evojax_core.spaces.real import check_sigma


class GA(PopulationAlgorithm[PopulationState]):
    """A genetic algorithm, assembled from `evojax_core.operators`.

    Each child has two independently selected parents. It is their crossover with probability
    `crossover_rate`, and otherwise a copy of the first. Then it is mutated.

    Args:
        space: `Bits`, `Real` or `Box`.
        population: The number of parents.
        offspring: The number of children; by default as many as parents.
        selection: How parents are picked.
        crossover: By default `Uniform()` on bits and `SBX()` on reals.
        crossover_rate: The probability that a child is a crossover.
        mutation: By default `BitFlip()` on bits, `Polynomial()` within finite bounds, and
            otherwise `Gaussian(rate=1 / n)`.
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

    def resolved(self, name: str) -> Any:
        part = getattr(self, name)
        return self._default_parts().get(name) if part is None else part

    def _default_parts(self) -> dict[str, Any]:
        if isinstance(self.space, Bits):
            return {"crossover": ops.Uniform(), "mutation": ops.BitFlip()}
        if isinstance(self.space, Box) and self.space.bounded:
            return {"crossover": ops.SBX(), "mutation": ops.Polynomial()}
        return {"crossover": ops.SBX(), "mutation": ops.Gaussian(rate=1 / self.space.size)}

    def _init(self, key: Array) -> PopulationState:
        return PopulationState(Population.empty(self.population, self.space.placeholder()))

    def _ask(self, key: Array, state: PopulationState) -> Batch:
        select_key, cross_key, rate_key, mutate_key, sample_key = random.streams(key, 5)
        crossover, mutation = self.resolved("crossover"), self.resolved("mutation")
        count, population = self.batch_size, state.population

        first, second = self.selection(select_key, population.costs, 2 * count).reshape(2, count)
        crossed = random.bernoulli(rate_key, self.crossover_rate, (count,))
        # Crossing a parent with itself copies it.
        second = jnp.where(crossed, second, first)
        children = crossover(
            cross_key, self.space, population.members[first], population.members[second]
        )
        children = mutation(mutate_key, self.space, children)

        children = when(
            ~self.started(state), lambda _: self._sample(sample_key, state, self.sigma), children
        )
        return self._batch(children, self._active(state, self.replacement.births(count)))

    def _tell(
        self, key: Array, state: PopulationState, batch: Batch, costs: Cost
    ) -> PopulationState:
        population = self.replacement(key, state.population, batch.genomes, costs, batch.active)
        return state.replace(population=population, cost=population.costs[0])
