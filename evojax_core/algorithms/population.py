"""What algorithms that keep a population share."""

import abc
from typing import TYPE_CHECKING, Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import random
from evojax_core.core.algorithm import Algorithm, Batch, Held, State
from evojax_core.core.control import when
from evojax_core.core.cost import Cost
from evojax_core.operators import ranking
from evojax_core.operators.replacement import Population, Replacement


class PopulationState(State):
    population: Population


P = TypeVar("P", bound=PopulationState)


class PopulationAlgorithm(Algorithm[P], abc.ABC):
    """Until the population is full, `ask` hands out new samples, in several batches if need be."""

    def started(self, state: P) -> Array:
        return state.population.size == state.population.capacity

    def midway(self, state: P) -> Array | bool:
        takes_several = self.batch_size < state.population.capacity
        return takes_several and (state.population.size > 0) & ~self.started(state)

    def diversity(self, state: P, batch: Batch) -> Array:
        if state.population.capacity == 1:
            return super().diversity(state, batch)
        return self.space.diversity(self.genomes(state), state.population.filled)

    def genomes(self, state: P) -> Array:
        """The genomes of the population; `space.decode` gives the user's form."""
        return state.population.members

    def held(self, state: P) -> Held:
        return Held(self.genomes(state), state.population.costs, state.population.capacity)

    def revise(self, key: Array, state: P, costs: Cost) -> P:
        return self._sorted(key, state, costs)

    def _sorted(self, key: Array, state: P, costs: Cost) -> P:
        """With these costs for the members, and the best first."""
        population = state.population
        order = ranking.order(key, costs.only(population.filled))
        members, costs = jax.tree.map(lambda leaf: leaf[order], (population.members, costs))
        return state.replace(population=Population(members, costs, population.size), cost=costs[0])

    def _solution(self, state: P) -> Array:
        return self.genomes(state)[state.population.costs.best()[1]]

    def _sample(self, key: Array, state: P, sigma: Any) -> Array:
        """A batch of the first population, whose very first member is the space's start."""
        genomes = self.space.sample(key, self.batch_size, sigma)
        return self.space.include_start(genomes, state.population.size == 0)

    def _active(self, state: P, births: int) -> Array:
        """The first `births` rows, or as many as the first population still lacks."""
        missing = state.population.capacity - state.population.size
        return jnp.arange(self.batch_size) < jnp.where(missing > 0, missing, births)


class BreedingAlgorithm(PopulationAlgorithm[PopulationState], abc.ABC):
    """The members are genomes, sorted with the best first, and `replacement` picks survivors."""

    if TYPE_CHECKING:

        @property
        def replacement(self) -> Replacement: ...

        @property
        def sigma(self) -> Any: ...

    @property
    @abc.abstractmethod
    def capacity(self) -> int:
        """The number of parents."""

    @abc.abstractmethod
    def _children(self, key: Array, state: PopulationState) -> Array: ...

    def _moved_to(self, state: PopulationState, x: Any) -> PopulationState:
        population = Population.empty(self.capacity, self.space.encode(x))
        return state.replace(population=population.replace(size=jnp.int32(self.capacity)))

    def _init(self, key: Array) -> PopulationState:
        return PopulationState(Population.empty(self.capacity, self.space.placeholder()))

    def _ask(self, key: Array, state: PopulationState) -> Batch:
        child_key, sample_key = random.streams(key, 2)
        children = when(
            ~self.started(state),
            lambda _: self._sample(sample_key, state, self.sigma),
            self._children(child_key, state),
        )
        return self._batch(children, self._active(state, self.replacement.births(self.batch_size)))

    def _tell(
        self, key: Array, state: PopulationState, batch: Batch, costs: Cost
    ) -> PopulationState:
        population = self.replacement(key, state.population, batch.genomes, costs, batch.active)
        return state.replace(population=population, cost=population.costs[0])
