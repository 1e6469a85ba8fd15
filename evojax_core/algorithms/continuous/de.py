"""Differential evolution (Storn and Price 1997)."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.pairwise import Pairwise
from evojax_core.algorithms.population import PopulationState
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.struct import static
from evojax_core.operators import ranking

_DONORS = {"rand/1": 3, "rand/2": 5, "best/1": 2, "best/2": 4, "current-to-best/1": 2}
_STRATEGIES = [f"{mutation}/{crossover}" for mutation in _DONORS for crossover in ("bin", "exp")]


class DE(Pairwise[PopulationState]):
    """Differential evolution, updated a generation at a time.

    Each member, the *target*, is crossed with a mutant, base + F * (differences of donors), and
    the trial replaces it unless it is worse. Donors differ from each other and from the target.
    A gene that leaves the box goes halfway from the target's gene to that bound.

    Args:
        space: `Real` or `Box`.
        population: By default ten times the dimension, but from 20 to 1000.
        strategy: "rand/1", "rand/2", "best/1", "best/2" or "current-to-best/1", followed by
            "/bin" for binomial or "/exp" for exponential crossover.
        weight: F.
        dither: Each generation draws F uniformly from `weight` +- `dither`.
        crossover_rate: CR. One gene always comes from the mutant.
        sigma: The spread of the first population around the start, if the space has one.
    """

    _: KW_ONLY
    population: int | None = static(default=None)
    strategy: str = static(default="rand/1/bin")
    weight: float = 0.5
    dither: float = 0.0
    crossover_rate: float = 0.9

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice(self, "strategy", _STRATEGIES)
        if self.population is not None:
            checks.count(self, "population", max(4, _DONORS[self.strategy[:-4]] + 1))
        checks.number(self, "weight", 0, 2, exclusive=True)
        checks.number(self, "dither", 0, 2 if checks.is_traced(self.weight) else self.weight)
        checks.probability(self, "crossover_rate")

    @property
    def batch_size(self) -> int:
        return self.population or min(max(10 * self.space.size, 20), 1000)

    def _init(self, key: Array) -> PopulationState:
        return PopulationState(self._empty())

    def _ask(self, key: Array, state: PopulationState) -> Batch:
        mutate_key, cross_key, sample_key = random.streams(key, 3)
        genes = self._crossover(cross_key, self.crossover_rate, self.strategy.endswith("bin"))
        trials = self._crossed(genes, self._mutants(mutate_key, state), state.population.members)
        return self._challenge(sample_key, state, trials)

    def _mutants(self, key: Array, state: PopulationState) -> Array:
        donor_key, best_key, dither_key = random.streams(key, 3)
        members, size, kind = state.population.members, self.batch_size, self.strategy[:-4]
        others = random.distinct(donor_key, size, _DONORS[kind], size - 1)
        donors = [members[index] for index in others + (others >= jnp.arange(size))]
        jitter = 2 * random.uniform(dither_key, (), self.space.dtype) - 1
        weight = jnp.asarray(self.weight + self.dither * jitter, self.space.dtype)

        if kind.startswith("rand"):
            base = donors.pop()
        else:
            base = members[ranking.best(best_key, state.population.costs)]
        if kind.startswith("current"):
            base = members + weight * (base - members)
        return base + weight * sum(a - b for a, b in zip(donors[::2], donors[1::2], strict=True))
