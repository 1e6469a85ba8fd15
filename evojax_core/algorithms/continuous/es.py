"""The classical evolution strategy (Rechenberg 1973; Schwefel 1977)."""

import math
from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core import operators as ops
from evojax_core.algorithms.population import PopulationAlgorithm, PopulationState
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import when
from evojax_core.core.cost import Cost
from evojax_core.core.struct import Struct, static
from evojax_core.operators.replacement import Population
from evojax_core.spaces.folding import Folding
from evojax_core.spaces.real import Continuous, check_continuous, check_sigma

_ADAPTATIONS = ("fixed", "one-fifth", "self", "self-per-coordinate")


class Member(Struct):
    """An unbounded point, and the factors by which it multiplies the initial step sizes."""

    point: Array
    stretch: Array


class ES(PopulationAlgorithm[PopulationState]):
    """The (mu/rho, lambda) and (mu/rho + lambda) evolution strategies.

    A child recombines rho distinct parents, and then takes a normal step.

    Args:
        space: `Real` or `Box`.
        population: lambda, the number of children.
        parents: mu; by default 15% of lambda, as in Schwefel's (15, 100).
        mixing: rho, the number of parents of one child; by default all of them.
        recombination: "intermediate" averages the parents. "discrete" takes each gene from a
            random one. Step sizes are always averaged.
        replacement: `operators.Comma()` or `operators.Plus()`.
        sigma: The initial step size, or one for each coordinate; by default the space's scale.
        adaptation: "fixed" keeps sigma. "one-fifth" grows it when more than a fifth of the
            children beat a random one of their parents, and shrinks it when fewer do. "self" and
            "self-per-coordinate" give each member one or n log-normally mutated step sizes.
        adaptation_speed: Multiplies the published learning rates: 1 / sqrt(n + 1) for
            "one-fifth", 1 / sqrt(n) for "self", and for "self-per-coordinate" 1 / sqrt(2 n) for
            the common factor and 1 / sqrt(2 sqrt(n)) for each coordinate's own.
    """

    space: Continuous
    _: KW_ONLY
    population: int = static(default=100)
    parents: int | None = static(default=None)
    mixing: int | None = static(default=None)
    recombination: str = static(default="intermediate")
    replacement: ops.Replacement = ops.Comma()
    sigma: Any = None
    adaptation: str = static(default="self")
    adaptation_speed: float | None = None

    def __post_init__(self) -> None:
        check_continuous(self, self.space)
        checks.count(self, "population")
        if self.parents is not None:
            checks.count(self, "parents")
        if self.mixing is not None:
            checks.count(self, "mixing", high=self.mu)
        checks.choice(self, "recombination", ("intermediate", "discrete"))
        checks.operator(self, "replacement", self.replacement, ops.Replacement)
        self.replacement.check(self, self.mu, self.population)
        check_sigma(self, self.space)
        checks.choice(self, "adaptation", _ADAPTATIONS)
        if self.adaptation == "fixed":
            checks.choice(self, "adaptation_speed", (None,))
        checks.positive(self, "adaptation_speed", optional=True)

    @property
    def batch_size(self) -> int:
        return self.population

    @property
    def mu(self) -> int:
        return self.parents or max(1, round(0.15 * self.population))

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

    def _ask(self, key: Array, state: PopulationState) -> Batch:
        mix_key, stretch_key, step_key, sample_key = random.streams(key, 4)
        mixed, rival = self._recombine(mix_key, state.population.members)
        center, stretch = mixed.point, mixed.stretch
        stretch = self._mutate_stretch(stretch_key, stretch)
        noise = random.normal(step_key, (self.population, self.space.size), self.space.dtype)
        points, _ = self._folding.mirror(center + stretch * self.space.steps(self.sigma) * noise)
        children = Member(points, stretch)

        def first_population(_: Member) -> Member:
            points = self._folding.unfold(self._sample(sample_key, state, self.sigma))
            return Member(points, jnp.ones_like(stretch))

        children = when(~self.started(state), first_population, children)
        active = self._active(state, self.replacement.births(self.population))
        return self._batch(self._folding.fold(children.point), active, (children, rival))

    def _recombine(self, key: Array, members: Member) -> tuple[Member, Array]:
        """What each child starts from, and the index of a random one of its parents."""
        family_key, gene_key = random.streams(key, 2)
        rho, shape = self.mixing or self.mu, (self.population, self.space.size)
        if rho == self.mu:
            rival = random.integers(family_key, (self.population,), self.mu)
            family = jax.tree.map(lambda leaf: leaf[:, None], members)
        else:
            chosen = random.distinct(family_key, self.population, rho, self.mu)
            rival, family = chosen[0], jax.tree.map(lambda leaf: leaf[chosen], members)
        if self.recombination == "discrete":
            donor = random.integers(gene_key, (1, *shape), rho)
            point = jnp.take_along_axis(family.point, donor, axis=0)[0]
        else:
            point = family.point.mean(0)
        stretch = jnp.broadcast_to(
            family.stretch.mean(0), (self.population, members.stretch.shape[1])
        )
        return Member(point, stretch), rival

    @property
    def _speed(self) -> Any:
        return 1.0 if self.adaptation_speed is None else self.adaptation_speed

    def _mutate_stretch(self, key: Array, stretch: Array) -> Array:
        n, dtype = self.space.size, self.space.dtype
        if self.adaptation == "self":
            exponent = random.normal(key, stretch.shape, dtype) / math.sqrt(n)
        elif self.adaptation == "self-per-coordinate":
            noise = random.normal(key, (self.population, n + 1), dtype)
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

    def _tell(
        self, key: Array, state: PopulationState, batch: Batch, costs: Cost
    ) -> PopulationState:
        children, rival = batch.extra
        parents = self.replacement(key, state.population, children, costs, batch.active)
        if self.adaptation == "one-fifth":
            rivals = state.population.costs[rival]
            # A tie is neutral, so that sigma holds on a plateau.
            surplus = jnp.where(costs.ties(rivals), 0, (costs < rivals) - 0.2)
            surplus = jnp.where(self.started(state), surplus.mean(where=batch.active), 0)
            factor = jnp.exp(self._speed * surplus / math.sqrt(self.space.size + 1))
            stretch = self._limit(state.population.members.stretch * factor)
            parents = parents.replace(members=parents.members.replace(stretch=stretch))
        return state.replace(population=parents, cost=parents.costs[0])
