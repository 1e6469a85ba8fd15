"""JADE (Zhang and Sanderson 2009)."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.algorithms.continuous.adaptive_de import AdaptiveDE, lehmer_mean
from evojax_core.core import checks


class JADE(AdaptiveDE):
    """Adaptive DE with one centre, which moves towards the F and CR of successful trials.

    Args:
        space: `Real` or `Box`.
        population: At least 4.
        archive: How many replaced members serve as donors; by default as many as the population.
        fraction: p, the share of the population that counts as the best.
        learning_rate: c. F moves towards the Lehmer mean, and CR towards the arithmetic one.
        sigma: The spread of the first population around the start, if the space has one.
    """

    _: KW_ONLY
    fraction: float = 0.05
    learning_rate: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "fraction", 0, 1, exclusive=True)
        checks.probability(self, "learning_rate")

    @property
    def _memory(self) -> int:
        return 1

    def _greed(self, key: Array, size: Array) -> Any:
        return self.fraction * size

    def _center(self, old: Array, weight: Array, rate: Array, gains: Array) -> Array:
        succeeded = gains > 0
        goal = jnp.stack([lehmer_mean(succeeded, weight), rate.mean(where=succeeded)])
        return (old + self.learning_rate * (goal - old)).astype(old.dtype)
