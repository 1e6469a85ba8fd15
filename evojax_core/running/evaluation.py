"""From what a user passes as the problem to the fitness of a batch."""

import dataclasses
import hashlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_core.core import checks, random
from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.core.problem import Objective, Problem
from evojax_core.core.space import Space
from evojax_core.core.struct import static


@dataclasses.dataclass(frozen=True)
class _Program:
    """A jaxpr that equals another if the same object gave both and they compute the same."""

    jaxpr: Any = dataclasses.field(compare=False)
    source: Any = dataclasses.field(compare=False)  # keeps the id from being reused
    source_id: int
    text: str
    inner_constants: bytes


class _TracedObjective(Problem):
    """A user's function as it behaves now.

    `jit` would remember the function itself, and go on using the old value of a global or an
    attribute that has changed. Tracing at each call also turns data that the function closes
    over into arguments, instead of constants to compile.
    """

    program: _Program = static()
    constants: list[Any]
    maximize: bool = static()

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        return jax.core.eval_jaxpr(self.program.jaxpr, self.constants, key, genome)[0]


def _digest(jaxpr: Any) -> bytes:
    """A hash of the arrays that inner `jit`s close over, which a jaxpr's text leaves out."""
    digest = hashlib.blake2b()
    for inner in jax.tree.leaves([equation.params for equation in jaxpr.eqns]):
        if hasattr(inner, "eqns"):
            digest.update(_digest(inner))
            for array in getattr(inner, "consts", ()):
                is_key = jnp.issubdtype(jnp.result_type(array), jax.dtypes.prng_key)
                digest.update(np.asarray(jax.random.key_data(array) if is_key else array).tobytes())
    return digest.digest()


def _example_inputs(space: Space) -> tuple[Any, Any]:
    return jax.eval_shape(lambda: (jax.random.key(0, impl="threefry2x32"), space.placeholder()))


def as_problem(owner: str, problem: Any, space: Space) -> Problem:
    if not isinstance(problem, Problem):
        if not callable(problem) or isinstance(problem, type):
            fix = "Pass a function, an Objective, or a problem such as problems.Sphere(10)"
            raise TypeError(checks.complaint(owner, "problem", problem, fix))
        problem = Objective(problem)
    if not isinstance(problem, Objective):
        return problem
    trace = jax.make_jaxpr(lambda key, genome: _fitness(problem, space, key, genome))
    try:
        closed = trace(*_example_inputs(space))
    except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
        raise TypeError(
            f"{owner}: JAX cannot trace the objective. Write it with jax.numpy and without Python "
            "branches on x, or evaluate it in your own loop with `ask` and `tell`."
        ) from error
    source = getattr(problem.fn, "__self__", problem.fn)
    program = _Program(closed.jaxpr, source, id(source), str(closed.jaxpr), _digest(closed.jaxpr))
    return _TracedObjective(program, list(closed.consts), maximize=problem.maximize)


def _fitness(problem: Problem, space: Space, key: Array, genome: Array) -> Array:
    value = problem.evaluate(key, space, genome)
    leaves = jax.tree.leaves(value)
    if len(leaves) != 1 or jnp.size(leaves[0]) != 1:
        shapes = jax.tree.map(jnp.shape, value)
        raise ValueError(
            f"The objective returned shape {shapes}, not (). Return one number for one candidate."
        )
    return jnp.reshape(leaves[0], ())


def fitness_dtype(problem: Problem, space: Space) -> Any:
    return jax.eval_shape(_fitness, problem, space, *_example_inputs(space)).dtype


def evaluate(
    problem: Problem, algorithm: Algorithm[Any], key: Array, state: Any, batch: Batch
) -> Array:
    """The fitness of each row, in the problem's own sign and dtype."""
    size = algorithm.chunk_size

    def evaluate_row(row: Array, genome: Array) -> Array:
        return _fitness(problem, algorithm.space, random.standard_key(key, row), genome)

    def evaluate_chunk(start: Array) -> Array:
        return jax.vmap(evaluate_row)(
            start + jnp.arange(size), algorithm.rows(state, batch, start, size)
        )

    if size == algorithm.batch_size:
        return evaluate_chunk(jnp.int32(0))
    starts = jnp.arange(0, algorithm.batch_size, size)
    return lax.map(evaluate_chunk, starts).ravel()[: algorithm.batch_size]
