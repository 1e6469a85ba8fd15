"""The running mean and variance of observations."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core.space import PyTree
from evojax_core.core.struct import Struct

_CLIP = 5  # standard deviations, as in Salimans et al. (2017)


def is_float(leaf: Any) -> bool:
    return jnp.issubdtype(jnp.result_type(leaf), jnp.floating)


class Moments(Struct):
    """Of `count` observations. *Evidence* is a count, with sums of offsets from `mean` and squares.

    Offsets keep the digits that a large mean would hide.
    """

    count: Array
    mean: PyTree
    variance: PyTree

    @staticmethod
    def near(observation: PyTree, dtype: Any) -> "Moments":
        """Before any evidence. `observation` is a typical one."""
        mean = jax.tree.map(lambda leaf: jnp.asarray(leaf, dtype), observation)
        return Moments(jnp.zeros((), dtype), mean, jax.tree.map(jnp.zeros_like, mean))

    def normalize(self, observation: PyTree) -> PyTree:
        """A feature that has never varied is only shifted."""

        def of_leaf(leaf: Array, mean: Array, variance: Array) -> Array:
            if not is_float(leaf):  # it may be a mask or an index
                return leaf
            scale = jnp.where(variance > 0, jax.lax.rsqrt(variance), 1)
            return jnp.clip((leaf - mean) * scale, -_CLIP, _CLIP)

        return jax.tree.map(of_leaf, observation, self.mean, self.variance)

    def evidence(self, observation: PyTree, counts: Array) -> PyTree:
        """Of one observation, or none unless it `counts`."""

        def offset(leaf: Array, mean: Array) -> Array:
            return jnp.where(counts, leaf - mean, 0).astype(mean.dtype)

        offsets = jax.tree.map(offset, observation, self.mean)
        return counts.astype(self.count.dtype), offsets, jax.tree.map(jnp.square, offsets)

    def merged(self, evidence: PyTree) -> "Moments":
        added, sums, squares = evidence
        count = self.count + added
        divisor = jnp.maximum(count, 1)

        def spread(variance: Array, total: Array, square: Array) -> Array:
            new = variance + (square - added * variance) / divisor - jnp.square(total / divisor)
            return jnp.maximum(new, 0)

        mean = jax.tree.map(lambda mean, total: mean + total / divisor, self.mean, sums)
        return Moments(count, mean, jax.tree.map(spread, self.variance, sums, squares))
