"""Costs as weights for a gradient estimate. Weights sum to 0, and inactive rows get 0."""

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
    centered = (ranking.mean_ranks(costs.only(active)) - last / 2) / jnp.maximum(last, 1)
    return jnp.where(active, centered, 0)


def relative_gaps(costs: Cost, usable: Array) -> Array:
    """The distance from the best, scaled so that the worst usable cost is 1.

    Subtracting first keeps the digits that a large common offset would hide. Unusable rows get 1.
    """
    best = costs.only(usable).min()
    gaps = costs.value / HEADROOM - best.value / HEADROOM
    gaps += (costs.residual - best.residual) / HEADROOM
    widest = jnp.where(usable, gaps, 0).max()
    return jnp.where(usable, gaps / jnp.where(widest > 0, widest, 1), 1)


def standardized(costs: Cost, active: Array) -> Array:
    """Costs at mean 0 and standard deviation 1. A failure counts as the worst success."""
    gaps = relative_gaps(costs, active & ~costs.failed)
    count = jnp.maximum(active.sum(dtype=gaps.dtype), 1)
    centered = jnp.where(active, gaps - jnp.where(active, gaps, 0).sum() / count, 0)
    deviation = jnp.sqrt(jnp.square(centered).sum() / count)
    return centered / jnp.where(deviation > 0, deviation, 1)
