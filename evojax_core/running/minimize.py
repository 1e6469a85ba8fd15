"""Minimise any Python function, with no algorithm to choose."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from evojax_core.algorithms.continuous.cma_parameters import default_population
from evojax_core.algorithms.continuous.cmaes import CMAES
from evojax_core.core import checks, random
from evojax_core.core.cost import Cost
from evojax_core.core.status import Status
from evojax_core.running.bounds import read_bounds, read_start
from evojax_core.running.experiment import with_partial_result
from evojax_core.running.host import Host
from evojax_core.running.result import Result
from evojax_core.running.run import run
from evojax_core.spaces import Box, Continuous, Real

_FINAL = (Status.TARGET, Status.BUDGET, Status.UNBOUNDED, Status.ALL_FAILED, Status.INTERRUPTED)
_LARGEST_GROWTH = 1024


class Minimum(Result):
    """A `Result` over all restarts, which also answers to the names of scipy's `OptimizeResult`."""

    @property
    def x(self) -> Any:
        return self.best_x

    @property
    def fun(self) -> float:
        return float(self.best_fitness)

    @property
    def nfev(self) -> int:
        return int(self.evaluations)

    @property
    def success(self) -> bool:
        """Whether it reached the target or, without one, spent the budget on some finite value."""
        has_target = (self.configuration or {}).get("target", "None") != "None"
        return bool(self.status == (Status.TARGET if has_target else Status.BUDGET))

    @property
    def message(self) -> str:
        return str(self.reason)


@dataclasses.dataclass
class _WithArguments:
    """A process pool can send this, unlike a lambda."""

    fn: Callable[..., Any]
    args: tuple[Any, ...]

    def __call__(self, *inputs: Any) -> Any:
        return self.fn(*inputs, *self.args)


def minimize(
    fn: Callable[..., Any] | Host,
    x0: Any,
    *,
    bounds: Any = None,
    budget: int | None = None,
    seed: int = 0,
    target: float | None = None,
    args: Any = (),
    progress: bool | None = None,
) -> Minimum:
    """Search in float64 from `x0`, with CMA-ES, restarting with ever larger populations.

    Args:
        fn: `fn(x, *args)` returns one number. Pass a `Host` for batches or an executor.
        x0: An array or a pytree. It is evaluated first, so the answer is never worse.
        bounds: `(lower, upper)`, a `scipy.optimize.Bounds`, or a (min, max) pair for each
            coordinate. None means no bound.
        budget: The number of evaluations; by default 1000 for each coordinate.
        target: Stop once a value is at least this low.
    """
    host = fn if isinstance(fn, Host) else Host(fn)
    args = args if isinstance(args, tuple) else (args,)
    host = host.replace(fn=_WithArguments(host.fn, args)) if args else host
    target = None if target is None else checks.as_number("minimize", "target", target)
    with jax.enable_x64(True):
        if not isinstance(seed, jax.Array):
            seed = checks.as_count("minimize", "seed", seed, 0, 2**64 - 1)
        x0, key = read_start(x0), random.as_key("minimize", seed)
        limits = None if bounds is None else read_bounds(bounds, x0)
        space: Continuous = Real(x0) if limits is None else Box(*limits, start=x0)
        budget = 1000 * space.size if budget is None else budget
        budget = checks.as_count("minimize", "budget", budget, 1, 2**53)
        lower, upper, start = np.broadcast_arrays(*space.bounds, np.asarray(space.start))
        is_bounded = np.maximum(-lower, upper) < space.huge
        sigma = np.where(is_bounded, space.scale, np.maximum(np.abs(start) / 2, 1))
        search = CMAES(space, sigma=sigma)  # refuses too many dimensions before any evaluation

        generator = np.random.default_rng(np.asarray(jax.random.key_data(key)))
        total, restarts = _evaluate_start(host, x0, generator, budget, target), 0
        while total.status not in _FINAL:
            # Each size is compiled anew, so it serves twice.
            population = default_population(space.size) * min(4 ** (restarts // 2), _LARGEST_GROWTH)
            options = {"target": target, "index": restarts, "progress": progress}
            try:
                algorithm = search.replace(space=space, population=population)
                last = run(algorithm, host, key, budget=budget - total.nfev, **options)  # type: ignore[arg-type]
            except BaseException as error:
                last = vars(error).get("partial_result")  # type: ignore[assignment]
                total = total if last is None else _joined(total, last, host.maximize)
                raise with_partial_result(error, total) from error.__cause__
            total, restarts = _joined(total, last, host.maximize), restarts + 1
            if limits is not None:
                anywhere: Any = np.where(is_bounded, generator.uniform(lower, upper), start)
                space = Box(*limits, start=space.decode(anywhere))
    return total


def _evaluate_start(host: Host, x0: Any, generator: Any, budget: int, target: Any) -> Minimum:
    x, none = jax.tree.map(lambda leaf: leaf[None], x0), np.int64(0)
    blank = Minimum(x0, np.nan, none, none, np.int32(Status.NOT_STARTED), False, none, None, {})
    try:
        (fitness,) = host.fitness(x, generator.integers(2**32, size=1))
    except Exception as error:
        raise with_partial_result(error, blank) from error.__cause__
    cost = Cost.of(fitness, host.maximize)
    endings = {
        Status.UNBOUNDED: cost.unbounded,
        Status.TARGET: target is not None and cost <= Cost.of(target, host.maximize),
        Status.ALL_FAILED: budget == 1 and cost.failed,
        Status.BUDGET: budget == 1,
    }
    status = np.int32(next((code for code in endings if endings[code]), Status.RUNNING))
    one = np.int64(1)
    result = Minimum(
        x0, fitness, one, one * cost.failed, status, status == Status.TARGET, one, None, {}
    )
    result._set(configuration={"call": "minimize", "budget": str(budget), "target": str(target)})
    return result


def _joined(total: Minimum, last: Result, maximize: bool) -> Minimum:
    is_better = Cost.of(last.best_fitness, maximize) < Cost.of(total.best_fitness, maximize)
    best = last if is_better else total
    evaluations, failures = total.evaluations + last.evaluations, total.failures + last.failures
    status = Status(int(last.status))
    if status == Status.NOT_STARTED:
        status = Status.INTERRUPTED
    elif status == Status.ALL_FAILED and failures < evaluations:
        status = Status.BUDGET
    joined = total.replace(
        best_x=best.best_x,
        best_fitness=best.best_fitness,
        evaluations=evaluations,
        failures=failures,
        status=np.int32(status),
        hit=last.hit,
        hitting_time=total.evaluations + last.hitting_time,
        state=last.state,
    )
    joined._set(configuration=total.configuration)
    return joined
