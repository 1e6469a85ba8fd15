"""The sums that `Drift` keeps for each run, and the tables that they give."""

from typing import Any

import numpy as np
from jax import Array

from evojax_core.core.struct import Struct, static
from evojax_core.monitors.drift_table import DriftTable


class DriftLog(Struct):
    """Each run's drift sums. Read them with `pooled` or `per_run`.

    Attributes:
        sums: [*runs, levels, 4]: the number of steps, their sum, the sum of their squares, and
            the number that ended in a lower level. Bins add the sum of the potential, and have
            the larger edge as their unit.
        recent: More of the same, not yet carried into `sums`.
        sizes: [*runs, levels, sizes]: how many steps had each size, if that was asked for.
        steps: The number of steps in the sums.
        outside: The number of steps from a potential that no level covers.
        start: The potential before the first step.
        time: The generations from there to the goal; where not `arrived`, all of them.
        lowest: The lowest potential.
        highest_rise: The highest potential that a step away from 0 ended at.
        fractional: Whether the potential was ever not a whole number.
    """

    sums: Array
    recent: Array
    sizes: Array | None
    steps: Array
    outside: Array
    start: Array
    time: Array
    lowest: Array
    highest_rise: Array
    fractional: Array
    edges: tuple[float, ...] | None = static()
    step_edges: tuple[float, ...] | None = static()

    def is_goal(self, potential: Any) -> Any:
        """The goal is 0, or anything below the first edge if that is positive."""
        return (potential <= 0) | (potential < (self.edges or (0,))[0])

    @property
    def arrived(self) -> Any:
        return self.is_goal(self.lowest)

    def pooled(self) -> DriftTable:
        """The table over all runs. The points of a sweep keep their own tables."""
        return self._table((self.outside.ndim - 1,) if self.outside.ndim else ())

    def per_run(self) -> DriftTable:
        """A table for each run."""
        return self._table(())

    def _column(self, number: int) -> Any:
        return (
            np.asarray(self.sums)[..., number].astype(float) + np.asarray(self.recent)[..., number]
        )

    def _table(self, runs: tuple[int, ...]) -> DriftTable:
        counts, totals = self._column(0), self._column(1)
        count, total = counts.sum(runs), totals.sum(runs)
        is_binned, timed = self.edges is not None, np.asarray(self.time) > 0
        edges = np.array(self.edges) if is_binned else np.arange(count.shape[-1] + 1)
        unit = units(edges) if is_binned else 1
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = total / count
            squares = np.maximum(self._column(2).sum(runs) - total * mean, 0)
            # The steps of one run may be correlated, but runs are independent of each other.
            between_runs = np.square(totals - np.expand_dims(mean, runs) * counts).sum(runs)
            variance = np.maximum(squares, between_runs) / (count * (count - 1))
            return DriftTable(
                levels=edges[:-1],
                ends=edges[1:] if is_binned else edges[:-1],
                potential=self._column(4).sum(runs) / count * unit
                if is_binned
                else edges[:-1] + 0 * mean,
                count=count.astype(np.int64),
                mean=mean * unit,
                stderr=np.where(count > 1, np.sqrt(variance), np.nan) * unit,
                improvement=self._column(3).sum(runs) / count,
                step_counts=None
                if self.sizes is None
                else np.sum(np.asarray(self.sizes), runs, np.int64),
                step_edges=None if self.step_edges is None else np.array(self.step_edges),
                outside=np.asarray(self.outside).sum(runs, dtype=np.int64),
                unfinished=np.sum(timed & ~np.asarray(self.arrived), runs),
                start=np.sum(np.asarray(self.start), runs, float) / timed.sum(runs),
                lowest=np.where(timed, self.lowest, np.inf).min(runs),
                highest_rise=np.asarray(self.highest_rise).max(runs),
                fits=~np.any(np.asarray(self.fractional), runs) | is_binned,
            )


def units(edges: Any) -> Any:
    """A magnitude for each bin, so that the squares of its steps neither underflow nor overflow."""
    sizes = np.abs(np.nan_to_num(edges, posinf=0, neginf=0))
    largest = np.maximum(sizes[:-1], sizes[1:])
    return np.where(largest > 0, largest, 1)
