"""The runs at one point of a study, read by target or by budget."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import numpy as np

from evojax_core.core import checks
from evojax_core.core.status import Status
from evojax_core.monitors import ImprovementsLog, TraceLog
from evojax_core.running import censoring
from evojax_core.running.study_result import Study
from evojax_core.running.table import text

_ADD_MONITOR = "Run the study with monitors={'steps': ec.Improvements()}"


class Sample:
    """Costs here are float64, and signed so that lower is better. A failure is infinite."""

    def __init__(self, owner: str, labels: dict[str, Any], runs: Study) -> None:
        self.owner, self.labels, self.runs, self.case = owner, labels, runs, runs.case
        self.sign = -1 if self.case.maximize else 1
        self.lengths = np.asarray(runs.evaluations, np.int64)
        self.started = np.asarray(runs.status) != Status.NOT_STARTED
        self.cut = censoring.is_cut(np.asarray(runs.status))
        self.final = self.costs(runs.best_fitness)

    @property
    def name(self) -> str:
        return label_text(self.labels) or self.case.algorithm

    @property
    def is_built_in(self) -> bool:
        """Whether `case.problem` holds the problem's settings, and not just a name."""
        return self.case.problem.endswith(")")

    def costs(self, fitness: Any) -> Any:
        costs = self.sign * np.asarray(fitness).astype(float)
        return np.where(np.isnan(costs), np.inf, costs)

    def log(self, kind: type) -> Any:
        return next((log for log in self.runs.logs.values() if isinstance(log, kind)), None)

    def improvements(self, purpose: str) -> tuple[Any, Any, Any]:
        """The evaluation numbers and costs of each run's records, and which entries are records."""
        log = self.log(ImprovementsLog)
        if log is None:
            raise ValueError(f"{self.owner}: {purpose} needs each improvement. {_ADD_MONITOR}.")
        used = np.s_[:, : max(log.size.max(), 1)]
        costs = log.costs[used]
        exact = np.where(costs.unbounded, -np.inf, costs.value.astype(float) + costs.residual)
        is_record = np.arange(exact.shape[1]) < log.size[:, None]
        return log.evaluations[used], np.where(is_record & ~costs.failed, exact, np.inf), is_record

    def hitting(self, target: Any) -> tuple[Any, Any]:
        """Each run's hitting time, or its length if it has none, and whether it has one."""
        if target is None and self.case.target is None:
            raise ValueError(f"{self.owner}: the study had no target. Pass one here.")
        goal, own = self._goal(target), self._goal(None)
        if target is None or goal == own:
            return np.asarray(self.runs.hitting_time, np.int64), np.asarray(self.runs.hit)
        if goal < own and np.any(self.runs.hit):
            fix = f"Runs stopped at the study's target, {self.case.target}, so pass none harder"
            raise ValueError(checks.complaint(self.owner, "target", target, fix))
        numbers, costs, _ = self.improvements("a target other than the study's own")
        reached = (costs <= goal) & (costs > -np.inf)
        first = np.take_along_axis(numbers, reached.argmax(1)[:, None], 1)[:, 0]
        return np.where(reached.any(1), first, self.lengths), reached.any(1)

    def _goal(self, target: Any) -> float:
        """As a cost, rounded as the study rounded its own."""
        target = self.case.target if target is None else target
        if target is None:
            return -np.inf
        dtype = self.runs.best_fitness.dtype
        is_rounded = jax.numpy.issubdtype(dtype, np.floating) and dtype != np.float64
        value = checks.as_number(self.owner, "target", target)
        return self.sign * float(np.float32(value) if is_rounded else value)

    @property
    def _best_trace(self) -> Any:
        traces = (log for log in self.runs.logs.values() if isinstance(log, TraceLog))
        return next((trace for trace in traces if "best" in trace.records), None)

    def can_rewind(self, budget: float) -> bool:
        is_logged = self.log(ImprovementsLog) is not None or self._best_trace is not None
        return is_logged or bool(self.lengths.max() <= budget)

    def best_by(self, budgets: Any) -> Any:
        """[runs, budgets]: the best cost so far. A run that has ended keeps its last."""
        if self.lengths.max() <= np.min(budgets):
            return np.repeat(self.final[:, None], len(budgets), 1)
        if self.log(ImprovementsLog) is None and self._best_trace is not None:
            return self._best_in(self._best_trace, budgets)
        numbers, costs, is_record = self.improvements("the fitness at a budget")
        return _last_within(np.where(is_record, numbers, np.inf), costs, budgets, np.inf)

    def _best_in(self, trace: TraceLog, budgets: Any) -> Any:
        costs = self.traced(trace, "best", budgets) * self.sign
        none_yet = costs >= np.finfo(trace.best.dtype).max * (1 - 1e-6)
        return np.where(none_yet, np.inf, costs)

    def traced(self, trace: TraceLog, name: str, budgets: Any) -> Any:
        """[runs, budgets]: `trace.at`, on the host and in any precision."""
        numbers, values = trace.records["evaluations"], np.asarray(trace.records[name], float)
        is_record = np.arange(numbers.shape[1]) < trace.size[:, None]
        return _last_within(np.where(is_record, numbers, np.inf), values, budgets, np.nan)

    def quantiles(self, values: Any, budgets: Any, levels: Any) -> Any:
        """[levels, budgets] of `values[runs, budgets]`; NaN where cut runs leave them unknown."""
        runs = self.lengths, np.asarray(self.runs.status)
        columns = zip(budgets, values.T, strict=True)
        return np.stack([censoring.quantiles_at(*pair, levels, *runs) for pair in columns], -1)


def _last_within(numbers: Any, values: Any, budgets: Any, before: float) -> Any:
    slots = np.array([np.searchsorted(row, budgets, "right") for row in numbers]) - 1
    return np.where(slots >= 0, np.take_along_axis(values, np.maximum(slots, 0), 1), before)


def label_text(labels: Mapping[str, Any]) -> str:
    plain = ("algorithm", "problem")
    return ", ".join(text(v) if k in plain else f"{k}={text(v)}" for k, v in labels.items())


def samples(owner: str, studies: Any) -> Iterator[Sample]:
    """Of each point of a study, or of a dict of studies by the name of their algorithm."""
    for name, study in studies.items() if isinstance(studies, Mapping) else [(None, studies)]:
        if not isinstance(study, Study):
            raise TypeError(
                f"{owner}: got a {type(study).__name__}. Pass a study, which may have runs=1."
            )
        for labels, runs in study.replace(state=None).points():
            if name is not None:
                inner = [text(labels.pop("algorithm"))] if "algorithm" in labels else []
                labels = {"algorithm": " ".join([text(name), *inner])} | labels
            yield Sample(owner, labels, runs)


def at_each_point(owner: str, study: Any, measure: Callable[[Sample], Any]) -> Any:
    """`measure`'s arrays, stacked along the axes of the sweep."""
    if isinstance(study, Mapping):
        raise TypeError(f"{owner}: got a dict. Pass one study at a time.")

    def stack(*values: Any) -> Any:
        return np.reshape(values, study.shape + np.shape(values[0]))[()]

    return jax.tree.map(stack, *map(measure, samples(owner, study)))


def along(owner: str, study: Study, name: str | None) -> tuple[str, int, Any, list[Any]]:
    """A swept name, by default the last; its axis and values; and the labels of all the others."""
    others = study.sweep
    name = next(reversed(others), None) if name is None else name
    if name not in others:
        raise ValueError(checks.complaint(owner, "name", name, f"The study swept {list(others)}"))
    axis, values = list(others).index(name), others.pop(name)
    labels = [dict(zip(others, own, strict=True)) for own in itertools.product(*others.values())]
    return name, axis, values, labels


def as_vector(
    owner: str, name: str, values: Any, low: float = -np.inf, high: float = np.inf
) -> Any:
    numbers = [checks.as_number(owner, name, value, low, high) for value in np.ravel(values)]
    if not numbers or np.ndim(values) > 1:
        raise ValueError(checks.complaint(owner, name, values, "Pass a number or a list of them"))
    return np.array(numbers)
