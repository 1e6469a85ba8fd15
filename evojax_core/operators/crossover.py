"""Crossover. Each pair of parents gives one child."""

import abc
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, packed, random
from evojax_core.core.space import Space
from evojax_core.operators.variation import Variation, power_of
from evojax_core.spaces import Continuous


class Crossover(Variation):
    @abc.abstractmethod
    def __call__(self, key: Array, space: Any, a: Array, b: Array) -> Array:
        """One child for each row of the genomes `a` and `b`."""


def _coin_flips(key: Array, space: Space, count: int) -> Array:
    return random.bits(key, (count, packed.word_count(space.size)))


class NoCrossover(Crossover):
    """The first parent, for a GA that only mutates."""

    def __call__(self, key: Array, space: Space, a: Array, b: Array) -> Array:
        return a


class Uniform(Crossover):
    """Each gene comes from either parent with probability 1/2."""

    def __call__(self, key: Array, space: Space, a: Array, b: Array) -> Array:
        return space.splice(_coin_flips(key, space, len(a)), a, b)


class OnePoint(Crossover):
    """The first parent's genes up to a uniform inner cut, and the second's after it."""

    def __call__(self, key: Array, space: Space, a: Array, b: Array) -> Array:
        cuts = 1 + random.integers(key, (len(a),), max(space.size - 1, 1))
        return space.splice(~packed.prefix(cuts, packed.word_count(space.size)), a, b)


class SBX(Crossover):
    """Simulated binary crossover (Deb and Agrawal 1995), in its bounded form.

    Each gene is crossed with probability `rate`, and otherwise kept from the first parent. A
    crossed gene lies on either side of the parents' midpoint, at a multiple of their half
    distance. That multiple concentrates near 1 as `eta` grows, and is cut off at the bounds.
    """

    works_on = Continuous

    eta: float = 15.0
    rate: float = 0.5

    def __post_init__(self) -> None:
        checks.number(self, "eta", 0)
        checks.probability(self, "rate")

    def __call__(self, key: Array, space: Continuous, a: Array, b: Array) -> Array:
        cross_key, side_key, spread_key = random.streams(key, 3)
        lower, upper = space.bounds
        upwards = packed.unpack(_coin_flips(side_key, space, len(a)), space.size)
        middle, half = (a + b) / 2, jnp.abs(a - b) / 2
        room = jnp.where(upwards, upper - middle, middle - lower)
        power = jnp.asarray(self.eta + 1, space.dtype)
        # Twice the probability that an unbounded child would stay inside.
        inside = 2 - power_of(jnp.where(room > half, half / room, 1), power)
        quantile = inside * random.uniform(spread_key, a.shape, space.dtype)
        spread = power_of(jnp.where(quantile <= 1, quantile, 1 / (2 - quantile)), 1 / power)
        child = space.clip(middle + jnp.where(upwards, spread, -spread) * half)
        return jnp.where(random.bernoulli(cross_key, self.rate, a.shape), child, a)
