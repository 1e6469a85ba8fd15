"""The fitness of a batch, computed on the device."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core import random
from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.core.problem import Problem
from evojax_core.core.space import Space

DEVICE_AXIS = "devices"


@jax.jit
def _some_inputs(space: Space) -> tuple[Array, Array]:
    return jax.random.key(0, impl="threefry2x32"), space.placeholder()


def example_inputs(space: Space) -> tuple[Any, Any]:
    return _some_inputs.eval_shape(space)


def fitness_of(problem: Problem, space: Space, key: Array, genome: Array) -> Array:
    value = problem.evaluate(key, space, genome)
    leaves = jax.tree.leaves(value)
    if len(leaves) != 1 or jnp.size(leaves[0]) != 1:
        shapes = jax.tree.map(jnp.shape, value)
        raise ValueError(
            f"The objective returned shape {shapes}, not (). Return one number for one candidate."
        )
    return jnp.reshape(leaves[0], ())


def fitness_dtype(problem: Problem, space: Space) -> Any:
    return jax.eval_shape(fitness_of, problem, space, *example_inputs(space)).dtype


def evaluate(
    problem: Problem, algorithm: Algorithm[Any], key: Array, state: Any, batch: Batch, shares: int
) -> Array:
    """The fitness of each row, in the problem's own sign and dtype.

    With several `shares`, each device on `DEVICE_AXIS` holds the same state and evaluates its
    own rows. They exchange only the fitness.
    """
    rows = -(-algorithm.batch_size // shares)
    size = min(algorithm.chunk_size, rows)
    chunks = -(-rows // size)

    def evaluate_row(row: Array, genome: Array) -> Array:
        return fitness_of(problem, algorithm.space, random.standard_key(key, row), genome)

    def evaluate_chunk(start: Array) -> Array:
        return jax.vmap(evaluate_row)(
            start + jnp.arange(size), algorithm.rows(state, batch, start, size)
        )

    first = jnp.int32(0) if shares == 1 else lax.axis_index(DEVICE_AXIS) * (chunks * size)
    if chunks == 1:
        fitness = evaluate_chunk(first)
    else:
        fitness = lax.map(evaluate_chunk, first + size * jnp.arange(chunks)).ravel()
    if shares > 1:
        fitness = lax.all_gather(fitness, DEVICE_AXIS, tiled=True)
    return fitness[: algorithm.batch_size]
