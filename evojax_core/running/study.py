"""Many independent runs, over a grid of hyperparameters, in one compilation."""

import functools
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


@functools.partial(jax.jit, static_argnames=("axes", "shape"))
def _execute_all(
    algorithm: Any, task: Task, key: Array, axes: tuple[Any, ...], shape: tuple[int, ...]
) -> Result:
    *grid_shape, runs = shape
    many = jax.vmap(execute, (None, None, None, 0))
    if grid_shape:
        in_axes = jax.tree.structure(algorithm).unflatten(axes)
        many = jax.vmap(
            many, (in_axes, None, None, None), axis_size=functools.reduce(int.__mul__, grid_shape)
        )
    result = many(algorithm, task, key, jnp.arange(runs))
    skip = 2 if grid_shape else 1
    return jax.tree.map(lambda leaf: leaf.reshape(shape + leaf.shape[skip:]), result)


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
    stacked, axes = sweeping.stack(algorithm, grid)
    axes = tuple(jax.tree.structure(stacked).flatten_up_to(axes))
    shape = (*(len(values) for _, values in grid), checks.as_count("study", "runs", runs))
    result = _execute_all(stacked, task, random.as_key("study", key), axes, shape)
    return Study(**vars(result), grid=grid, has_target=target is not None)
