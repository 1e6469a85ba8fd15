"""Fresh costs for the parents, for noisy and changing problems."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import select
from evojax_core.core.cost import Cost
from evojax_core.wrappers.wrapper import Wrapper


class Reevaluated(Wrapper[Any]):
    """`algorithm`, with its parents evaluated again in each generation.

    They follow the children in the generation's first batch, and are charged like them. Children
    are then compared with the new values; a failed one leaves the old value in place. The state
    is that of `algorithm`.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self._parents:
            fix = "It has no parents, and so no old values; use it as it is"
            raise TypeError(checks.complaint(self, "algorithm", self.algorithm, fix))

    @property
    def _parents(self) -> int:
        return _held.eval_shape(self.algorithm).parents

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
        genomes = jnp.concatenate([batch.genomes, held.genomes[: held.parents]])
        active = jnp.concatenate([batch.active, jnp.full(held.parents, due)])
        return self._batch(genomes, active, batch.extra)

    def _tell(self, key: Array, state: Any, batch: Batch, costs: Cost) -> Any:
        revise_key, learn_key = random.streams(key, 2)
        children, old = self.algorithm.batch_size, self.held(state).costs
        fresh = costs[children:]
        is_fresh = jnp.pad(~fresh.failed, (0, len(old.value) - self._parents))
        fresh = fresh[jnp.minimum(jnp.arange(len(old.value)), self._parents - 1)]
        revised = self.revise(revise_key, state, select(is_fresh, fresh, old))
        state = select(is_fresh.any(), revised, state)
        return self.algorithm._learn(learn_key, state, self.inner_batch(batch), costs[:children])


@jax.jit
def _held(algorithm: Any) -> Any:
    return algorithm.held(algorithm.init(0))
