"""Everything about a run but its algorithm and its key."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evojax_core.core import checks
from evojax_core.core.algorithm import Algorithm
from evojax_core.core.control import count_dtype
from evojax_core.core.cost import Cost
from evojax_core.core.monitor import Monitor
from evojax_core.core.problem import Objective, Problem
from evojax_core.core.space import Space
from evojax_core.core.struct import Struct
from evojax_core.problems.wrapped import Wrapped
from evojax_core.running.host import Host, HostFitness, precision
from evojax_core.running.objective import traced
from evojax_core.running.stopping import Rule, read_rules
from evojax_core.wrappers.monitored import Monitored

_LARGEST_BUDGET = 2**53


class Task(Struct):
    problem: Problem
    budget: Any
    target: Cost | None
    monitors: Mapping[str, Monitor[Any]]
    rules: tuple[Rule, ...]

    @staticmethod
    def of(
        owner: str,
        algorithm: Algorithm[Any],
        problem: Problem,
        budget: Any,
        target: Any,
        monitors: Any,
        stop: Any,
    ) -> "Task":
        """A task from a user's arguments."""
        if isinstance(problem, Host):
            problem = HostFitness(problem.maximize, problem.stochastic)
        problem = _compilable(owner, problem, algorithm.space)
        rules, seconds = read_rules(owner, stop)
        if budget is None and not rules and seconds is None:
            raise TypeError(f"{owner}: pass a `budget` of evaluations, or a rule in `stop`.")
        with precision(problem):
            if not checks.is_traced(budget):
                budget = _read_budget(owner, budget)
            if target is not None:
                if not checks.is_traced(target):
                    checks.as_number(owner, "target", target)
                target = Cost.of(target, problem.maximize)
        monitors = Monitored(algorithm, {} if monitors is None else monitors).monitors
        return Task(problem, budget, target, monitors, rules)


def _compilable(owner: str, problem: Problem, space: Space) -> Problem:
    if isinstance(problem, Host):
        raise TypeError(f"{owner}: a Host cannot be wrapped. Add the noise or change in its `fn`.")
    if isinstance(problem, Wrapped):
        inner = _compilable(owner, problem.problem, problem.inner_space(space))
        return problem.altered(problem=inner)
    return traced(owner, problem, space) if isinstance(problem, Objective) else problem


def _read_budget(owner: str, budget: Any) -> Any:
    most = min(np.iinfo(count_dtype()).max, _LARGEST_BUDGET)
    count = most if budget is None else checks.as_count(owner, "budget", budget, 1, _LARGEST_BUDGET)
    if count > most:
        fix = "From 2^31 on, counts need 64 bits: call jax.config.update('jax_enable_x64', True)"
        raise ValueError(checks.complaint(owner, "budget", budget, fix))
    return count_dtype().type(count)
