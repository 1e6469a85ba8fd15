"""Weighted sums of genes."""

from dataclasses import field
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks, packed
from evojax_core.core.cost import cost_dtype
from evojax_core.core.problem import Problem
from evojax_core.core.space import Space
from evojax_core.core.struct import internal, static
from evojax_core.problems.bit_strings import BitProblem, leading_ones
from evojax_core.spaces import Integers


class Linear(BitProblem):
    """The sum of w_i x_i, by default with w_i = i for i = 1..n.

    Whole weights add up exactly, and their sum must be an int32 unless x64 is on. Others are
    refused if rounding could hide the smallest. A negative weight makes 0 the better value.
    """

    weights: Any = field(default=None, repr=False)
    total: Any = internal()

    def __post_init__(self) -> None:
        if np.ndim(self.n):
            raise TypeError(checks.complaint(self, "n", self.n, "Pass Linear(n, weights)"))
        super().__post_init__()
        if self.weights is not None and np.shape(self.weights) != (self.n,):
            raise ValueError(checks.complaint(self, "weights", self.weights, f"Pass {self.n}"))
        if checks.is_traced(self.weights):
            self._set(weights=jnp.asarray(self.weights))
            self._set(total=jnp.maximum(self.weights, 0).sum())
            return
        given = np.arange(1, self.n + 1) if self.weights is None else np.asarray(self.weights)
        dtype = self._dtype_for(given)
        total = np.maximum(given, 0).sum(dtype=np.result_type(dtype, np.int64)).astype(dtype)
        self._set(weights=None if self.weights is None else given.astype(dtype), total=total)

    def _dtype_for(self, weights: Any) -> Any:
        if weights.dtype.kind not in "iuf" or not np.isfinite(weights).all():
            raise ValueError(checks.complaint(self, "weights", weights, "Pass finite numbers"))
        sizes, whole = np.abs(weights.astype(float)), jnp.zeros((), int).dtype
        if (sizes % 1 == 0).all() and sizes.sum() <= min(np.iinfo(whole).max, 2**53):
            return whole
        if sizes[sizes > 0].min() <= sizes.sum() * np.finfo(cost_dtype()).eps:
            raise ValueError(
                f"Linear: the weights sum to {sizes.sum():g}, so {cost_dtype()} would lose the "
                "smallest. Call jax.config.update('jax_enable_x64', True) first, or use BinVal."
            )
        return cost_dtype()

    @property
    def optimum(self) -> float:
        return self.total

    def optimal(self, space: Space) -> tuple[Array, Array | None]:
        return packed.pack(self._weights > 0), packed.pack(self._weights != 0)

    @property
    def _weights(self) -> Array:
        default = jnp.arange(1, self.n + 1, dtype=self.total.dtype)
        return default if self.weights is None else jnp.asarray(self.weights)

    def _fitness(self, words: Array) -> Array:
        # Counted down from the optimum, which is then exact in whatever order XLA adds.
        wrong = packed.spread(words ^ self.optimal(self.space)[0])
        sizes = jnp.pad(jnp.abs(self._weights), (0, -self.n % packed.WORD)).reshape(-1, packed.WORD)
        return self.total - jnp.where(wrong, sizes, 0).sum((-2, -1), dtype=sizes.dtype)


class BinVal(BitProblem):
    """The string as a binary number, with its first bit the most significant.

    From n = 32 on, that does not fit an int32. `run` and `study` then report the number of leading
    ones as the fitness, and still compare any two strings exactly as their values do.
    """

    @property
    def lexicographic(self) -> bool:  # type: ignore[override]
        return self.n >= packed.WORD

    @property
    def optimum(self) -> float:
        return self.n if self.lexicographic else 2**self.n - 1

    def __call__(self, x: Array) -> Any:
        """The exact value, which from n = 32 on is a Python integer."""
        if not self.lexicographic:
            return super().__call__(x)
        if checks.is_traced(x) or np.shape(x) != (self.n,):
            raise TypeError(
                f"{self}: no array can hold its values. Call it on one string of {self.n} bits "
                "outside `jit` and `vmap`, or pass it to `run` or `study`."
            )
        return int.from_bytes(np.packbits(np.asarray(x, bool)).tobytes()) >> (-self.n % 8)

    def digits(self, genome: Array) -> Array:
        return ~packed.reverse(genome)

    def _fitness(self, words: Array) -> Array:
        if self.lexicographic:
            return leading_ones(words, self.n)
        return (packed.reverse(words[..., 0]) >> (packed.WORD - self.n)).astype(jnp.int32)


class IntegerOneMax(Problem):
    """The sum of n genes that each take the `values` 0, 1, ..., values - 1. It is maximised."""

    maximize = True

    n: int = static()
    values: int = static()

    def __post_init__(self) -> None:
        checks.count(self, "n", high=2**29)
        checks.count(self, "values", 2, 2**30 // self.n)

    @property
    def space(self) -> Integers:
        return Integers(0, self.values - 1, self.n)

    @property
    def optimum(self) -> float:
        return self.n * (self.values - 1)

    def __call__(self, x: Any) -> Array:
        return self.space.encode(x).sum(dtype=jnp.int32)

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        checks.instance(self, "space", space, Integers, "an algorithm built on `problem.space`")
        return self(space.decode(genome))

    def optimal(self, space: Space) -> tuple[Array, None]:
        return self.space.upper, None
