"""What algorithms that keep a population share."""

import abc
from typing import Any, TypeVar

import jax.numpy as jnp
from jax import Array

from evojax_core.core.algorithm import Algorithm, Batch, State
from evojax_core.operators.replacement import Population


class PopulationState(State):
    population: Population


P = TypeVar("P", bound=PopulationState)


class PopulationAlgorithm(Algorithm[P], abc.ABC):
    """Until the population is full, `ask` hands out new samples, in several batches if need be."""

    def started(self, state: P) -> Array:
        return state.population.size == state.population.capacity

    def diversity(self, state: P, batch: Batch) -> Array:
        if state.population.capacity == 1:
            return super().diversity(state, batch)
        return self.space.diversity(self.genomes(state), state.population.filled)

    def genomes(self, state: P) -> Array:
        """The genomes of the population; `space.decode` gives the user's form."""
        return state.population.members

    def _solution(self, state: P) -> Array:
        return self.genomes(state)[state.population.costs.best()[1]]

    def _sample(self, key: Array, state: P, sigma: Any) -> Array:
        """A batch of the first population, whose very first member is the space's start."""
        genomes = self.space.sample(key, self.batch_size, sigma)
        return self.space.include_start(genomes, state.generation == 0)

    def _active(self, state: P, births: int) -> Array:
        """The first `births` rows, or as many as the first population still lacks."""
        missing = state.population.capacity - state.population.size
        return jnp.arange(self.batch_size) < jnp.where(missing > 0, missing, births)
