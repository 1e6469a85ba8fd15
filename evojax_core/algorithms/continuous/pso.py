"""Particle swarm optimisation (Kennedy and Eberhart 1995)."""

from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.pairwise import Pairwise
from evojax_core.algorithms.population import PopulationState
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import materialize, select
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static
from evojax_core.operators import ranking

_CONSTRICTED_PULL = 2.05
_INERTIAL_PULL = 1.49618  # the same, times its constriction factor
_BOUNCE = -0.5  # as in Standard PSO 2011; a swarm that stopped at a bound could never leave it


class PSOState(PopulationState):
    """The members of `population` are each particle's best point so far.

    `leaders` is the row of the best of them, or of each particle's best neighbour.
    """

    positions: Array
    velocities: Array
    leaders: Array


class PSO(Pairwise[PSOState]):
    """Each particle x is pulled towards its own best point p, and the best g of its neighbours.

    The pull is cognitive r (p - x) + social s (g - x), with new uniform r and s for each
    coordinate. Particles start at rest. One that hits a bound turns back at half its speed.

    Args:
        space: `Real` or `Box`.
        population: The number of particles.
        topology: The neighbours: "global" for all, or "ring" for itself and one on either side.
        inertia: w, or a schedule of the generation, for the velocity w v + pull. Without it, the
            velocity is chi (v + pull), with Clerc and Kennedy's (2002) constriction factor chi.
        cognitive: By default 2.05 with constriction, and 1.49618 with `inertia`.
        social: Likewise. Constriction needs their sum to be above 4.
        sigma: The spread of the first positions around the start, if the space has one.
    """

    _: KW_ONLY
    population: int = static(default=40)
    topology: str = static(default="global")
    inertia: Any = None
    cognitive: float | None = None
    social: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.count(self, "population", 2)
        checks.choice(self, "topology", ("global", "ring"))
        if not checks.schedule(self, "inertia"):
            checks.number(self, "inertia", 0, 1, optional=True)
        checks.number(self, "cognitive", 0, 16, optional=True)
        checks.number(self, "social", 0, 16, optional=True)
        total = sum(self._pulls)
        if self.inertia is None and not checks.is_traced(total) and total <= 4:
            fix = "Constriction needs more than 4; raise them, or pass an `inertia`"
            raise ValueError(checks.complaint(self, "cognitive + social", total, fix))

    @property
    def batch_size(self) -> int:
        return self.population

    @property
    def _pulls(self) -> list[Any]:
        usual = _CONSTRICTED_PULL if self.inertia is None else _INERTIAL_PULL
        return [usual if pull is None else pull for pull in (self.cognitive, self.social)]

    def _init(self, key: Array) -> PSOState:
        bests = self._empty()
        leaders = jnp.zeros(() if self.topology == "global" else self.population, jnp.int32)
        return PSOState(bests, bests.members, jnp.zeros_like(bests.members), leaders)

    def _leaders(self, key: Array, costs: Cost) -> Array:
        if self.topology == "global":
            return ranking.best(key, costs)
        ring = (jnp.arange(self.population)[:, None] + jnp.arange(-1, 2)) % self.population
        lots = ranking.draw_lots(key, self.population, None)
        return jax.vmap(lambda rows: rows[costs[rows].best(lots[rows])[1]])(ring)

    def _ask(self, key: Array, state: PSOState) -> Batch:
        pull_key, sample_key = random.streams(key, 2)
        x, bests, (cognitive, social) = state.positions, state.population, self._pulls
        leaders = bests.members[state.leaders]
        own, shared = random.uniform(pull_key, (2, *x.shape), x.dtype)
        pull = cognitive * own * (bests.members - x) + social * shared * (leaders - x)
        if self.inertia is None:
            total = jnp.maximum(cognitive + social, 4)
            chi = 2 / (total - 2 + jnp.sqrt(total * (total - 4)))
            velocities = chi * (state.velocities + pull)
        else:
            inertia = self.inertia(state.generation) if callable(self.inertia) else self.inertia
            velocities = inertia * state.velocities + pull
        velocities = materialize(jnp.where(self.started(state), velocities, 0).astype(x.dtype))
        positions = self.space.clip(x + velocities)
        velocities = jnp.where(positions == x + velocities, velocities, _BOUNCE * velocities)
        return self._challenge(sample_key, state, positions, velocities)

    def _tell(self, key: Array, state: PSOState, batch: Batch, costs: Cost) -> PSOState:
        positions, velocities = select(
            batch.active[:, None], (batch.genomes, batch.extra), (state.positions, state.velocities)
        )
        state = super()._tell(key, state, batch, costs)
        leaders = self._leaders(key, state.population.costs)
        return state.replace(positions=positions, velocities=velocities, leaders=leaders)
