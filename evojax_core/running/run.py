"""One compiled run."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core import checks, random
from evojax_core.core.algorithm import Algorithm
from evojax_core.core.control import any_run, materialize, select
from evojax_core.core.cost import Cost
from evojax_core.core.monitor import Monitor
from evojax_core.core.problem import Problem
from evojax_core.core.status import Status, first_status
from evojax_core.core.struct import Struct
from evojax_core.running.evaluation import as_problem, evaluate, fitness_dtype
from evojax_core.running.result import Result
from evojax_core.wrappers.monitored import Monitored, MonitoredState


class Task(Struct):
    """Everything about a run but its algorithm and its key."""

    problem: Problem
    budget: Any
    target: Cost | None
    monitors: Mapping[str, Monitor[Any]]

    @staticmethod
    def of(
        owner: str, algorithm: Any, problem: Any, budget: Any, target: Any, monitors: Any
    ) -> "Task":
        """A task from a user's arguments."""
        checks.instance(
            owner, "algorithm", algorithm, Algorithm, "an algorithm, such as CMAES(space)"
        )
        problem = as_problem(owner, problem, algorithm.space)
        if not checks.is_traced(budget):
            budget = checks.as_count(owner, "budget", budget)
        if target is not None:
            if not checks.is_traced(target):
                checks.as_number(owner, "target", target)
            target = Cost.of(target, problem.maximize)
        monitors = Monitored(algorithm, {} if monitors is None else monitors).monitors
        return Task(problem, budget, target, monitors)


class _Best(Struct):
    fitness: Array
    genome: Array


class _Loop(Struct):
    step: Array
    state: MonitoredState
    best: _Best
    hitting_time: Array
    status: Array


def _advance(algorithm: Monitored, task: Task, key: Array, loop: _Loop) -> _Loop:
    """One batch. A run that has ended has no active row, so nothing in it changes."""
    ask_key, problem_key, tell_key = random.streams(random.at_step(key, loop.step), 3)
    state, spent, running = loop.state, loop.state.evaluations, loop.status == Status.RUNNING

    batch = algorithm.ask(ask_key, state)
    number = jnp.cumsum(batch.active, dtype=jnp.int32)
    batch = batch.replace(active=running & (number <= task.budget - spent))
    fitness = materialize(evaluate(task.problem, algorithm, problem_key, state, batch))
    costs = Cost.of(fitness, task.problem.maximize)
    state = algorithm.tell(tell_key, state, batch, costs)

    costs = algorithm.read(batch, costs)
    cost, row = costs.best()
    leader = _Best(fitness[row], algorithm.rows(loop.state, batch, row, 1)[0])
    record = Cost.of(loop.best.fitness, task.problem.maximize)
    best = select((cost < record) | (spent == 0), leader, loop.best)

    hit, hitting_time = jnp.bool(False), state.evaluations
    if task.target is not None:
        hit = (cost <= task.target) & ~cost.unbounded
        hitting_time = jnp.where(
            hit, spent + number[jnp.argmax(costs <= task.target)], hitting_time
        )
    exhausted = state.evaluations >= task.budget
    rules = {
        Status.UNBOUNDED: cost.unbounded,
        Status.TARGET: hit,
        Status.ALL_FAILED: exhausted & (state.failures == state.evaluations),
        Status.BUDGET: exhausted,
    }
    status = first_status(rules, otherwise=algorithm.status(state))
    hitting_time, status = select(running, (hitting_time, status), (loop.hitting_time, loop.status))
    return _Loop(loop.step + 1, state, best, hitting_time, status)


@jax.jit
def execute(algorithm: Algorithm[Any], task: Task, key: Array, index: Array) -> Result:
    """The loop behind `run`. Under `vmap` it stays one loop, around a vmapped step."""
    space, problem = algorithm.space, task.problem
    dtype = fitness_dtype(problem, space)
    if task.target is not None and jnp.issubdtype(dtype, jnp.floating):
        # A float32 fitness that prints as the target has reached it.
        rounded = task.target.value.astype(jnp.promote_types(dtype, jnp.float32))
        task = task.replace(target=Cost.of(rounded))
    goal = problem.optimum if task.target is None else task.target
    monitored = Monitored(algorithm, task.monitors, target=goal, maximize=problem.maximize)

    init_key, loop_key = random.streams(random.for_run(key, index), 2)
    zero = jnp.int32(0)
    nothing = _Best(jnp.zeros((), dtype), space.placeholder())
    loop = lax.while_loop(
        lambda loop: any_run(loop.status == Status.RUNNING),
        lambda loop: _advance(monitored, task, loop_key, loop),
        _Loop(zero, monitored.init(init_key), nothing, zero, jnp.int32(Status.RUNNING)),
    )
    return Result(
        best_x=space.decode(loop.best.genome),
        best_fitness=loop.best.fitness,
        evaluations=loop.state.evaluations,
        failures=loop.state.failures,
        status=loop.status,
        hit=loop.status == Status.TARGET,
        hitting_time=loop.hitting_time,
        state=loop.state.inner,
        logs=loop.state.logs,
    )


def run(
    algorithm: Algorithm[Any],
    problem: Any,
    key: Array | int,
    *,
    budget: int,
    target: float | None = None,
    monitors: Mapping[str, Monitor[Any]] | None = None,
    index: int = 0,
) -> Result:
    """Optimise until the target, the budget or one of the algorithm's stopping rules.

    This is pure, so it works under `jit` and `vmap`.

    Args:
        algorithm: Such as `CMAES(space)`.
        problem: A traceable function to minimise, an `Objective`, or one of `problems`.
        key: A JAX key of any kind, or an integer seed.
        budget: The most evaluations to spend, below 2^31. The last batch is cut to fit.
        target: Stop after the batch in which a fitness is at least this good.
        monitors: Monitors by name; their logs come back in `result.logs`.
        index: Which run of a `study` with the same key this is.
    """
    task = Task.of("run", algorithm, problem, budget, target, monitors)
    if not checks.is_traced(index):
        index = checks.as_count("run", "index", index, 0)
    return execute(algorithm, task, random.as_key("run", key), index)
