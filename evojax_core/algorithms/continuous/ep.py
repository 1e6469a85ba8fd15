"""Evolutionary programming (Fogel 1991), and its fast form (Yao, Liu and Lin 1999)."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from evojax_core import operators as ops
from evojax_core.algorithms.continuous.self_adapting import Member, SelfAdapting
from evojax_core.algorithms.population import PopulationState
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.struct import static

_STEPS = {"gaussian": random.normal, "cauchy": random.cauchy}


class EP(SelfAdapting):
    """Each parent has one child, and a stochastic tournament decides who survives.

    A child steps with its parent's step sizes, one for each coordinate, and then mutates them as
    `ES` does with "self-per-coordinate".

    Args:
        space: `Real` or `Box`.
        population: The number of parents.
        steps: Their distribution: "gaussian", or "cauchy" for long jumps.
        replacement: Who survives.
        sigma: The initial step size, or one for each coordinate; by default the space's scale.
        floor: The least step size, as a share of `sigma`. It limits the precision, and without it
            steps shrink too early.
        adaptation_speed: As for `ES`.
    """

    _: KW_ONLY
    steps: str = static(default="gaussian")
    replacement: ops.Replacement = ops.RoundRobin()
    floor: float = 1e-5

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice(self, "steps", _STEPS)
        checks.probability(self, "floor")
        checks.operator(self, "replacement", self.replacement, ops.Replacement)
        self.replacement.check(self, self.population, self.population)

    def _ask(self, key: Array, state: PopulationState) -> Batch:
        step_key, stretch_key, sample_key = random.streams(key, 3)
        parents = state.population.members
        noise = _STEPS[self.steps](step_key, parents.point.shape, self.space.dtype)
        points = self._stepped(parents.point, parents.stretch, noise)
        stretch = jnp.maximum(self._mutate_stretch(stretch_key, parents.stretch), self.floor)
        return self._offer(sample_key, state, Member(points, stretch.astype(points.dtype)), None)
