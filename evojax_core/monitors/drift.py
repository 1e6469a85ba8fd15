"""Measuring drift: the one-step change of a potential, level by level."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks
from evojax_core.core.control import increment, materialize, when
from evojax_core.core.cost import cost_dtype
from evojax_core.core.monitor import Monitor, Search, Transition
from evojax_core.core.struct import Struct, static
from evojax_core.monitors.drift_table import DriftTable

_CARRY_EVERY = 4096


class DriftLog(Struct):
    """Each run's drift sums. Read them with `pooled` or `per_run`.

    Attributes:
        sums: [*runs, levels, 3]: the number of steps, their sum and the sum of their squares.
            For bins, steps are in units of the bin's larger edge.
        recent: More of the same, not yet carried into `sums`.
        steps: The number of steps in both.
        outside: The number of steps from a potential that no level covers.
        arrived: Whether some step ended at 0 or below.
        fractional: Whether the potential was ever not a whole number.
        highest_rise: The highest potential that a step away from 0 ended at.
    """

    sums: Array
    recent: Array
    steps: Array
    outside: Array
    arrived: Array
    fractional: Array
    highest_rise: Array
    edges: tuple[float, ...] | None = static()

    def pooled(self) -> DriftTable:
        """The table over all runs. The points of a sweep keep their own tables."""
        return self._table((self.outside.ndim - 1,) if self.outside.ndim else ())

    def per_run(self) -> DriftTable:
        """A table for each run."""
        return self._table(())

    def _table(self, runs: tuple[int, ...]) -> DriftTable:
        sums: Any = np.sum(np.asarray(self.sums), runs, np.float64)
        sums += np.sum(np.asarray(self.recent), runs, np.float64)
        count, total, squares = np.moveaxis(sums, -1, 0)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = total / count
            variance = np.maximum(squares - total * mean, 0) / (count - 1)
            stderr = np.where(count > 1, np.sqrt(variance / count), np.nan)
        units = 1 if self.edges is None else _units(self.edges)
        return DriftTable(
            levels=np.arange(count.shape[-1]) if self.edges is None else np.array(self.edges[:-1]),
            count=count.astype(np.int64),
            mean=mean * units,
            stderr=stderr * units,
            outside=np.asarray(self.outside).sum(runs, dtype=np.int64),
            arrived=np.asarray(np.any(self.arrived, runs)),
            exact=~np.asarray(np.any(self.fractional, runs)) & (self.edges is None),
            highest_rise=np.asarray(self.highest_rise).max(runs),
        )


class Drift(Monitor[DriftLog]):
    """Measure E[X_t - X_(t+1) | X_t] over completed generations. Positive is progress towards 0.

    Args:
        potential: X, a function from the state to a number. By default it is the gap between the
            current fitness and the target, or the problem's optimum if there is no target,
            and never below 0.
        levels: A number L, for the levels 0..L-1, where level s holds s <= X < s + 1. Or the
            increasing edges of bins, for a continuous potential.
    """

    potential: Callable[[Any], Any] | None = static(default=None)
    _: KW_ONLY
    levels: Any = static()

    def __post_init__(self) -> None:
        if not (self.potential is None or callable(self.potential)):
            fix = "Pass a function of the state, and give the levels by keyword"
            raise TypeError(checks.complaint(self, "potential", self.potential, fix))
        if np.ndim(self.levels) == 0:
            checks.count(self, "levels", high=2**24)
            return
        edges = np.asarray(self.levels, float)
        if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all():
            fix = "Pass a number of levels, or at least two increasing bin edges"
            raise ValueError(checks.complaint(self, "levels", self.levels, fix))
        self._set(levels=tuple(edges.tolist()))

    @property
    def _edges(self) -> tuple[float, ...] | None:
        return self.levels if isinstance(self.levels, tuple) else None

    def _measure(self, search: Search, state: Any) -> Array:
        if self.potential is not None:
            value = jnp.asarray(self.potential(state), cost_dtype())
            if value.size != 1:
                raise ValueError(
                    f"Drift: the potential has shape {value.shape}. Return one number."
                )
            return value.reshape(())
        if search.target is None:
            raise ValueError(
                "Drift: the default potential needs a target. Pass `target` or a potential."
            )
        return jnp.maximum(state.cost - search.target, 0)

    def init(self, search: Search, state: Any) -> DriftLog:
        levels = self.levels if self._edges is None else len(self._edges) - 1
        zero, no = jnp.zeros_like(self._measure(search, state)), jnp.bool(False)
        sums, none = jnp.zeros((levels, 3), zero.dtype), jnp.int32(0)
        return DriftLog(sums, sums, none, none, no, no, zero, self._edges)

    def update(self, search: Search, log: DriftLog, step: Transition) -> DriftLog:
        before, after = self._measure(search, step.before), self._measure(search, step.after)
        change = before - after
        if self._edges is None:
            level = jnp.floor(before).astype(jnp.int32)
        else:
            level = jnp.searchsorted(jnp.array(self._edges), before, "right") - 1
            # Stored, or XLA would square the step and its unit separately.
            change = materialize(change / jnp.asarray(_units(self._edges), change.dtype)[level])
        covered = (level >= 0) & (level < len(log.sums)) & jnp.isfinite(change * change)
        counted = step.completed & covered
        terms = jnp.where(counted, jnp.stack([1, change, change * change]), 0)
        recent = log.recent.at[jnp.where(counted, level, 0)].add(terms, mode="promise_in_bounds")
        steps = increment(log.steps, counted.astype(jnp.int32))
        due = counted & (steps % max(len(recent), _CARRY_EVERY) == 0)
        sums, recent = when(due, _carry, (log.sums, recent))
        return log.replace(
            sums=sums,
            recent=recent,
            steps=steps,
            outside=increment(log.outside, (step.completed & ~covered).astype(jnp.int32)),
            arrived=log.arrived | (counted & (after <= 0)),
            fractional=log.fractional | (counted & (before != jnp.floor(before))),
            highest_rise=jnp.maximum(log.highest_rise, jnp.where(counted & (change < 0), after, 0)),
        )


def _carry(parts: tuple[Array, Array]) -> tuple[Array, Array]:
    """Move recent sums into the totals, and keep the rounding error.

    A single float32 sum would stop growing after 2^24 steps.
    """
    sums, recent = parts
    total = sums + recent
    return total, recent - (total - sums)


def _units(edges: tuple[float, ...]) -> Any:
    """A magnitude for each bin, so that the squares of its steps neither underflow nor overflow."""
    sizes = np.abs(np.nan_to_num(edges, posinf=0, neginf=0))
    units = np.maximum(sizes[:-1], sizes[1:])
    return np.where(units > 0, units, 1)
