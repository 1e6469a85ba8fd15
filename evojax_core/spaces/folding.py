"""Smooth maps from all of R^n onto a real space, for algorithms that sample without bounds."""

import jax.numpy as jnp
from jax import Array

from evojax_core.core.struct import Struct


class Folding(Struct):
    """Maps unbounded *points* to genomes. Without bounds it is the identity."""

    def mirror(self, points: Array) -> tuple[Array, Array]:
        """Points with the same genomes in or next to the space, and -1 where they were reflected.

        A search left in a distant mirror image would have only that distance's precision.
        """
        return points, jnp.ones_like(points)

    def fold(self, points: Array) -> Array:
        return points

    def unfold(self, genomes: Array) -> Array:
        return genomes


class BoxFolding(Folding):
    """The identity in the interior, a parabola within `margin` of each bound, and mirrored beyond.

    An optimum on a bound becomes an ordinary smooth minimum, whereas clipping would leave a
    plateau behind it. pycma handles bounds with a map of the same kind.
    """

    lower: Array
    upper: Array
    margin: Array

    def mirror(self, points: Array) -> tuple[Array, Array]:
        left, right = self.lower - self.margin, self.upper + self.margin
        period = 2 * (right - left)
        overshoot = jnp.maximum(left - points, points - right)
        outside = overshoot > 0
        overshoot -= period * jnp.round(overshoot / jnp.where(period > 0, period, 1))
        mirrored = jnp.where(points < left, left + jnp.abs(overshoot), right - jnp.abs(overshoot))
        signs = jnp.where(outside & (overshoot > 0), -1, 1).astype(points.dtype)
        return jnp.where(outside, mirrored, points), signs

    def fold(self, points: Array) -> Array:
        margin, (points, _) = self.margin, self.mirror(points)
        from_left, from_right = points - (self.lower - margin), (self.upper + margin) - points
        low_arc = self.lower + from_left * (from_left / (4 * margin))
        high_arc = self.upper - from_right * (from_right / (4 * margin))
        inner = jnp.where(from_right < 2 * margin, high_arc, points)
        return jnp.clip(jnp.where(from_left < 2 * margin, low_arc, inner), self.lower, self.upper)

    def unfold(self, genomes: Array) -> Array:
        margin, from_lower, from_upper = self.margin, genomes - self.lower, self.upper - genomes
        low_arc = self.lower + margin * (2 * jnp.sqrt(from_lower / margin) - 1)
        high_arc = self.upper - margin * (2 * jnp.sqrt(from_upper / margin) - 1)
        inner = jnp.where(from_upper < margin, high_arc, genomes)
        return jnp.where(from_lower < margin, low_arc, inner)
