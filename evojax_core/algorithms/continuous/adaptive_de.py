"""DE/current-to-pbest/1/bin with an archive, whose F and CR follow those that succeeded."""

import abc
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.pairwise import Pairwise
from evojax_core.algorithms.population import PopulationState
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import increment, select
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static
from evojax_core.operators.selection import rounded_count
from evojax_core.operators.shaping import shrunk_gap

_SPREAD = 0.1  # of F and CR around their centres
_NEARLY_A_RIGHT_ANGLE = 1.570796  # float32 rounds pi / 2 up, where the tangent is negative


class AdaptiveDEState(PopulationState):
    """The members are sorted, best first.

    Attributes:
        archive: Members that were replaced. The first `archived` rows are in use.
        centers: Rows of the centres of F and CR. A negative CR stays 0 for good.
        slot: The row of `centers` to learn next.
        trials: How many evaluations it has learned from.
    """

    archive: Array
    archived: Array
    centers: Array
    slot: Array
    trials: Array


def lehmer_mean(weights: Array, values: Array) -> Array:
    return (weights * values**2).sum() / (weights * values).sum()


class AdaptiveDE(Pairwise[AdaptiveDEState], abc.ABC):
    """The mutant of x is x + F (one of the best - x) + F (a member - a member or archived one).

    Each trial draws F from a Cauchy distribution, again if it is not positive, and CR from a
    normal one. Both are cut off at 1.
    """

    _: KW_ONLY
    population: Any = static(default=100)
    archive: int | None = static(default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.population is not None or self.batch_size is None:
            checks.count(self, "population", 4)
        if self.archive is not None:
            checks.count(self, "archive", 0)

    @property
    def batch_size(self) -> int:
        return self.population

    @property
    def _capacity(self) -> int:
        """Of the archive."""
        return self.batch_size if self.archive is None else self.archive

    @property
    @abc.abstractmethod
    def _memory(self) -> int:
        """The number of centres."""

    @abc.abstractmethod
    def _greed(self, key: Array, size: Array) -> Any:
        """Among how many of the best each trial picks, before rounding."""

    @abc.abstractmethod
    def _center(self, old: Array, weight: Array, rate: Array, gains: Array) -> Array:
        """The next centre, from each trial's F and CR. `gains` sum to 1; a loser's is 0."""

    def revise(self, key: Array, state: AdaptiveDEState, costs: Cost) -> AdaptiveDEState:
        return self._sorted(key, state, costs)

    def _init(self, key: Array) -> AdaptiveDEState:
        dtype, zero = self.space.dtype, jnp.int32(0)
        archive = jnp.zeros((self._capacity, self.space.size), dtype)
        centers = jnp.full((self._memory, 2), 0.5, dtype)
        return AdaptiveDEState(self._empty(), archive, zero, centers, zero, zero)

    def _parameters(self, key: Array, state: AdaptiveDEState) -> tuple[Array, Array]:
        """F and CR of each trial."""
        slot_key, weight_key, rate_key = random.streams(key, 3)
        shape, dtype = (self.batch_size,), self.space.dtype
        weight, rate = state.centers[random.integers(slot_key, shape, self._memory)].T
        # Angles below this would give a negative F.
        least = -jnp.arctan(weight / _SPREAD)
        angle = least + random.uniform(weight_key, shape, dtype) * (_NEARLY_A_RIGHT_ANGLE - least)
        drawn = rate + _SPREAD * random.normal(rate_key, shape, dtype)
        weight = jnp.clip(weight + _SPREAD * jnp.tan(angle), jnp.finfo(dtype).eps, 1)
        return weight.astype(dtype), jnp.where(rate < 0, 0, jnp.clip(drawn, 0, 1))

    def _donors(self, key: Array, state: AdaptiveDEState) -> tuple[Array, Array, Array]:
        """One of the best; another member; and a third member, or a later row for the archive."""
        greed_key, best_key, first_key, second_key = random.streams(key, 4)
        own, size = jnp.arange(self.batch_size), jnp.maximum(state.population.size, 4)
        among = rounded_count(self._greed(greed_key, size))
        first = random.integers(first_key, own.shape, size - 1)
        first += first >= own
        second = random.integers(second_key, own.shape, size + state.archived - 2)
        second += second >= jnp.minimum(own, first)
        second += second >= jnp.maximum(own, first)
        second = jnp.where(second < size, second, second - size + self.batch_size)
        return random.integers(best_key, own.shape, among), first, second

    def _ask(self, key: Array, state: AdaptiveDEState) -> Batch:
        parameter_key, donor_key, cross_key, sample_key = random.streams(key, 4)
        x, (weight, rate) = state.population.members, self._parameters(parameter_key, state)
        best, first, second = self._donors(donor_key, state)
        steps = x[best] - x + x[first] - jnp.concatenate([x, state.archive])[second]
        genes = self._crossover(cross_key, rate[:, None])
        trials = self._crossed(genes, x + weight[:, None] * steps, x)
        return self._challenge(sample_key, state, trials, (weight, rate))

    def _tell(
        self, key: Array, state: AdaptiveDEState, batch: Batch, costs: Cost
    ) -> AdaptiveDEState:
        archive_key, order_key = random.streams(key, 2)
        old = state.population
        # A member without a value has nothing to teach.
        succeeded = batch.active & (costs < old.costs) & ~old.costs.failed
        gains = shrunk_gap(old.costs, costs)
        gains = jnp.where(succeeded, jnp.maximum(gains, jnp.finfo(gains.dtype).tiny), 0)
        gains = (gains / gains.max()).astype(self.space.dtype)
        weight, rate = batch.extra
        center = self._center(state.centers[state.slot], weight, rate, gains / gains.sum())
        learned = state.centers.at[state.slot].set(center), (state.slot + 1) % self._memory
        centers, slot = select(succeeded.any(), learned, (state.centers, state.slot))

        state = self._archive(archive_key, state, succeeded)
        state = super()._tell(key, state, batch, costs)
        trials = increment(state.trials, batch.active.sum(dtype=jnp.int32))
        state = state.replace(centers=centers, slot=slot, trials=trials)
        return self._sorted(order_key, state, state.population.costs)

    def _room(self, state: AdaptiveDEState) -> Any:
        """How many rows of the archive may be in use."""
        return self._capacity

    def _archive(self, key: Array, state: AdaptiveDEState, leaving: Array) -> AdaptiveDEState:
        """Members that are `leaving` fill the archive, and then each overwrites a random row."""
        room, count = self._room(state), jnp.cumsum(leaving, dtype=jnp.int32)
        place = state.archived + count - 1
        place = jnp.where(place < room, place, random.integers(key, leaving.shape, room))
        rows = jnp.where(leaving, jnp.arange(len(leaving)), -1)
        source = jnp.full(self._capacity, -1).at[place].max(rows, mode="drop")
        archive = select(source[:, None] >= 0, state.population.members[source], state.archive)
        archived = jnp.minimum(state.archived + count[-1], room).astype(jnp.int32)
        return state.replace(archive=archive, archived=archived)
