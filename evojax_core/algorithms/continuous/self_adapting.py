"""What the ES and evolutionary programming share: members that carry their own step sizes."""

import abc
import math
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.population import PopulationAlgorithm, PopulationState
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import when
from evojax_core.core.cost import Cost
from evojax_core.core.struct import Struct, internal, static
from evojax_core.operators.replacement import Population, Replacement
from evojax_core.spaces.folding import Folding
from evojax_core.spaces.real import Continuous, check_continuous, check_sigma


class Member(Struct):
    """An unbounded point, and the factors by which it multiplies the initial step sizes."""

    point: Array
    stretch: Array


class SelfAdapting(PopulationAlgorithm[PopulationState], abc.ABC):
    space: Continuous
    _: KW_ONLY
    population: int = static(default=100)
    sigma: Any = None
    adaptation_speed: float | None = None
    adaptation: str = internal("self-per-coordinate", is_static=True)
    replacement: Replacement = internal()

    def __post_init__(self) -> None:
        check_continuous(self, self.space)
        checks.count(self, "population")
        check_sigma(self, self.space)
        checks.positive(self, "adaptation_speed", optional=True)

    @property
    def batch_size(self) -> int:
        return self.population

    @property
    def mu(self) -> int:
        """The number of parents."""
        return self.population

    def genomes(self, state: PopulationState) -> Array:
        return self._folding.fold(state.population.members.point)

    def step_size(self, state: PopulationState) -> Array:
        """The geometric mean over parents and coordinates."""
        stretch = jnp.log(state.population.members.stretch).mean()
        return jnp.exp(stretch + jnp.log(self.space.steps(self.sigma)).mean())

    @property
    def _folding(self) -> Folding:
        return self.space.folding(self.sigma)

    def _init(self, key: Array) -> PopulationState:
        count = self.space.size if self.adaptation == "self-per-coordinate" else 1
        member = Member(
            self._folding.unfold(self.space.placeholder()), jnp.ones(count, self.space.dtype)
        )
        return PopulationState(Population.empty(self.mu, member))

    @property
    def _speed(self) -> Any:
        return 1.0 if self.adaptation_speed is None else self.adaptation_speed

    def _mutate_stretch(self, key: Array, stretch: Array) -> Array:
        n, dtype = self.space.size, self.space.dtype
        if self.adaptation == "self":
            exponent = random.normal(key, stretch.shape, dtype) / math.sqrt(n)
        elif self.adaptation == "self-per-coordinate":
            noise = random.normal(key, (len(stretch), n + 1), dtype)
            exponent = noise[:, :1] / math.sqrt(2 * n) + noise[:, 1:] / math.sqrt(2 * math.sqrt(n))
        else:
            return stretch
        return self._limit(stretch * jnp.exp(self._speed * exponent))

    def _limit(self, stretch: Array) -> Array:
        room = self.space.largest_step / self.space.steps(self.sigma)
        room = jnp.minimum(room if stretch.shape[1] > 1 else room.max(), self.space.huge / self.mu)
        return jnp.clip(stretch, jnp.finfo(self.space.dtype).tiny * self.mu, room).astype(
            self.space.dtype
        )

    def _stepped(self, points: Array, stretch: Array, noise: Array) -> Array:
        points = points + stretch * self.space.steps(self.sigma) * noise
        return self._folding.mirror(jnp.clip(points, -self.space.huge, self.space.huge))[0]

    def _offer(self, key: Array, state: PopulationState, children: Member, extra: Any) -> Batch:
        """A batch of `children`, or of the first population while that is not in."""

        def first_population(_: Member) -> Member:
            points = self._folding.unfold(self._sample(key, state, self.sigma))
            return Member(points, jnp.ones_like(children.stretch))

        children = when(~self.started(state), first_population, children)
        active = self._active(state, self.replacement.births(self.population))
        return self._batch(self._folding.fold(children.point), active, (children, extra))

    def _tell(
        self, key: Array, state: PopulationState, batch: Batch, costs: Cost
    ) -> PopulationState:
        parents = self.replacement(key, state.population, batch.extra[0], costs, batch.active)
        return state.replace(population=parents, cost=parents.costs[0])
