"""Populations, and the rules that choose who survives into the next one."""

import abc
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.cost import Cost
from evojax_core.core.space import PyTree
from evojax_core.core.struct import Struct, static
from evojax_core.operators import ranking


class Population(Struct):
    """Members with a leading axis, and their costs. Only the first `size` rows are in use."""

    members: PyTree
    costs: Cost
    size: Array

    @staticmethod
    def empty(capacity: int, member: PyTree) -> "Population":
        members = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (capacity, *leaf.shape)), member)
        return Population(members, Cost.worst((capacity,)), jnp.int32(0))

    @property
    def capacity(self) -> int:
        return len(self.costs.value)

    @property
    def filled(self) -> Array:
        return jnp.arange(self.capacity) < self.size


class Replacement(Struct, abc.ABC):
    """Chooses the next parents, and returns them sorted with the best first."""

    def check(self, owner: object, parents: int, children: int) -> None:
        """Refuse population sizes that this rule cannot work with."""

    def births(self, children: int) -> int:
        """How many rows of a batch are active, once the first population is in."""
        return children

    @abc.abstractmethod
    def survivors(self, key: Array, parents: Population, costs: Cost, active: Array) -> Array:
        """Indices into the children followed by the parents, best first."""

    def __call__(
        self, key: Array, parents: Population, children: PyTree, costs: Cost, active: Array
    ) -> Population:
        index = self.survivors(key, parents, costs, active)
        members, costs = _pooled((children, costs), (parents.members, parents.costs), index)
        # Not `sum`: XLA shares this running count with the one in `Comma`.
        size = parents.size + jnp.cumsum(active, dtype=jnp.int32)[-1]
        return Population(members, costs, jnp.minimum(size, parents.capacity))


def _pooled(children: Any, parents: Any, index: Array | slice) -> Any:
    """Rows of two pytrees, as if their leaves were concatenated."""
    return jax.tree.map(lambda *pair: jnp.concatenate(pair)[index], children, parents)


class Plus(Replacement):
    """The best of parents and children survive. Children win ties."""

    def survivors(self, key: Array, parents: Population, costs: Cost, active: Array) -> Array:
        index = jnp.arange(len(active) + parents.capacity)
        pool = _pooled(costs.only(active), parents.costs.only(parents.filled), slice(None))
        return ranking.order(key, pool, yields=index >= len(active))[: parents.capacity]


class RoundRobin(Replacement):
    """Those of the parents and children with the most wins survive, and so does the best.

    Each meets `opponents` drawn from among them all, and wins against each that is no better.
    """

    opponents: int = static(default=10)

    def __post_init__(self) -> None:
        checks.count(self, "opponents")

    def survivors(self, key: Array, parents: Population, costs: Cost, active: Array) -> Array:
        meet_key, order_key, wins_key = random.streams(key, 3)
        pool = _pooled(costs.only(active), parents.costs.only(parents.filled), slice(None))
        order, present = ranking.order(order_key, pool), active.sum() + parents.size
        pool, place = pool[order], jnp.arange(len(order))
        rivals = pool[random.integers(meet_key, (self.opponents, len(order)), present)]
        losses = jnp.where(place == 0, -1, (rivals < pool).sum(0))
        standing = Cost.of(losses.astype(pool.value.dtype)).only(place < present)
        survives = ranking.ranks(wins_key, standing) < parents.capacity
        return order[jnp.flatnonzero(survives, size=parents.capacity)]


class Comma(Replacement):
    """The best children survive. If too few are active, the best parents make up the number."""

    def check(self, owner: object, parents: int, children: int) -> None:
        if children < parents:
            fix = f"{children} children cannot replace {parents} parents; use Plus()"
            raise ValueError(checks.complaint(owner, "replacement", self, fix))

    def survivors(self, key: Array, parents: Population, costs: Cost, active: Array) -> Array:
        row, born = jnp.arange(len(active)), jnp.cumsum(active, dtype=jnp.int32)
        vacancy = row - born
        stands_in = ~active & (vacancy < parents.capacity - born[-1])
        index = jnp.where(stands_in, len(active) + vacancy, row)
        pool = _pooled(costs.only(active), parents.costs.only(parents.filled), index)
        return index[ranking.order(key, pool)[: parents.capacity]]


class Generational(Comma):
    """The `elites` best parents survive, and children fill the other places."""

    elites: int = static(default=1)

    def __post_init__(self) -> None:
        checks.count(self, "elites", 0)

    def check(self, owner: object, parents: int, children: int) -> None:
        if children != parents or self.elites >= parents:
            fix = (
                f"It needs as many children ({children}) as parents ({parents}), and fewer elites; "
                "use Plus() or Comma() otherwise"
            )
            raise ValueError(checks.complaint(owner, "replacement", self, fix))

    def births(self, children: int) -> int:
        return children - self.elites
