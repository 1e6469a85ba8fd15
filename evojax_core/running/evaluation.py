"""The fitness of a batch, computed on the device."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import chunks, random
from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.core.problem import Problem
from evojax_core.core.space import Space
from evojax_core.running.footprint import largest_array


@jax.jit
def _some_inputs(space: Space) -> tuple[Array, Array]:
    return jax.random.key(0, impl="threefry2x32"), space.placeholder()


def example_inputs(space: Space) -> tuple[Any, Any]:
    return _some_inputs.eval_shape(space)


def _one_number(value: Any) -> Array:
    leaves = jax.tree.leaves(value)
    if len(leaves) != 1 or jnp.size(leaves[0]) != 1:
        shapes = jax.tree.map(jnp.shape, value)
        raise ValueError(
            f"The objective returned shape {shapes}, not (). Return one number for one candidate."
        )
    return jnp.reshape(leaves[0], ())


def fitness_of(problem: Problem, space: Space, key: Array, genome: Array) -> Array:
    return _one_number(problem.evaluate(key, space, genome))


def fitness_dtype(problem: Problem, space: Space) -> Any:
    return jax.eval_shape(fitness_of, problem, space, *example_inputs(space)).dtype


def evaluate(
    problem: Problem, algorithm: Algorithm[Any], key: Array, state: Any, batch: Batch
) -> tuple[Array, Any]:
    """The fitness of each row in the problem's own sign and dtype, and its new statistics."""
    problem = problem.shared(random.streams(key, 1)[0])

    def evaluate_row(row: Array, genome: Array) -> tuple[Array, Any]:
        fitness, evidence = problem.measure(random.standard_key(key, row), algorithm.space, genome)
        if evidence is not None:
            counts = batch.active.at[row].get(mode="fill", fill_value=False)
            evidence = jax.tree.map(lambda leaf: jnp.where(counts, leaf, 0), evidence)
        return _one_number(fitness), evidence

    @functools.cache
    def of_size(size: int) -> Callable[[Array], tuple[Array, Any]]:
        def evaluate_chunk(start: Array) -> tuple[Array, Any]:
            fitness, evidence = algorithm.map_rows(evaluate_row, state, batch, start, size)
            return fitness, jax.tree.map(lambda leaf: leaf.sum(0), evidence)

        return jax.jit(evaluate_chunk, inline=True)

    size = _affordable_rows(of_size, algorithm.batch_size, algorithm.chunk_size)
    fitness, evidence = chunks.in_chunks(of_size(size), algorithm.batch_size, size)
    return fitness, None if evidence is None else problem.statistics.merged(evidence)


def _affordable_rows(of_size: Callable[[int], Any], total: int, most: int) -> int:
    """A chunk in which the objective's own arrays, such as activations, stay small too."""
    size, limit = chunks.chunk_rows(total, most), chunks.chunk_bytes()
    if size <= 2:
        return size

    def program(size: int) -> Any:
        return of_size(size).trace(jnp.int32(0)).jaxpr

    if (needed := largest_array(program(size))) <= limit:
        return size
    # Data or weights that all rows share are read once for each chunk, which must repay that.
    limit = max(limit, 4 * largest_array(program(2), or_read=True))
    return chunks.chunk_rows(total, min(size, size * limit // needed), 2)
