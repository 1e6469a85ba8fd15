"""Work on the rows of a batch in bounded memory, divided between the devices that share it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

# The mesh axis of devices that hold the same run, and divide each of its batches.
POPULATION_AXIS = "evojax_population"


def shares() -> int:
    """How many devices divide the batch in the program that is being traced."""
    mesh = jax.sharding.get_abstract_mesh()
    return mesh.shape[POPULATION_AXIS] if POPULATION_AXIS in mesh.manual_axes else 1


def chunk_bytes() -> int:
    """A CPU is fastest when a chunk stays in cache; an accelerator needs more work at once."""
    return 2**21 if jax.default_backend() == "cpu" else 2**28


def chunk_rows(total: int, most: int, group: int = 1) -> int:
    """The size of equal chunks that cover one device's share of `total` rows in whole groups."""
    groups = -(-total // (group * shares()))
    chunks = -(-groups // max(most // group, 1))
    return group * -(-groups // chunks)


def in_chunks(function: Callable[[Array], tuple[Any, Any]], total: int, size: int) -> Any:
    """Join what `function(start)` returns for `size` rows at a time, which may pass `total`.

    It returns a pytree with a value for each row, and a pytree of sums over the rows. Devices
    exchange nothing else.
    """
    devices = shares()
    chunks = -(-total // (size * devices))
    first = jnp.int32(0) if devices == 1 else lax.axis_index(POPULATION_AXIS) * (chunks * size)
    if chunks == 1:
        rows, sums = function(first)
    else:
        function = jax.jit(function, inline=True)  # traced once, for its shapes and for the loop

        def add_chunk(sums: Any, start: Array) -> tuple[Any, Any]:
            rows, more = function(start)
            return jax.tree.map(jnp.add, sums, more), rows

        zeros = jax.tree.map(jnp.zeros_like, function.eval_shape(first)[1])
        sums, rows = lax.scan(add_chunk, zeros, first + size * jnp.arange(chunks, dtype=jnp.int32))
        rows = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), rows)
    if devices > 1:
        rows = lax.all_gather(rows, POPULATION_AXIS, tiled=True)
        sums = lax.psum(sums, POPULATION_AXIS)
    return jax.tree.map(lambda leaf: leaf[:total], rows), sums
