"""The classical evolution strategy (Rechenberg 1973; Schwefel 1977)."""

import math
from dataclasses import KW_ONLY

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core import operators as ops
from evojax_core.algorithms.continuous.self_adapting import Member, SelfAdapting
from evojax_core.algorithms.population import PopulationState
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static

_ADAPTATIONS = ("fixed", "one-fifth", "self", "self-per-coordinate")


class ES(SelfAdapting):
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

    _: KW_ONLY
    parents: int | None = static(default=None)
    mixing: int | None = static(default=None)
    recombination: str = static(default="intermediate")
    replacement: ops.Replacement = ops.Comma()
    adaptation: str = static(default="self")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.parents is not None:
            checks.count(self, "parents")
        if self.mixing is not None:
            checks.count(self, "mixing", high=self.mu)
        checks.choice(self, "recombination", ("intermediate", "discrete"))
        checks.operator(self, "replacement", self.replacement, ops.Replacement)
        self.replacement.check(self, self.mu, self.population)
        checks.choice(self, "adaptation", _ADAPTATIONS)
        if self.adaptation == "fixed":
            checks.choice(self, "adaptation_speed", (None,))

    @property
    def mu(self) -> int:
        return self.parents or max(1, round(0.15 * self.population))

    def _ask(self, key: Array, state: PopulationState) -> Batch:
        mix_key, stretch_key, step_key, sample_key = random.streams(key, 4)
        mixed, rival = self._recombine(mix_key, state.population.members)
        stretch = self._mutate_stretch(stretch_key, mixed.stretch)
        noise = random.normal(step_key, (self.population, self.space.size), self.space.dtype)
        children = Member(self._stepped(mixed.point, stretch, noise), stretch)
        return self._offer(sample_key, state, children, rival)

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

    def _tell(
        self, key: Array, state: PopulationState, batch: Batch, costs: Cost
    ) -> PopulationState:
        after, rival = super()._tell(key, state, batch, costs), batch.extra[1]
        parents = after.population
        if self.adaptation == "one-fifth":
            rivals = state.population.costs[rival]
            # A tie is neutral, so that sigma holds on a plateau.
            surplus = jnp.where(costs.ties(rivals), 0, (costs < rivals) - 0.2)
            surplus = jnp.where(self.started(state), surplus.mean(where=batch.active), 0)
            factor = jnp.exp(self._speed * surplus / math.sqrt(self.space.size + 1))
            stretch = self._limit(state.population.members.stretch * factor)
            parents = parents.replace(members=parents.members.replace(stretch=stretch))
        return after.replace(population=parents)
