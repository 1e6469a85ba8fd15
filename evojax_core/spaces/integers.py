"""Multi-valued strings."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.cost import cost_dtype
from evojax_core.core.space import Space
from evojax_core.core.struct import static

_LIMIT = 2**30 - 1  # so that the number of values is an int32


class Integers(Space):
    """Arrays of the whole numbers from `lower` to `upper`, both included. Users see int32.

    Args:
        lower: A number or an array. A fraction is rounded inwards.
        upper: Likewise.
        shape: The shape of a candidate, when the bounds do not give it.
    """

    lower: Array
    upper: Array
    shape: tuple[int, ...] = static()

    def __init__(self, lower: Any, upper: Any, shape: int | tuple[int, ...] | None = None) -> None:
        low, high = np.ceil(_read("lower", lower)), np.floor(_read("upper", upper))
        if shape is None and low.ndim == high.ndim == 0:
            raise ValueError("Integers: the bounds are single numbers. Pass `shape` as well.")
        sizes = () if shape is None else np.atleast_1d(shape).tolist()
        shape = tuple(checks.as_count("Integers", "shape", size) for size in sizes)
        try:
            shape = shape or np.broadcast_shapes(low.shape, high.shape)
            low, high = (np.broadcast_to(bound, shape).ravel() for bound in (low, high))
        except ValueError:
            raise ValueError(
                f"Integers: lower has shape {low.shape} and upper has {high.shape}. Pass numbers, "
                f"or arrays of {f'shape {shape}' if shape else 'one shape'}."
            ) from None
        checks.as_count("Integers", "the number of genes", low.size)
        if (low > high).any():
            raise ValueError(
                f"Integers: no whole number is in the bounds of gene {np.argmax(low > high)}. "
                "Pass lower <= upper."
            )
        self._set(
            lower=jnp.asarray(low, jnp.int32), upper=jnp.asarray(high, jnp.int32), shape=shape
        )

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def sample(self, key: Array, count: int, sigma: Any = None) -> Array:
        return self.lower + random.integers(key, (count, self.size), self.upper - self.lower + 1)

    def placeholder(self) -> Array:
        return self.lower

    def decode(self, genomes: Array) -> Array:
        return genomes.reshape(*genomes.shape[:-1], *self.shape)

    def encode(self, x: Any) -> Array:
        x = jnp.asarray(x)
        if x.shape != self.shape:
            raise ValueError(f"Integers: a candidate has shape {x.shape}, not {self.shape}.")
        return x.ravel().astype(jnp.int32)

    def contains(self, genomes: Array) -> Array:
        return ((self.lower <= genomes) & (genomes <= self.upper)).all(-1)

    def diversity(self, genomes: Array, active: Array) -> Array:
        """The mean number of genes in which two different members differ."""
        members, row = active.sum(dtype=cost_dtype()), jnp.arange(len(genomes))[:, None]
        ordered = jnp.sort(jnp.where(active[:, None], genomes, _LIMIT + 1), 0)
        # A value differs from all those before the first of its equals.
        is_first = ordered != jnp.roll(ordered, 1, 0)
        smaller = jnp.maximum.accumulate(jnp.where(is_first, row, 0))
        pairs = jnp.where(row < members, smaller, 0).sum(dtype=cost_dtype())
        return 2 * pairs / jnp.maximum(members * (members - 1), 1)


def _read(name: str, bound: Any) -> Any:
    array = None if checks.is_traced(bound) else np.asarray(bound)
    if array is None or array.dtype.kind not in "iuf" or not (np.abs(array) <= _LIMIT).all():
        fix = "Pass concrete numbers between -2^30 and 2^30"
        raise ValueError(checks.complaint("Integers", name, bound, fix))
    return array.astype(float)
