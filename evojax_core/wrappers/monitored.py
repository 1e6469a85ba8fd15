"""Logs beside the state of any algorithm."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks
from evojax_core.core.algorithm import Batch, State
from evojax_core.core.control import count_dtype, increment, tally
from evojax_core.core.cost import Cost
from evojax_core.core.monitor import Monitor, Search, Transition, Truth
from evojax_core.core.struct import static
from evojax_core.wrappers.wrapper import Wrapper


class MonitoredState(State):
    inner: Any
    logs: dict[str, Any]
    evaluations: Array
    failures: Array


class Monitored(Wrapper[MonitoredState]):
    """`algorithm` with monitors, for a hand-written loop. The logs are in `state.logs`.

    The state also counts `evaluations` and `failures`.

    Args:
        algorithm: Any algorithm. Its own state is `state.inner`.
        monitors: A dict of monitors by name.
        target: The fitness from which `Drift` measures the gap by default.
        maximize: Whether `target` and the logs are in the sign of a maximised fitness. `tell`
            takes costs either way.
    """

    monitors: Mapping[str, Monitor[Any]]
    _: KW_ONLY
    target: Any = None
    maximize: bool = static(default=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        examples = "a dict such as {'trace': Trace(), 'gap': Drift(levels=101)}"
        checks.instance(self, "monitors", self.monitors, Mapping, examples)
        for name, monitor in self.monitors.items():
            checks.instance(self, f"monitors[{name!r}]", monitor, Monitor, examples)
        checks.choice(self, "maximize", (False, True))
        self._set(monitors=dict(self.monitors))
        if not isinstance(self.target, Cost):
            checks.number(self, "target", optional=True)

    @property
    def batch_size(self) -> int:
        return self.algorithm.batch_size

    @property
    def chunk_size(self) -> int:
        return self.algorithm.chunk_size

    def inner(self, state: MonitoredState) -> Any:
        return state.inner

    def inner_batch(self, batch: Batch) -> Batch:
        return Batch(batch.x, batch.genomes, batch.active, batch.extra[0])

    def revise(self, key: Array, state: MonitoredState, costs: Cost) -> MonitoredState:
        inner = self.algorithm.revise(key, state.inner, costs)
        return state.replace(inner=inner, cost=inner.cost)

    def rows(self, state: MonitoredState, batch: Batch, start: Array, count: int) -> Array:
        return self.algorithm.rows(state.inner, self.inner_batch(batch), start, count)

    def map_rows(
        self,
        function: Callable[..., Any],
        state: MonitoredState,
        batch: Batch,
        start: Array,
        count: int,
    ) -> Any:
        return self.algorithm.map_rows(function, state.inner, self.inner_batch(batch), start, count)

    @property
    def _search(self) -> Search:
        target = self.target
        if not (target is None or isinstance(target, Cost)):
            target = Cost.of(target, self.maximize)
        return Search(self.algorithm, target, self.maximize)

    def _init(self, key: Array) -> MonitoredState:
        inner = self.algorithm._init(key)
        logs = {name: monitor.init(self._search, inner) for name, monitor in self.monitors.items()}
        zero = jnp.zeros((), count_dtype())
        return MonitoredState(inner, logs, zero, zero)

    def _ask(self, key: Array, state: MonitoredState) -> Batch:
        batch = self.algorithm._ask(key, state.inner)
        return Batch(batch.x, batch.genomes, batch.active, (batch.extra, batch.active))

    def _tell(self, key: Array, state: MonitoredState, batch: Batch, costs: Cost) -> MonitoredState:
        return self.observe(key, state, batch, costs, None)

    def observe(
        self, key: Array, state: MonitoredState, batch: Batch, costs: Cost, truth: Truth | None
    ) -> MonitoredState:
        """`_tell`, where the monitors also learn what only a driver knows."""
        before, told, asked = state.inner, self.inner_batch(batch), batch.extra[1]
        after = self.algorithm._learn(key, before, told, costs)
        charged, failed = tally(batch.active, batch.active & costs.failed)
        evaluations = increment(state.evaluations, charged)
        completed = self.algorithm.continues(before, after) & (batch.active == asked).all()
        completed &= jnp.logical_not(self.algorithm.midway(after))

        search = later = self._search
        if truth is not None:
            search = search.replace(problem=truth.before, reliable=truth.reliable)
            later, costs = search.replace(problem=truth.after), truth.costs
        step = Transition(before, after, told, costs, evaluations, completed, later)
        logs = {
            name: monitor.update(search, state.logs[name], step)
            for name, monitor in self.monitors.items()
        }
        failures = increment(state.failures, failed)
        return MonitoredState(
            after, logs, evaluations, failures, generation=after.generation, cost=after.cost
        )
