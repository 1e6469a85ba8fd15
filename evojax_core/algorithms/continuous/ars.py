"""Augmented random search (Mania, Guy and Recht 2018)."""

from dataclasses import KW_ONLY
from typing import Any

import optax
from jax import Array

from evojax_core.algorithms.continuous.gradient_descent import OpenAIESState, ScheduledDescent
from evojax_core.core import checks
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import select
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static
from evojax_core.operators import ranking, shaping
from evojax_core.operators.selection import rounded_count


class ARS(ScheduledDescent):
    """Step along the b best of N / 2 directions, each tried both ways.

    A direction is as good as the better of its two costs. The step is
    -learning_rate sum_j (f_j+ - f_j-) e_j / (b s), where s is the standard deviation of the 2b
    costs. The paper's V2 is this on a `neuro.Control` task with `normalize=True`.

    Args:
        space: `Real` or `Box`.
        population: N; even.
        fraction: The share of the directions that are used, rounded, and at least one.
        sigma: As for `OpenAIES`.
        optimizer: As for `OpenAIES`.
        learning_rate: By default 0.02.
        rank: As for `OpenAIES`.
        chunk: As for `OpenAIES`.
    """

    _: KW_ONLY
    population: int = static(default=64)
    optimizer: Any = static(default=optax.sgd)
    fraction: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "fraction", 0, 1, exclusive=True)

    @property
    def _default_rate(self) -> float:
        return 0.02

    def _tell(self, key: Array, state: OpenAIESState, batch: Batch, costs: Cost) -> OpenAIESState:
        whole = batch.active[::2] & batch.active[1::2]
        better = select(costs[::2] < costs[1::2], costs[::2], costs[1::2]).only(whole)
        count = rounded_count(self.fraction * len(whole))
        used = (whole & ~better.failed & (ranking.ranks(key, better) < count)).repeat(2)
        gradient = self._weighted_noise(batch, shaping.standardized(costs, used) / count)
        return self._descend(state, gradient).replace(cost=costs.min())
