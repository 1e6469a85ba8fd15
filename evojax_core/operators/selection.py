"""Parent selection."""

import abc
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.cost import Cost
from evojax_core.core.struct import Struct, static
from evojax_core.operators.shaping import HEADROOM, relative_gaps


def rounded_count(count: Any) -> Array:
    """A share of a population as a number of members: the nearest, and at least one."""
    return jnp.maximum(jnp.floor(count + 0.5), 1)


class Selection(Struct, abc.ABC):
    @abc.abstractmethod
    def __call__(self, key: Array, costs: Cost, count: int) -> Array:
        """Indices of `count` independent picks. `costs` is sorted, best first."""


class Tournament(Selection):
    """The best of `size` members, drawn uniformly with replacement."""

    size: int = static(default=2)

    def __post_init__(self) -> None:
        checks.count(self, "size")

    def __call__(self, key: Array, costs: Cost, count: int) -> Array:
        entrants = random.integers(key, (self.size, count), len(costs.value))
        # The entrants are in random order, so the first of the best is a fair choice.
        winner = jnp.argmax(costs[entrants].ties(costs[entrants.min(0)]), axis=0)
        return jnp.take_along_axis(entrants, winner[None], axis=0)[0]


class Truncation(Selection):
    """A uniform pick from the best `fraction` of the population, rounded, and at least one."""

    fraction: float = 0.5

    def __post_init__(self) -> None:
        checks.number(self, "fraction", 0, 1, exclusive=True)

    def __call__(self, key: Array, costs: Cost, count: int) -> Array:
        kept = rounded_count(self.fraction * len(costs.value))
        return random.integers(key, (count,), kept)


class Roulette(Selection):
    """A pick in proportion to how far a member's cost lies below `baseline`.

    The default baseline is the worst cost in the population, which suits any sign and
    direction. `baseline=0` is the textbook rule for maximising a non-negative fitness.
    Failed members are never picked. If no member has weight, the others are equally likely.
    """

    reads_values = True

    baseline: float | None = None

    def __post_init__(self) -> None:
        checks.number(self, "baseline", optional=True)

    def __call__(self, key: Array, costs: Cost, count: int) -> Array:
        usable = ~costs.failed
        if self.baseline is None:
            weights = 1 - relative_gaps(costs, usable)
        else:
            below = self.baseline / HEADROOM - costs.value / HEADROOM
            weights = jnp.where(usable, jnp.maximum(below, 0), 0)
        return random.weighted(key, (count,), jnp.where(weights.max() > 0, weights, usable))
