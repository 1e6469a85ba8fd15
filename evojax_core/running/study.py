"""Many independent runs, over a grid of settings."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.monitor import Monitor
from evojax_core.running.experiment import LARGE_FIELDS, Experiment
from evojax_core.running.plan import CANNOT_TRACE
from evojax_core.running.study_result import Study
from evojax_core.running.sweep import Point, read_axes
from evojax_core.running.task import Task
from evojax_core.running.team import Team


def study(
    algorithm: Any,
    problem: Any,
    key: Array | int,
    *,
    runs: int,
    budget: int | None = None,
    target: Any = None,
    stop: Any = None,
    sweep: Mapping[str, Any] | None = None,
    monitors: Mapping[str, Monitor[Any]] | None = None,
    keep: Collection[str] = LARGE_FIELDS,
    chunk: int | None = None,
    devices: Sequence[Any] | None = None,
    split: str = "runs",
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Study:
    """Independent runs at each point of a grid. Ctrl-C returns the study so far.

    Run i has the same random numbers at every point, and `run(..., index=i)` repeats it alone.

    Args:
        algorithm: An algorithm, or a function that makes one from the problem. A list of them, or
            a dict by label, adds an axis named "algorithm".
        problem: As for `run`. A list or dict adds an axis named "problem".
        runs: The number of independent runs at each point.
        target: A number, or a function that gives one for each problem.
        sweep: Lists of values by name, such as "sigma", "mutation.rate", "problem.condition" or
            "budget". Each name adds an axis, in this order.
        keep: Which of the large fields "best_x", "state" and "logs" to return.
        chunk: How many runs a device takes at a time. The default is sized for speed and memory.
        devices: By default all, those of other `jax.distributed` processes included.
        split: What the devices divide: the "runs", or the evaluation of each "population".

    The other arguments are those of `run`; `budget` is for each run.
    """
    if checks.is_traced(key) or checks.is_under_jit():
        raise TypeError(CANNOT_TRACE)
    names = [keep] if isinstance(keep, str) else keep
    if not isinstance(names, Collection) or not set(names) <= set(LARGE_FIELDS):
        raise ValueError(checks.complaint("study", "keep", keep, f"Pass some of {LARGE_FIELDS}"))
    experiment = Experiment(
        "study",
        Point(algorithm, problem, budget, target),
        random.as_key("study", key),
        lambda point: Task.of("study", *point, monitors, stop),
        stop,
        axes=read_axes(algorithm, problem, sweep),
        runs=checks.as_count("study", "runs", runs),
        keep=tuple(name for name in LARGE_FIELDS if name in names),
    )
    chunk = None if chunk is None else checks.as_count("study", "chunk", chunk)
    return experiment.perform(Team("study", devices, split), chunk, checkpoint, progress)
