"""Exact comparisons on problems whose fitness has more digits than a float.

Before each `tell`, the batch and everything that it will be compared with are ranked together,
and the ranks become the residuals of their costs. That evaluates nothing, and is not charged.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.core.control import select
from evojax_core.core.cost import Cost
from evojax_core.core.problem import Problem
from evojax_core.operators import ranking

_UNIT = 2.0**-100  # too small to show in a gap between two fitness values


def break_ties(
    problem: Problem,
    algorithm: Algorithm[Any],
    key: Array,
    state: Any,
    told: tuple[Batch, Cost],
    best: tuple[Array, Cost],
) -> tuple[Any, Cost, Cost]:
    """The state, the batch's costs and the cost of the best genome so far, now comparable."""
    for part in filter(_reads_values, jax.tree.leaves(algorithm, _reads_values)):
        raise TypeError(
            f"{type(part).__name__} needs fitness values, and those of {problem} fit no array. "
            "Use an operator that only compares them, or a smaller n."
        )
    batch, size, held = told[0], algorithm.batch_size, algorithm.held(state)
    groups = (batch.genomes, told[1]), (held.genomes, held.costs), (best[0][None], best[1][None])
    genomes, costs = jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *groups)
    ranks = ranking.lexicographic(jax.vmap(problem.digits)(genomes)).astype(costs.value.dtype)
    costs = Cost(costs.value, jnp.where(costs.failed, 0, ranks * _UNIT))
    revised = algorithm.revise(key, state, costs[size:-1])
    return select(batch.active.any(), revised, state), costs[:size], costs[-1]


def _reads_values(part: Any) -> bool:
    return getattr(part, "reads_values", False)
