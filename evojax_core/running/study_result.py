"""What `study` returns."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from evojax_core.core.status import Status
from evojax_core.core.struct import Struct, static
from evojax_core.running.result import Result
from evojax_core.running.summary import summary_row
from evojax_core.running.table import Table

Grid = tuple[tuple[str, tuple[Any, ...]], ...]


class Case(NamedTuple):
    """What was run at one point of a sweep."""

    algorithm: str
    problem: str
    dimension: int
    maximize: bool
    budget: int
    target: float | None
    optimum: float | None


class PerPoint(Struct):
    """A field whose form differs between the points of a sweep. Index it with the point.

    Attributes:
        stacks: For each form, its points along a leading axis.
        places: The stack and the row of each point.
    """

    stacks: list[Any]
    places: tuple[tuple[int, int], ...] = static()
    shape: tuple[int, ...] = static()

    def __getitem__(self, index: Any) -> Any:
        index = index if isinstance(index, tuple) else (index,)
        if len(index) > len(self.shape):
            raise IndexError(f"This field differs between points. Index those first: {self.shape}.")
        chosen = np.arange(len(self.places)).reshape(self.shape)[index]
        if not np.ndim(chosen):
            return self.item(chosen)
        return PerPoint(self.stacks, tuple(self.places[i] for i in chosen.ravel()), chosen.shape)

    def item(self, point: int) -> Any:
        stack, row = self.places[point]
        return jax.tree.map(lambda leaf: leaf[row], self.stacks[stack])


class Study(Result):
    """The fields of a `Result` as NumPy arrays, each with leading axes [*swept names, runs]."""

    grid: Grid = static()
    cases: tuple[tuple[Any, ...], ...] = static()

    @property
    def sweep(self) -> dict[str, tuple[Any, ...]]:
        """The labels along each swept axis."""
        return dict(self.grid)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the sweep, without the runs."""
        return tuple(len(labels) for _, labels in self.grid)

    @property
    def case(self) -> Case:
        """What was run, at the first point."""
        return Case(*self.cases[0])

    def at(self, labels: Mapping[str, Any] | None = None, /, **more: Any) -> "Study":
        """The study at some values, as in `at(sigma=0.5)` or `at({"mutation.rate": 0.1})`."""
        wanted = dict(labels or {}) | more
        for name, label in wanted.items():
            if label not in self.sweep.get(name, ()):
                raise ValueError(f"Study.at: {name}={label!r} is not in the sweep {self.sweep}.")
        index = [
            own.index(wanted[name]) if name in wanted else slice(None) for name, own in self.grid
        ]
        points = np.arange(len(self.cases)).reshape(self.shape)[tuple(index)]
        return self._at(tuple(index), np.ravel(points))

    def points(self) -> Iterator[tuple[dict[str, Any], "Study"]]:
        """The labels and the runs of each point, with the last name varying fastest."""
        for point, index in enumerate(np.ndindex(self.shape)):
            labels = {name: own[i] for (name, own), i in zip(self.grid, index, strict=True)}
            yield labels, self._at(index, [point])

    def _at(self, index: tuple[Any, ...], points: Any) -> "Study":
        def take(node: Any) -> Any:
            if isinstance(node, PerPoint) and not any(isinstance(i, slice) for i in index):
                return node.item(points[0])
            return node[index]

        chosen = jax.tree.map(take, self, is_leaf=lambda node: isinstance(node, PerPoint))
        grid = tuple(itertools.compress(self.grid, (isinstance(i, slice) for i in index)))
        chosen._set(grid=grid, cases=tuple(self.cases[point] for point in points))
        chosen._set(configuration=self.configuration)
        return chosen

    def summary(self) -> Table:
        """A table with one row for each point of the sweep. It is also a string."""
        lean = self.replace(best_x=None, state=None, logs={})
        return Table.of(
            [
                labels | summary_row(runs, runs.case.target is not None, runs.case.maximize)
                for labels, runs in lean.points()
            ]
        )

    def to_frame(self) -> Any:
        """A pandas frame with one row for each run. `hitting_time` is missing where not `hit`."""
        import pandas as pd

        labels = [pd.Series(own).to_numpy() for _, own in self.grid]
        *points, run = np.indices(self.status.shape).reshape(self.status.ndim, -1)
        columns = {name: own[i] for name, own, i in zip(self.sweep, labels, points, strict=True)}
        hit, started = np.ravel(self.hit), np.ravel(self.status) != Status.NOT_STARTED
        names = [status.name.lower() for status in Status]
        return pd.DataFrame(
            columns
            | {
                "run": run,
                "best_fitness": np.where(
                    started, np.ravel(self.best_fitness).astype(float), math.nan
                ),
                "evaluations": np.ravel(self.evaluations).astype(np.int64),
                "failures": np.ravel(self.failures).astype(np.int64),
                "status": pd.Categorical.from_codes(
                    np.ravel(self.status), names
                ).remove_unused_categories(),
                "hit": hit,
                "hitting_time": pd.arrays.IntegerArray(
                    np.ravel(self.hitting_time).astype(np.int64), ~hit
                ),
            }
        )

    def __repr__(self) -> str:
        return str(self.summary()) if self._is_displayable else f"Study(sweep={list(self.sweep)})"

    def _repr_html_(self) -> str | None:
        return self.summary()._repr_html_() if self._is_displayable else None

    @property
    def _is_displayable(self) -> bool:
        """False for very large sweeps, and for the shapes or tracers that JAX puts in a pytree."""
        has_runs = isinstance(self.status, np.ndarray) and self.status.ndim == len(self.grid) + 1
        return has_runs and self.status.shape[:-1] == self.shape and len(self.cases) <= 1000
