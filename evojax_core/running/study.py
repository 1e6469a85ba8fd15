"""Many independent runs, over a grid of hyperparameters, in one compilation."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.algorithm import Algorithm
from evojax_core.core.monitor import Monitor
from evojax_core.core.struct import static
from evojax_core.running import sweep as sweeping
from evojax_core.running.result import Result
from evojax_core.running.run import Task, execute
from evojax_core.running.summary import summary_row, table


class Study(Result):
    """The fields of a `Result`, each with leading axes [*swept names, runs]."""

    grid: sweeping.Grid = static()
    has_target: bool = static()

    @property
    def sweep(self) -> dict[str, tuple[Any, ...]]:
        """The values along each swept axis."""
        return dict(self.grid)

    def summary_rows(self) -> list[dict[str, str]]:
        """The cells of `summary`, one dict for each point of the sweep."""
        fields = (
            self.best_fitness,
            self.evaluations,
            self.failures,
            self.status,
            self.hit,
            self.hitting_time,
        )
        columns = [jax.device_get(field).reshape(-1, field.shape[-1]) for field in fields]
        return [
            {name: f"{value:g}" for name, value in point.items()}
            | summary_row(self.has_target, *runs)
            for point, *runs in zip(sweeping.points(self.grid), *columns, strict=True)
        ]

    def summary(self) -> str:
        """A table with one row for each point of the sweep."""
        return table(self.summary_rows())


@functools.partial(jax.jit, static_argnames="shape")
def _execute_all(swept: Any, shared: Any, task: Task, key: Array, shape: tuple[int, ...]) -> Result:
    def at_point(point: Any) -> Result:
        algorithm = sweeping.merge(point, shared)
        return jax.vmap(lambda index: execute(algorithm, task, key, index))(jnp.arange(shape[-1]))

    if len(shape) == 1:  # a second vmap only adds tracing time
        return at_point(swept)
    result = jax.vmap(at_point, axis_size=math.prod(shape[:-1]))(swept)
    return jax.tree.map(lambda leaf: leaf.reshape(shape + leaf.shape[2:]), result)


def study(
    algorithm: Algorithm[Any],
    problem: Any,
    key: Array | int,
    *,
    runs: int,
    budget: int,
    target: float | None = None,
    sweep: Mapping[str, Sequence[float]] | None = None,
    monitors: Mapping[str, Monitor[Any]] | None = None,
) -> Study:
    """Independent runs at each point of a grid.

    Run i has the same random numbers at every point, and `run(..., index=i)` repeats it alone.

    Args:
        runs: The number of independent runs at each point.
        sweep: Lists of values by hyperparameter, such as `{"sigma": [0.1, 1.0]}` or
            `{"mutation.rate": [0.01, 0.02]}`. Each name adds an axis, in this order.

    The other arguments are those of `run`; `budget` is per run.
    """
    task = Task.of("study", algorithm, problem, budget, target, monitors)
    grid = sweeping.read_grid({} if sweep is None else sweep)
    swept, shared = sweeping.stack(algorithm, grid)
    shape = (*(len(values) for _, values in grid), checks.as_count("study", "runs", runs))
    result = _execute_all(swept, shared, task, random.as_key("study", key), shape)
    return Study(**vars(result), grid=grid, has_target=target is not None)
