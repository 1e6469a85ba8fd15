"""Fitness values in the form that algorithms compare."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_core.core import checks
from evojax_core.core.struct import Struct


def cost_dtype() -> np.dtype[Any]:
    """float32, or float64 when x64 is on."""
    return jax.dtypes.canonicalize_dtype(np.float64)


def _failure_values(dtype: Any) -> tuple[Any, Any]:
    """The finite stand-ins for +inf and for NaN: the two largest floats."""
    largest = np.finfo(dtype).max
    return np.nextafter(largest, np.zeros_like(largest)), largest


class Cost(Struct):
    """Values to minimise, ordered exactly and always finite.

    `value` is the nearest float, and `residual` is what rounding took off. So int32 fitness
    above 2^24 and NumPy's float64 keep their order while x64 is off. An evaluation has *failed*
    if its cost is +inf or NaN; these rank last, in that order.
    """

    value: Array
    residual: Array

    @staticmethod
    def of(fitness: Any, maximize: bool = False) -> "Cost":
        """Costs from real numbers of any dtype. This is the one place that flips the sign."""
        value, residual = split(fitness)
        return Cost.of_parts(-value, -residual) if maximize else Cost.of_parts(value, residual)

    @staticmethod
    def of_parts(value: Any, residual: Any) -> "Cost":
        """From what `split` gives, which may not be finite."""
        xp = _array_module(value)
        infinite, undefined = _failure_values(value.dtype)
        return Cost(
            xp.where(value == value, xp.clip(value, -undefined, infinite), undefined),
            xp.where(xp.isfinite(value), residual, 0),
        )

    @staticmethod
    def worst(shape: tuple[int, ...] = ()) -> "Cost":
        """The cost of something not yet evaluated."""
        dtype = cost_dtype()
        return Cost(jnp.full(shape, _failure_values(dtype)[1]), jnp.zeros(shape, dtype))

    @property
    def failed(self) -> Array:
        return self.value >= _failure_values(self.value.dtype)[0]

    @property
    def unbounded(self) -> Array:
        """Where the cost was -inf."""
        return self.value == -_failure_values(self.value.dtype)[1]

    def __getitem__(self, index: Any) -> "Cost":
        return Cost(self.value[index], self.residual[index])

    def __sub__(self, other: "Cost") -> Array:
        return (self.value - other.value) + (self.residual - other.residual)

    def __lt__(self, other: "Cost") -> Array:
        tied = self.value == other.value
        return (self.value < other.value) | (tied & (self.residual < other.residual))

    def __le__(self, other: "Cost") -> Array:
        return ~(other < self)

    def ties(self, other: "Cost") -> Array:
        return (self.value == other.value) & (self.residual == other.residual)

    def only(self, active: Array) -> "Cost":
        """For comparing only: entries that are not `active` rank after all others."""
        return Cost(jnp.where(active, self.value, jnp.inf), jnp.where(active, self.residual, 0))

    def best(self, lots: Array | None = None) -> tuple["Cost", Array]:
        """The best entry of a vector, and its index. The lowest lot, or index, wins a tie."""
        index = jnp.arange(len(self.value), dtype=jnp.uint32)

        def better(a: Any, b: Any) -> Any:
            wins = (a[0] < b[0]) | (a[0].ties(b[0]) & (a[1] < b[1]))
            return jax.tree.map(lambda x, y: lax.select(wins, x, y), a, b)

        infinite, last = jnp.array(np.inf, self.value.dtype), np.uint32(2**32 - 1)
        entries = (self, index if lots is None else lots, index)
        cost, _, row = lax.reduce(entries, (Cost(infinite, infinite), last, last), better, (0,))
        return cost, row.astype(jnp.int32)

    def min(self) -> "Cost":
        return self.best()[0]


def _array_module(array: Any) -> Any:
    return jnp if isinstance(array, jax.Array) else np


def split(fitness: Any) -> tuple[Any, Any]:
    """`fitness` as the nearest float of the costs' dtype, and the rest."""
    if not isinstance(fitness, np.ndarray):
        is_jax = isinstance(fitness, jax.Array) or checks.is_traced(fitness)
        fitness = jnp.asarray(fitness) if is_jax else np.asarray(fitness)
    dtype, kind = cost_dtype(), fitness.dtype.kind
    if kind not in "biuf" and not jnp.issubdtype(fitness.dtype, jnp.floating):
        raise TypeError(f"Fitness must be real numbers, but its dtype is {fitness.dtype}.")
    if fitness.dtype.itemsize > dtype.itemsize:
        with np.errstate(over="ignore", invalid="ignore"):
            value = fitness.astype(dtype)
            rest = (fitness - value).astype(dtype)
        if kind in "iu" and np.any(np.abs(value) > 2.0**48):
            raise ValueError(
                f"Integer fitness {fitness.flat[np.abs(value).argmax()]} is beyond 2^48 and cannot "
                "be ordered exactly. Call jax.config.update('jax_enable_x64', True) first."
            )
        return value, rest
    value = fitness.astype(dtype)
    if kind in "iu" and fitness.dtype.itemsize == dtype.itemsize:
        low = fitness & 0x7FF  # both parts then fit in a float exactly
        return value, ((fitness - low).astype(dtype) - value) + low.astype(dtype)
    return value, _array_module(value).zeros_like(value)
