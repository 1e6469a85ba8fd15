"""From what a user passes as the problem to a `Problem` that is safe to compile."""

import dataclasses
from typing import Any

import jax
from jax import Array

from evojax_core.core import checks
from evojax_core.core.problem import Objective, Problem
from evojax_core.core.space import Space
from evojax_core.core.struct import static
from evojax_core.running.evaluation import example_inputs, fitness_of
from evojax_core.storage.fingerprint import fingerprint


@dataclasses.dataclass(frozen=True)
class _Program:
    """A jaxpr that equals another if they compute the same."""

    jaxpr: Any = dataclasses.field(compare=False)
    fingerprint: str


class _TracedObjective(Problem):
    """A user's function as it behaves now.

    `jit` would remember the function itself, and go on using the old value of a global or an
    attribute that has changed. Tracing at each call also turns arrays that the function closes
    over into arguments, so instances that differ only in them share a compilation.
    """

    program: _Program = static()
    constants: list[Any]
    maximize: bool = static()

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        return jax.core.eval_jaxpr(self.program.jaxpr, self.constants, key, genome)[0]


def as_problem(owner: str, problem: Any) -> Problem:
    if isinstance(problem, Problem):
        return problem
    if not callable(problem) or isinstance(problem, type):
        fix = "Pass a function, an Objective, a Host, or a problem such as problems.Sphere(10)"
        raise TypeError(checks.complaint(owner, "problem", problem, fix))
    return Objective(problem)


def traced(owner: str, problem: Objective, space: Space) -> Problem:
    entry = jax.make_jaxpr(lambda key, genome: fitness_of(problem, space, key, genome))
    advice = "If it needs NumPy, Python branches on x or a simulator, pass `Host(fn)`."
    try:
        closed = entry(*example_inputs(space))
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise TypeError(f"{owner}: JAX cannot trace the objective. {advice}") from error
    except Exception as error:  # other libraries refuse a tracer in their own ways
        error.add_note(f"{owner}: this came up while JAX traced the objective. {advice}")
        raise
    program = _Program(closed.jaxpr, fingerprint(closed))
    return _TracedObjective(program, list(closed.consts), maximize=problem.maximize)
