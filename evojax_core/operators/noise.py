"""Perturbations with mean 0 and unit covariance that are a function of a key and a number."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import random
from evojax_core.operators.low_rank import Factored, product
from evojax_core.spaces.layout import Layout, cut


@dataclasses.dataclass(frozen=True)
class Noise:
    """Standard normal, but with a `rank` r each matrix gets A B^T / sqrt(r) for normal A and B.

    A *draw* is the vector of normal numbers behind one perturbation. Leaves that are no matrix
    of more than r rows and columns keep ordinary noise.
    """

    layout: Layout
    rank: int | None

    @property
    def _ranks(self) -> list[int]:
        """Of each leaf; 0 for ordinary noise."""
        rank = self.rank or 0
        return [rank if len(s) == 2 and min(s) > rank else 0 for s in self.layout.shapes]

    @property
    def is_factored(self) -> bool:
        return any(self._ranks)

    @property
    def _lengths(self) -> list[int]:
        leaves = zip(self.layout.shapes, self._ranks, strict=True)
        return [rank * sum(shape) or math.prod(shape) for shape, rank in leaves]

    @property
    def size(self) -> int:
        """Of a draw."""
        return sum(self._lengths)

    def draws(self, key: Array, first: Array | int, count: int) -> Array:
        def draw(number: Array) -> Array:
            return random.normal(key, (self.size,), self.layout.dtype, number)

        return jax.vmap(draw)(first + jnp.arange(count))

    def _leaves(self, draws: Array) -> list[Any]:
        """For each leaf its flat noise, or the pair A / sqrt(r), B."""
        leaves: list[Any] = cut(draws, self._lengths)
        for place, (shape, rank) in enumerate(zip(self.layout.shapes, self._ranks, strict=True)):
            if rank:
                both = leaves[place].reshape(*draws.shape[:-1], -1, rank)
                left, right = jnp.split(both, [shape[0]], axis=-2)
                leaves[place] = left / math.sqrt(rank), right
        return leaves

    def perturbations(self, draws: Array) -> Array:
        if not self.is_factored:
            return draws
        leaves = [product(*e) if isinstance(e, tuple) else e for e in self._leaves(draws)]
        return jnp.hstack([leaf.reshape(len(draws), -1) for leaf in leaves])

    def weighted_sum(self, weights: Array, draws: Array) -> Array:
        """Of the perturbations. For each matrix it is one product of the factors."""

        def total(leaf: Any) -> Array:
            if not isinstance(leaf, tuple):
                return jnp.dot(weights, leaf, precision="highest")
            left, right = weights[:, None, None] * leaf[0], leaf[1]
            return jnp.einsum("iar,ibr->ab", left, right, precision="highest").ravel()

        if not self.is_factored:
            return total(draws)
        return jnp.concatenate([total(leaf) for leaf in self._leaves(draws)])

    def pieces(self, mean: Array, step: Array, draw: Array) -> list[Array | Factored]:
        """The flat leaves of `mean` + `step` e, with the matrices left in their factors."""
        return [
            Factored.flat(base, step * e[0], e[1]) if isinstance(e, tuple) else base + step * e
            for base, e in zip(cut(mean, self.layout.sizes), self._leaves(draw), strict=True)
        ]
