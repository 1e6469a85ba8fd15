"""What DE and particle swarms share."""

import abc
from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.population import P, PopulationAlgorithm
from evojax_core.core import random
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import select, when
from evojax_core.core.cost import Cost
from evojax_core.operators.replacement import Population
from evojax_core.spaces.real import Continuous, check_continuous, check_sigma


class Pairwise(PopulationAlgorithm[P], abc.ABC):
    """Row i of a batch challenges member i, and replaces it unless it is worse."""

    space: Continuous
    _: KW_ONLY
    sigma: Any = None

    def __post_init__(self) -> None:
        check_continuous(self, self.space)
        check_sigma(self, self.space)

    def revise(self, key: Array, state: P, costs: Cost) -> P:
        # Members keep their places, since each trial belongs to one.
        return state.replace(population=state.population.replace(costs=costs), cost=costs.min())

    def _empty(self) -> Population:
        return Population.empty(self.batch_size, self.space.placeholder())

    def _challenge(self, key: Array, state: P, trials: Array, extra: Any = None) -> Batch:
        """A batch of `trials`, or of the first population while that is not in."""
        started = self.started(state)
        trials = when(~started, lambda _: self._sample(key, state, self.sigma), trials)
        return self._batch(trials, state.population.filled == started, extra)

    def _tell(self, key: Array, state: P, batch: Batch, costs: Cost) -> P:
        old = state.population
        accepted = batch.active & (costs <= old.costs)
        members, costs = jax.vmap(select)(
            accepted, (batch.genomes, costs), (old.members, old.costs)
        )
        size = jnp.argmin(jnp.append(old.filled | batch.active, False)).astype(jnp.int32)
        return state.replace(population=Population(members, costs, size), cost=costs.min())

    def _crossed(self, from_mutant: Array, mutants: Array, targets: Array) -> Array:
        """A gene that leaves the box goes halfway from the target's gene to that bound."""
        trials = jnp.where(from_mutant, mutants, targets)
        inside = self.space.clip(trials)
        return jnp.where(inside == trials, trials, (inside + targets) / 2)

    def _crossover(self, key: Array, rate: Any, is_binomial: bool = True) -> Array:
        """Which genes come from the mutant. `rate` is a number or a column."""
        start_key, gene_key = random.streams(key, 2)
        size, genes = self.batch_size, self.space.size
        offset = jnp.arange(genes) - random.integers(start_key, (size, 1), genes)
        if is_binomial:
            return (offset == 0) | random.bernoulli(gene_key, rate, (size, genes))
        # A cyclic run that goes on to each further gene with probability CR.
        further = jnp.log(random.uniform(gene_key, (size, 1))) / -jnp.abs(jnp.log(rate))
        return jnp.where(offset < 0, offset + genes, offset) <= further
