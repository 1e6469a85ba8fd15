"""Fresh costs for the parents, for noisy and changing problems."""

from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch, Held
from evojax_core.core.control import select
from evojax_core.core.cost import Cost
from evojax_core.core.struct import static
from evojax_core.wrappers.wrapper import Wrapper


class Reevaluated(Wrapper[Any]):
    """`algorithm`, with its parents evaluated again in each generation.

    They follow the children in the generation's first batch, and are charged like them. Children
    are then compared with the new values; a failed one leaves the old value in place. The state
    is that of `algorithm`.

    Args:
        best: How many of the best parents to evaluate again; by default all.
    """

    _: KW_ONLY
    best: int | None = static(default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.best is not None:
            checks.count(self, "best")
        if not self._parents:
            fix = "It has no parents, and so no old values; use it as it is"
            raise TypeError(checks.complaint(self, "algorithm", self.algorithm, fix))

    @property
    def _parents(self) -> int:
        parents = _held.eval_shape(self.algorithm).parents
        return min(self.best or parents, parents)

    def _chosen(self, held: Held) -> Any:
        """The rows of `held` to evaluate again."""
        if self._parents == held.parents:
            return slice(held.parents)
        costs = held.costs[: held.parents]
        return jnp.lexsort((costs.residual, costs.value))[: self._parents]

    @property
    def batch_size(self) -> int:
        return self.algorithm.batch_size + self._parents

    def inner(self, state: Any) -> Any:
        return state

    def inner_batch(self, batch: Batch) -> Batch:
        own, count = (batch.view, batch.genomes, batch.active), self.algorithm.batch_size
        view, genomes, active = jax.tree.map(lambda leaf: leaf[:count], own)
        return Batch(view, genomes, active, batch.extra)

    def revise(self, key: Array, state: Any, costs: Cost) -> Any:
        return self.algorithm.revise(key, state, costs)

    def _moved_to(self, state: Any, x: Any) -> Any:
        return self.algorithm._moved_to(state, x)

    def _init(self, key: Array) -> Any:
        return self.algorithm._init(key)

    def _ask(self, key: Array, state: Any) -> Batch:
        batch, held = self.algorithm._ask(key, state), self.held(state)
        due = self.started(state) & jnp.logical_not(self.midway(state))
        genomes = jnp.concatenate([batch.genomes, held.genomes[self._chosen(held)]])
        active = jnp.concatenate([batch.active, jnp.full(self._parents, due)])
        return self._batch(genomes, active, batch.extra)

    def _tell(self, key: Array, state: Any, batch: Batch, costs: Cost) -> Any:
        revise_key, learn_key = random.streams(key, 2)
        children, held = self.algorithm.batch_size, self.held(state)
        blank, rows = Cost.worst(held.costs.value.shape), self._chosen(held)
        fresh = jax.tree.map(lambda old, new: old.at[rows].set(new), blank, costs[children:])
        revised = self.revise(revise_key, state, select(fresh.failed, held.costs, fresh))
        state = select(fresh.failed.all(), state, revised)
        return self.algorithm._learn(learn_key, state, self.inner_batch(batch), costs[:children])


@jax.jit
def _held(algorithm: Any) -> Any:
    return algorithm.held(algorithm.init(0))
