"""k-bit mutation that learns k (Doerr, Doerr and Yang 2016)."""

from dataclasses import KW_ONLY

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.cost import Cost, cost_dtype
from evojax_core.core.struct import Struct, static
from evojax_core.operators import flips, ranking
from evojax_core.operators.adaptive import AdaptiveMutation, Outcome, Situation
from evojax_core.spaces import Bits


class Velocities(Struct):
    """For k = 1, 2, ...: the discounted mean progress, and the discounted number of uses."""

    progress: Array
    uses: Array


class LearnedStrength(AdaptiveMutation):
    """Flip the number of bits that has made the most progress of late, and sometimes another.

    Progress is the gain in fitness after selection, so this is not rank-based. The defaults, the
    start at no progress and the random choice among equal estimates are our choices.

    Args:
        most: The largest number of bits to flip, or n if that is less.
        exploration: The probability of a uniformly chosen number.
        forgetting: Each generation multiplies the weight of the past by 1 - forgetting. By
            default it is 1 / (10 n).
    """

    reads_values = True

    most: int = static(default=5)
    _: KW_ONLY
    exploration: float = 0.1
    forgetting: float | None = None

    def __post_init__(self) -> None:
        checks.count(self, "most")
        checks.probability(self, "exploration")
        checks.probability(self, "forgetting", optional=True)

    def check_offspring(self, owner: object, count: int | None) -> None:
        if count != 1:
            raise ValueError(checks.complaint(owner, "mutation", self, "Use it with OnePlusOne"))

    def init(self, space: Bits) -> Velocities:
        zeros = jnp.zeros(min(self.most, space.n), cost_dtype())
        return Velocities(zeros, zeros)

    def __call__(
        self, key: Array, space: Bits, genomes: Array, now: Situation
    ) -> tuple[Array, Array]:
        explore_key, best_key, flip_key = random.streams(key, 3)
        explores = random.bernoulli(explore_key, self.exploration, ())
        # When exploring, all numbers tie.
        chosen = ranking.best(best_key, Cost.of(jnp.where(explores, 0, -now.memory.progress)))
        return genomes ^ flips.exactly(flip_key, space, chosen + 1, 1, self.most), chosen[None]

    def learn(self, key: Array, space: Bits, now: Situation, outcome: Outcome) -> Velocities:
        progress, uses = now.memory.progress, now.memory.uses
        is_used = jnp.arange(len(uses)) == outcome.setting
        forgetting = 0.1 / space.n if self.forgetting is None else self.forgetting
        uses = uses - forgetting * uses + is_used
        gain = jnp.clip(now.cost - outcome.cost, 0, jnp.finfo(uses.dtype).max)
        return Velocities(jnp.where(is_used, progress + (gain - progress) / uses, progress), uses)
