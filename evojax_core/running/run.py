"""One run."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import jax
from jax import Array, lax

from evojax_core.core import checks, random
from evojax_core.core.algorithm import Algorithm
from evojax_core.core.control import any_run
from evojax_core.core.monitor import Monitor
from evojax_core.core.status import Status
from evojax_core.running.course import Course
from evojax_core.running.experiment import Experiment
from evojax_core.running.host import Host
from evojax_core.running.result import Result
from evojax_core.running.stopping import read_rules
from evojax_core.running.sweep import Point, points
from evojax_core.running.task import Task
from evojax_core.running.team import Team


@jax.jit
def _traced_run(algorithm: Algorithm[Any], task: Task, key: Array, index: Array) -> Result:
    """Under `vmap` this stays one loop, around a vmapped step."""
    course = Course.of(algorithm, task, random.for_run(key, index))
    last = lax.while_loop(
        lambda run: any_run(run.status == Status.RUNNING), course.advance, course.start()
    )
    return last.result(algorithm.space.decode(last.best_genome))


def run(
    algorithm: Algorithm[Any],
    problem: Any,
    key: Array | int,
    *,
    budget: int | None = None,
    target: float | None = None,
    stop: Any = None,
    monitors: Mapping[str, Monitor[Any]] | None = None,
    index: int = 0,
    devices: Sequence[Any] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Result:
    """Optimise until the target, the budget or a stopping rule.

    This works under `jit` and `vmap`, except with a `Host`, `WallTime`, `devices` or a
    `checkpoint`. Outside them, Ctrl-C returns the run so far.

    Args:
        algorithm: Such as `CMAES(space)`.
        problem: A traceable function to minimise, an `Objective`, a `Host`, or one of `problems`.
        key: A JAX key of any kind, or an integer seed.
        budget: The most evaluations to spend; the last batch is cut to fit. From 2^31 on it needs
            x64. It may be left out if `stop` is given.
        target: Stop after the generation in which a fitness is at least this good.
        stop: One or several of `stopping`'s rules, or functions from the result so far to a bool.
        monitors: Monitors by name; their logs come back in `result.logs`.
        index: Which run of a `study` with the same key this is.
        devices: Devices that share the evaluation of each batch, such as `jax.devices()`.
        checkpoint: A folder to save to as the work goes on. The same call resumes from it.
        progress: Whether to show a bar; by default, in a terminal or notebook after a second.
    """
    (point,) = points("run", [], Point(algorithm, problem, budget, target))
    key = random.as_key("run", key)
    if not checks.is_traced(index):
        index = checks.as_count("run", "index", index, 0)
    task = Task.of("run", *point, monitors, stop)
    if not (checks.is_traced((point.algorithm, task, key, index)) or checks.is_under_jit()):
        team = Team.alone() if devices is None else Team("run", devices, "population")
        experiment = Experiment("run", point, key, lambda _: task, stop, first_index=index)
        return experiment.perform(team, None, checkpoint, progress)
    needs_python = {
        "a Host": isinstance(point.problem, Host),
        "WallTime": read_rules("run", stop)[1] is not None,
        "`devices`": devices is not None,
        "a `checkpoint`": checkpoint is not None,
    }
    for name in (name for name, is_used in needs_python.items() if is_used):
        raise TypeError(
            f"run: {name} needs Python to drive the loop, so it cannot be under `jit` or `vmap`. "
            "Call `run` directly, or `study` for many runs."
        )
    return _traced_run(point.algorithm, task, key, index)
