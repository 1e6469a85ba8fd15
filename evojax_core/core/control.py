"""Control flow that stays cheap when many runs are vmapped together."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import custom_vmap
from jax.experimental.xla_metadata import set_xla_metadata

T = TypeVar("T")


@custom_vmap
def any_run(flag: Array) -> Array:
    """Whether `flag` holds anywhere, in this run or in any run vmapped with it.

    The answer is not batched, so a loop on it stays one loop around a vmapped body. The body
    must leave alone the runs whose own flag is off.
    """
    return jnp.any(flag)


@any_run.def_vmap
def _any_run_batched(axis_size: int, in_batched: Any, flag: Array) -> tuple[Array, bool]:
    return any_run(flag), False


def select(flag: Array, new: T, old: T) -> T:
    """`new` where the scalar `flag` holds, else `old`, in the dtypes of `old`."""

    def choose(a: Array, b: Array) -> Array:
        return b if a is b else jnp.where(flag, a, b).astype(b.dtype)

    return jax.tree.map(choose, new, old)


def when(flag: Array, change: Callable[[T], T], value: T) -> T:
    """`change(value)` if `flag` holds. Costs nothing while no vmapped run needs it.

    A vmapped `lax.cond` would run both branches. A loop of at most one round skips the work,
    and also leaves `value` in place where a conditional would copy it.
    """
    _, value = lax.while_loop(
        lambda carry: carry[0],
        lambda carry: (jnp.bool(False), select(flag, change(carry[1]), carry[1])),
        (any_run(flag), value),
    )
    return value


@jax.jit
def _identity(array: Array) -> Array:
    return array


def _opaque_call(array: Array) -> Array:
    return set_xla_metadata(_identity(array), inlineable="false")


@jax.jit
def materialize(array: Array) -> Array:
    """Compute `array` once, instead of again inside each operation that reads it.

    The CPU compiler of jax 0.10 drops an optimization barrier before it fuses operations, but
    it never fuses through a call that may not be inlined.
    """
    return lax.platform_dependent(array, cpu=_opaque_call, default=lax.optimization_barrier)


@jax.jit
def materialize_on_cpu(array: Array) -> Array:
    """For an array that an accelerator computes again faster than it starts another kernel."""
    return lax.platform_dependent(array, cpu=_opaque_call, default=_identity)


def count_dtype() -> np.dtype[Any]:
    """Of evaluation counts: int32, or int64 when x64 is on."""
    return jax.dtypes.canonicalize_dtype(np.int64)


def increment(counter: Array, amount: Array | int = 1) -> Array:
    """Add to a counter, which stops at its largest value instead of wrapping."""
    room = jnp.iinfo(counter.dtype).max - counter
    return counter + jnp.minimum(amount, room).astype(counter.dtype)


def tally(*masks: Array) -> tuple[Array, ...]:
    """How many entries of each mask hold. One joint reduction compiles to one kernel."""
    ones = tuple(mask.astype(jnp.int32) for mask in masks)
    return lax.reduce(ones, (np.int32(0),) * len(ones), partial(jax.tree.map, lax.add), (0,))
