"""Costs as weights for a gradient estimate. Weights sum to 0, and inactive rows get 0."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.core.cost import Cost
from evojax_core.operators import ranking

# Costs are divided by this before they are subtracted, so that the gap does not overflow and its
# reciprocal does not underflow.
HEADROOM = 16


def centered_ranks(costs: Cost, active: Array) -> Array:
    """Ranks spread from -1/2 for the best to 1/2 for the worst."""
    last = active.sum(dtype=costs.value.dtype) - 1
    offsets = (ranking.mean_ranks(costs.only(active)) - last / 2) / jnp.maximum(last, 1)
    return jnp.where(active, offsets, 0)


def shrunk_gap(costs: Cost, others: Cost) -> Array:
    """`costs` - `others`, over `HEADROOM`."""
    gap = costs.value / HEADROOM - others.value / HEADROOM
    return gap + (costs.residual - others.residual) / HEADROOM


def _gaps(costs: Cost, usable: Array) -> tuple[Array, Array]:
    """The distances from the best and the widest of them, over `HEADROOM`.

    Subtracting first keeps the digits that a large common offset would hide.
    """
    gaps = shrunk_gap(costs, costs.only(usable).min())
    return gaps, jnp.where(usable, gaps, 0).max()


def relative_gaps(costs: Cost, usable: Array) -> Array:
    """The distance from the best, scaled so that the worst usable cost is 1, like unusable rows."""
    gaps, widest = _gaps(costs, usable)
    return jnp.where(usable, gaps / jnp.where(widest > 0, widest, 1), 1)


def _count(active: Array, like: Array) -> Array:
    return jnp.maximum(active.sum(dtype=like.dtype), 1)


def _less_mean(values: Array, active: Array) -> Array:
    mean = jnp.where(active, values, 0).sum() / _count(active, values)
    return jnp.where(active, values - mean, 0)


def centered(costs: Cost, active: Array) -> Array:
    """Costs less their mean. A failure counts as the worst success."""
    usable = active & ~costs.failed
    return _less_mean(relative_gaps(costs, usable), active) * _gaps(costs, usable)[1] * HEADROOM


def standardized(costs: Cost, active: Array) -> Array:
    """Costs at mean 0 and standard deviation 1. A failure counts as the worst success."""
    offsets = _less_mean(relative_gaps(costs, active & ~costs.failed), active)
    deviation = jnp.sqrt(jnp.square(offsets).sum() / _count(active, offsets))
    return offsets / jnp.where(deviation > 0, deviation, 1)


SHAPINGS = {"ranks": centered_ranks, "standardize": standardized, "center": centered}


def per_row(weights: Array, active: Array) -> Array:
    """`weights` / N. Shaping stretches a few active rows over its range, so they count for less."""
    return weights * (active.sum() / len(active)) / len(active)


def utilities(ranks: Array, active: Array, failed: Array, dtype: Any) -> Array:
    """The weights of natural evolution strategies, which are larger for better rows.

    Rank k of N gets a share of 1 in proportion to max(0, ln(N / 2 + 1) - ln k), less 1 / N.
    Failures get no share.
    """
    place = 1 + ranks.astype(dtype)
    merit = jnp.maximum(jnp.log((_count(active, place) / 2 + 1) / place), 0)
    merit = jnp.where(active & ~failed, merit, 0)
    return _less_mean(merit / jnp.where(merit.any(), merit.sum(), 1), active)
