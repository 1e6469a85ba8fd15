"""One part of a study, with the shapes and costs that tracing it reveals."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from evojax_core.core import random
from evojax_core.core.keys import unwrap_keys, wrap_keys
from evojax_core.core.problem import Problem
from evojax_core.core.space import Space
from evojax_core.running.course import Course, Run
from evojax_core.running.evaluation import fitness_of
from evojax_core.running.footprint import Footprint, footprint, size_of
from evojax_core.running.lanes import kept
from evojax_core.running.plan import Part, Plan
from evojax_core.running.result import Result
from evojax_core.storage.configuration import Configuration, describe_code


@jax.jit
def _begin(plan: Plan) -> tuple[Course, Run, Run]:
    course = plan.course(plan.own(jnp.int32(0)))
    run = course.start()
    return course, run, unwrap_keys(run)


def _first_step(plan: Plan) -> Run:
    course, run, _ = _begin(plan)
    return course.advance(run)


def _evaluate_one(problem: Problem, space: Space, key: Any, genome: Any) -> Any:
    problem, key = wrap_keys((problem, key))
    return fitness_of(problem, space, random.standard_key(key, jnp.int32(0)), genome)


@jax.jit
def _decode(space: Space, genomes: Any) -> Any:
    return None if genomes is None else space.decode(genomes)


class Shapes(NamedTuple):
    """Of one run: what its lane holds, its result, and the cost of its step."""

    lane: Run
    result: Result
    footprint: Footprint


@functools.lru_cache(64)
def _shapes(structure: Any, types: tuple[Any, ...], keep: tuple[str, ...], x64: bool) -> Shapes:
    """`x64` is an argument only because the answer depends on it."""
    plan, space = structure.unflatten(
        jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, weak_type=leaf.weak_type) for leaf in types
    )
    course, run, lane = _begin.eval_shape(plan)
    result = jax.eval_shape(
        lambda s, run: run.result(_decode(s, run.best_genome)), space, kept(lane, keep)
    )
    step = footprint(Course.advance.trace(course, run).jaxpr)
    tables = zip(plan.leaves, plan.rows, strict=True)
    copies = sum(size_of(table) // len(table) for table, rows in tables if rows is not None)
    # A lane is copied several times in each slice of work.
    memory = max(step.memory, 8 * size_of(lane)) + copies
    return Shapes(lane, result, step._replace(memory=memory))


@dataclasses.dataclass
class Assignment:
    """`number` is the part's place in the study, and `keep` names the large fields to return."""

    number: int
    part: Part
    plan: Plan
    keep: tuple[str, ...]

    @property
    def jobs(self) -> int:
        return len(self.part.members) * self.plan.runs

    @property
    def uneven(self) -> bool:
        """Whether runs may end at very different times."""
        return self.part.task.target is not None or bool(self.part.task.rules)

    @functools.cached_property
    def shapes(self) -> Shapes:
        leaves, structure = jax.tree.flatten((self.plan, self._space))
        x64 = jax.enable_x64.value
        return _shapes(structure, tuple(map(jax.typeof, leaves)), self.keep, x64)

    def results(self, runs: Run) -> Result:
        """In NumPy arrays."""
        runs = jax.device_get(kept(runs, self.keep))
        return runs.result(jax.device_get(_decode(self._space, runs.best_genome)))

    def describe_code(self) -> Configuration:
        where = f" in part {self.number + 1} of the sweep" if self.number else ""
        inputs = self.part.task.problem, self._space, self.plan.key, self._space.placeholder()
        objective = describe_code(f"the objective{where}", _evaluate_one, *inputs)
        rest = f"the algorithm, a monitor, a stopping rule or a swept value{where}"
        return objective | describe_code(rest, _first_step, self.plan)

    @property
    def _space(self) -> Space:
        return self.part.first.algorithm.space
