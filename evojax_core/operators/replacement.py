"""Populations, and the rules that choose who survives into the next one."""

import abc
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks
from evojax_core.core.cost import Cost
from evojax_core.core.space import PyTree
from evojax_core.core.struct import Struct, static
from evojax_core.operators import ranking


class Population(Struct):
    """Members with a leading axis, their costs, and which of the rows are in use."""

    members: PyTree
    costs: Cost
    filled: Array

    @staticmethod
    def empty(size: int, member: PyTree) -> "Population":
        members = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (size, *leaf.shape)), member)
        return Population(members, Cost.worst((size,)), jnp.zeros(size, bool))

    @property
    def size(self) -> int:
        return len(self.filled)


class Replacement(Struct, abc.ABC):
    """Chooses the next parents, and returns them sorted with the best first."""

    def check(self, owner: object, parents: int, children: int) -> None:
        """Refuse population sizes that this rule cannot work with."""

    def births(self, children: int) -> int:
        """How many rows of a batch are active, once the first population is in."""
        return children

    @abc.abstractmethod
    def survivors(self, key: Array, parents: Population, children: Population) -> Array:
        """Indices into the children followed by the parents, best first."""

    def __call__(self, key: Array, parents: Population, children: Population) -> Population:
        index = self.survivors(key, parents, children)
        return _pooled(children, parents, index)


def _pooled(first: Any, second: Any, index: Array) -> Any:
    """Rows of two pytrees, as if their leaves were concatenated."""
    return jax.tree.map(lambda a, b: jnp.concatenate([a, b])[index], first, second)


class Plus(Replacement):
    """The best of parents and children survive. Children win ties."""

    def survivors(self, key: Array, parents: Population, children: Population) -> Array:
        index = jnp.arange(children.size + parents.size)
        costs, filled = jax.tree.map(
            lambda a, b: jnp.concatenate([a, b]),
            (children.costs, children.filled),
            (parents.costs, parents.filled),
        )
        return ranking.order(key, costs.only(filled), index >= children.size)[: parents.size]


class Comma(Replacement):
    """The best children survive. If too few are active, the best parents make up the number."""

    def check(self, owner: object, parents: int, children: int) -> None:
        if children < parents:
            fix = f"It needs at least as many children ({children}) as parents ({parents}); use Plus()"
            raise ValueError(checks.complaint(owner, "replacement", self, fix))

    def survivors(self, key: Array, parents: Population, children: Population) -> Array:
        vacancy = jnp.cumsum(~children.filled, dtype=jnp.int32) - 1
        shortage = parents.size - children.filled.sum()
        stands_in = ~children.filled & (vacancy < shortage)
        index = jnp.where(stands_in, children.size + vacancy, jnp.arange(children.size))
        costs, filled = _pooled(
            (children.costs, children.filled), (parents.costs, parents.filled), index
        )
        return index[ranking.order(key, costs.only(filled))[: parents.size]]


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
