"""The results of a study so far, in the host's memory."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import psutil

from evojax_core.core.keys import wrap_keys
from evojax_core.core.status import Status
from evojax_core.core.struct import Struct, static
from evojax_core.running.footprint import size_of
from evojax_core.running.result import Result
from evojax_core.running.study_result import Grid, PerPoint, Study
from evojax_core.running.team import Team


class Ledger(Struct):
    """For each part of a study, its points and one `Result` with a row for each job."""

    members: list[Any]
    sheets: list[Result]
    grid: Grid = static()
    cases: tuple[tuple[Any, ...], ...] = static()
    runs: int = static()

    @staticmethod
    def blank(
        members: list[Any], forms: list[Result], grid: Grid, cases: Sequence[Any], runs: int
    ) -> "Ledger":
        """`forms` give the shapes of one run's result."""
        jobs = [len(points) * runs for points in members]
        needed = sum(count * size_of(form) for count, form in zip(jobs, forms, strict=True))
        memory = psutil.virtual_memory().total
        if needed > memory // 2:
            sizes = {name: size_of(getattr(forms[0], name)) for name in ("best_x", "state", "logs")}
            raise ValueError(
                f"study: the results would take {needed / 1e9:.1f} GB, over half of this machine's "
                f"{memory / 1e9:.0f} GB. One run has these bytes: {sizes}. Name only the fields "
                "that you need, as in keep=['logs'] or keep=[], or do fewer runs."
            )
        return Ledger(members, list(map(_blank, forms, jobs)), grid, tuple(cases), runs)

    def enter(self, part: int, jobs: Any, results: Result, rows: Any) -> None:
        """Write `results[rows]` as those of `jobs`."""
        status = np.where(results.status == Status.RUNNING, Status.INTERRUPTED, results.status)
        status = np.where(results.evaluations == 0, Status.NOT_STARTED, status)
        sheet = self.sheets[part]
        for store, new in zip(
            jax.tree.leaves(sheet), jax.tree.leaves(results.replace(status=status)), strict=True
        ):
            store[jobs] = new[rows]
        _mark_unstarted(sheet, jobs[status[rows] == Status.NOT_STARTED])

    def forget(self, part: int, jobs: Any) -> None:
        _mark_unstarted(self.sheets[part], jobs)

    def totals(self, jobs: slice) -> Any:
        """How many of these jobs have started in all parts, and their evaluations."""
        columns = [sheet.evaluations[jobs] for sheet in self.sheets]
        return sum(np.array([np.count_nonzero(own), own.sum(dtype=float)]) for own in columns)

    def relabel(self, old: Status, new: Status) -> None:
        for sheet in self.sheets:
            np.putmask(sheet.status, sheet.status == old, int(new))

    def gather(self, team: Team) -> None:
        """Fetch the other processes' rows."""
        if team.stride > 1:
            stores = jax.tree.leaves(self.sheets)
            for rank, leaves in enumerate(team.collect([store[team.own] for store in stores])):
                for store, rows in zip(stores, leaves, strict=True):
                    if store.size:
                        store[rank :: team.stride] = rows

    def study(self) -> Study:
        first = self.sheets[0]
        fields = {
            name: self._field([getattr(sheet, name) for sheet in self.sheets])
            for name in vars(first)
            if name != "logs"
        }
        logs = {name: self._field([s.logs[name] for s in self.sheets]) for name in first.logs}
        return wrap_keys(Study(**fields, logs=logs, grid=self.grid, cases=self.cases))

    def _field(self, trees: list[Any]) -> Any:
        """One pytree for the whole grid, or a `PerPoint` if the parts' shapes differ."""
        shape = tuple(len(labels) for _, labels in self.grid)
        trees = jax.tree.map(lambda leaf: _split_jobs(leaf, self.runs), trees)
        forms = {
            (jax.tree.structure(tree), tuple(leaf.shape[1:] for leaf in jax.tree.leaves(tree)))
            for tree in trees
        }
        if len(forms) > 1:
            places = {
                point: (part, row)
                for part, points in enumerate(self.members)
                for row, point in enumerate(points.tolist())
            }
            return PerPoint(trees, tuple(places[point] for point in sorted(places)), shape)

        def join(*leaves: Any) -> Any:
            whole = leaves[0]
            if len(leaves) > 1:
                whole = np.empty((math.prod(shape), *whole.shape[1:]), np.result_type(*leaves))
                for points, leaf in zip(self.members, leaves, strict=True):
                    whole[points] = leaf
            return whole.reshape(shape + whole.shape[1:])

        return jax.tree.map(join, *trees)


def _split_jobs(leaf: Any, runs: int) -> Any:
    return leaf.reshape(len(leaf) // runs, runs, *leaf.shape[1:])


def _blank(form: Result, jobs: int) -> Result:
    sheet = jax.tree.map(lambda leaf: np.zeros((jobs, *leaf.shape), leaf.dtype), form)
    _mark_unstarted(sheet, slice(None))
    return sheet


def _mark_unstarted(sheet: Any, jobs: Any) -> None:
    sheet.status[jobs], sheet.evaluations[jobs] = Status.NOT_STARTED, 0
    sheet.best_fitness[jobs] = 0 if sheet.best_fitness.dtype.kind in "biu" else np.nan
