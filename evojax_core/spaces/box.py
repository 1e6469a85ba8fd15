"""Real vectors and pytrees within bounds."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.space import PyTree
from evojax_core.core.struct import static
from evojax_core.spaces.folding import BoxFolding, Folding
from evojax_core.spaces.layout import Layout, array_module, read_tree
from evojax_core.spaces.real import Continuous


class Box(Continuous):
    """Floats from `lower` to `upper`, both included.

    Args:
        lower: A number, an array or a pytree. May be -inf if `start` is given.
        upper: Likewise. Where it equals `lower`, the coordinate is fixed.
        shape: The shape of a candidate, when neither the bounds nor `start` give it.
        start: Where the search begins. By default it begins uniformly in the box.

    The scale of a coordinate, which is its default step size, is a quarter of its width, or 1
    if that is infinite.
    """

    lower: Array
    upper: Array
    unit: Array
    bounded: bool = static()

    def __init__(
        self,
        lower: PyTree,
        upper: PyTree,
        shape: int | tuple[int, ...] | None = None,
        start: PyTree = None,
    ) -> None:
        lower, upper, start = map(read_tree, (lower, upper, start))
        layout = _layout(lower, upper, shape, start)
        low, high = layout.flatten("Box", "lower", lower), layout.flatten("Box", "upper", upper)
        xp = array_module(low, high, start)
        layout.require(
            "Box", low <= high, "lower is {} and upper is {}. Pass lower <= upper", low, high
        )
        finite = xp.isfinite(low) & xp.isfinite(high)
        if start is None:
            layout.require(
                "Box", finite, "the bounds are [{}, {}]. Pass `start` as well", low, high
            )
        else:
            start = layout.flatten("Box", "start", start)
            inside = (low <= start) & (start <= high) & xp.isfinite(start)
            problem = "start is {}. Pass a finite start inside [{}, {}]"
            layout.require("Box", inside, problem, start, low, high)
        self._set(layout=layout, bounded=checks.is_traced(finite) or bool(finite.all()))
        low, high = (xp.clip(bound, -self.huge, self.huge) for bound in (low, high))
        low, high = _round_inwards(layout, low, 1), _round_inwards(layout, high, -1)
        layout.require("Box", low <= high, "no value of the dtype fits. Widen the bounds")
        self._set(
            start=None if start is None else jnp.asarray(xp.clip(start, low, high)),
            lower=jnp.asarray(low),
            upper=jnp.asarray(high),
            unit=jnp.asarray(xp.where(finite & (low < high), (high - low) / 4, 1), layout.dtype),
        )

    @property
    def bounds(self) -> tuple[Array, Array]:
        return self.lower, self.upper

    @property
    def scale(self) -> Array:
        return self.unit

    @property
    def largest_step(self) -> Array:
        """Half the width: beyond that, folded samples say nothing about where they came from."""
        half_width = jnp.maximum((self.upper - self.lower) / 2, self.unit)
        return jnp.minimum(half_width, super().largest_step)

    def sample(self, key: Array, count: int, sigma: Any = None) -> Array:
        if self.start is not None:
            return super().sample(key, count, sigma)
        share = random.uniform(key, (count, self.size), self.dtype)
        return self.clip(self.lower + share * (self.upper - self.lower))

    def folding(self, sigma: Any) -> Folding:
        # The margin is small beside the first steps, so that it hardly distorts them.
        margin = jnp.minimum(self.steps(sigma), self.unit) / 5
        return BoxFolding(self.lower, self.upper, jnp.maximum(margin, np.finfo(self.dtype).tiny))


def _layout(lower: PyTree, upper: PyTree, shape: Any, start: PyTree) -> Layout:
    """The layout of the first of `shape`, `start` and the bounds that has a structure."""
    if shape is not None:
        shape = tuple(checks.as_count("Box", "shape", n) for n in np.atleast_1d(shape).tolist())
    trees = [tree for tree in (start, lower, upper) if tree is not None]
    for tree in trees:
        if not jax.tree_util.all_leaves([tree]):
            if shape is not None:
                raise ValueError(
                    checks.complaint("Box", "shape", shape, "Leave it out for pytrees")
                )
            structure: Any = jax.tree.structure(tree)
            alike = [other for other in trees if jax.tree.structure(other) == structure]
            return Layout.of("Box", "bounds", jax.tree.map(_template, *alike))
    return Layout.of("Box", "bounds", _template(*trees, shape=shape))


def _template(*leaves: Any, shape: tuple[int, ...] | None = None) -> Any:
    """An array with the largest of the leaves' shapes and the first of their float dtypes."""
    dtypes = [leaf.dtype for leaf in leaves if hasattr(leaf, "dtype")]
    dtype = next((d for d in dtypes if jnp.issubdtype(d, jnp.floating)), float)
    largest = max(map(np.shape, leaves), key=lambda found: (len(found), np.prod(found)))
    return np.zeros(largest if shape is None else shape, dtype)


def _round_inwards(layout: Layout, bound: Any, direction: int) -> Any:
    """The nearest bound that each leaf's dtype can hold, so that casting never leaves the box."""
    xp = array_module(bound)
    pieces = []
    for piece, dtype in zip(
        xp.split(bound, np.cumsum(layout.sizes)[:-1]), layout.dtypes, strict=True
    ):
        largest = float(jnp.finfo(dtype).max)
        cast = xp.clip(piece, -largest, largest).astype(dtype)
        outside = direction * (cast.astype(bound.dtype) - piece) < 0
        moved = xp.nextafter(cast, xp.asarray(direction * np.inf, dtype))
        pieces.append(xp.where(outside, moved, cast).astype(bound.dtype))
    return xp.concatenate(pieces)
