"""The points of a study, in parts that each need one compilation."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.keys import KeyData, unwrap_keys, wrap_keys
from evojax_core.core.struct import Struct, static
from evojax_core.running.course import Course
from evojax_core.running.host import Host
from evojax_core.running.study_result import Case
from evojax_core.running.sweep import Point, problem_label
from evojax_core.running.task import Task
from evojax_core.storage.configuration import name_of

CANNOT_TRACE = "study: it cannot be under `jit` or `vmap`. Use `sweep`, or transform `run`."

# Each lane gets a copy of a leaf that differs between points. Larger ones make parts of their own,
# which still share a compilation.
_LARGEST_COPY = 2**16


class Plan(Struct):
    """Algorithms and tasks that differ only in their leaves. Job j is run j % runs of j // runs.

    Attributes:
        leaves: Of (algorithm, task). One that differs between points is a table of its values.
        rows: For each table, the row of each point; None for the other leaves.
        floats: The tables of Python floats. Their entries stay weakly typed, or with x64 a swept
            value would compute in another precision than a lone one.
    """

    structure: Any = static()
    leaves: list[Any]
    rows: list[Any]
    key: KeyData
    runs: int
    first_index: int
    floats: tuple[int, ...] = static()

    def own(self, job: Array) -> Any:
        """What sets `job` apart. `vmap` then leaves all that the jobs share unbatched."""
        point, index = jnp.divmod(jnp.maximum(job, 0), self.runs)
        leaves = [
            None if rows is None else jnp.asarray(table)[jnp.asarray(rows)[point]]
            for table, rows in zip(self.leaves, self.rows, strict=True)
        ]
        for place in self.floats:
            leaves[place] = jax.lax.full_like(0.0, leaves[place])  # type: ignore[arg-type]
        return leaves, random.for_run(wrap_keys(self.key), self.first_index + index)

    def course(self, own: Any) -> Course:
        leaves, key = own
        algorithm, task = self.structure.unflatten(
            shared if leaf is None else leaf
            for leaf, shared in zip(leaves, self.leaves, strict=True)
        )
        return Course.of(algorithm, wrap_keys(task), key)


@dataclasses.dataclass
class Part:
    """`members` are positions in the grid. `first` and `task` show the shapes of them all."""

    first: Point
    task: Task
    structure: Any
    members: list[int] = dataclasses.field(default_factory=list)
    hosts: list[Host] = dataclasses.field(default_factory=list)
    leaves: list[list[Any]] = dataclasses.field(default_factory=list)

    def plan(self, key: Array, runs: int, first_index: int) -> Plan:
        tables = [_table(column) for column in zip(*self.leaves, strict=True)]
        leaves, rows = [table for table, _ in tables], [rows for _, rows in tables]
        firsts = enumerate(self.leaves[0])
        floats = tuple(i for i, leaf in firsts if type(leaf) is float and rows[i] is not None)
        return Plan(self.structure, leaves, rows, unwrap_keys(key), runs, first_index, floats)


def divide(
    points: Iterable[Point], task_of: Callable[[Point], Task]
) -> tuple[list[Part], list[Case]]:
    parts: dict[Any, Part] = {}
    tasks: dict[Any, tuple[Task, str]] = {}
    cases = []
    for number, point in enumerate(points):
        algorithm, problem, budget, target = point
        setting = id(problem), jax.tree.structure(algorithm.space), repr((budget, target))
        if setting not in tasks:
            tasks[setting] = unwrap_keys(task_of(point)), problem_label(problem)
        task, label = tasks[setting]
        leaves, structure = jax.tree.flatten((algorithm, task))
        if checks.is_traced((leaves, budget, target)):
            raise TypeError(CANNOT_TRACE)
        large = [id(leaf) for leaf in leaves if getattr(leaf, "nbytes", 0) > _LARGEST_COPY]
        form = structure, *map(jax.typeof, leaves), *large
        part = parts.get(form) or parts.setdefault(form, Part(point, task, structure))
        part.members.append(number)
        part.leaves.append(leaves)
        if isinstance(problem, Host):
            part.hosts.append(problem)
        goals = (None if goal is None else float(goal) for goal in (target, problem.optimum))
        size, maximize = algorithm.space.size, bool(problem.maximize)
        cases.append(Case(name_of(algorithm), label, size, maximize, int(task.budget), *goals))
    if len({bool(part.hosts) for part in parts.values()}) > 1:
        raise ValueError("study: some problems are a Host and some are not. Wrap all or none.")
    return list(parts.values()), cases


def _table(column: tuple[Any, ...]) -> tuple[Any, Any]:
    """The one value of a leaf and None, or its distinct values and the row of each point."""
    names = [repr(leaf) if isinstance(leaf, int | float) else id(leaf) for leaf in column]
    distinct = dict(zip(names, column, strict=True))
    if len(distinct) == 1:
        return column[0], None
    row_of = {name: row for row, name in enumerate(distinct)}
    return np.stack(list(distinct.values())), np.array([row_of[name] for name in names], np.int32)
