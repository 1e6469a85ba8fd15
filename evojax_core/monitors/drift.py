"""Measuring drift: the one-step change of a potential, level by level."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks
from evojax_core.core.control import increment, materialize, when
from evojax_core.core.cost import cost_dtype
from evojax_core.core.monitor import Monitor, Search, Transition
from evojax_core.core.struct import static
from evojax_core.monitors.drift_log import DriftLog, units
from evojax_core.monitors.potentials import FitnessGap, OfState, Potential

_CARRY_EVERY = 4096
_MOST_CELLS = 2**24


class Drift(Monitor[DriftLog]):
    """Measure E[X_t - X_(t+1) | X_t] over completed generations. Positive is progress towards 0.

    Args:
        potential: X: one of `potentials`, by default `FitnessGap()`, or a function from the state
            to a number.
        levels: A number L, for the levels 0..L-1, where level s holds s <= X < s + 1. Or the
            increasing edges of bins, for a continuous potential.
        steps: Also count the sizes X_t - X_(t+1) at each level. A number m gives the whole sizes
            -m..m, and increasing edges give the bins between them. Both ends take in all beyond.
    """

    potential: Any = None
    _: KW_ONLY
    levels: Any = static()
    steps: Any = static(default=None)

    def __post_init__(self) -> None:
        potential = FitnessGap() if self.potential is None else self.potential
        if not callable(potential) or isinstance(potential, type):
            fix = "Pass potentials.Hamming() or a function of the state, and levels by keyword"
            raise TypeError(checks.complaint(self, "potential", potential, fix))
        self._set(potential=potential if isinstance(potential, Potential) else OfState(potential))
        self._check_bins("levels", 2, _MOST_CELLS)
        if self.steps is not None:
            self._check_bins("steps", 1, _MOST_CELLS // self._level_count)

    def _check_bins(self, name: str, fewest_edges: int, most: int) -> None:
        given = getattr(self, name)
        if np.ndim(given) == 0:
            checks.count(self, name, high=most)
            return
        edges = np.asarray(given, float)
        if edges.ndim != 1 or len(edges) < fewest_edges or not (np.diff(edges) > 0).all():
            fix = f"Pass a whole number, or at least {fewest_edges} increasing bin edges"
            raise ValueError(checks.complaint(self, name, given, fix))
        self._set(**{name: tuple(edges.tolist())})

    @property
    def _edges(self) -> tuple[float, ...] | None:
        return self.levels if isinstance(self.levels, tuple) else None

    @property
    def _level_count(self) -> int:
        return self.levels if self._edges is None else len(self._edges) - 1

    @property
    def _step_edges(self) -> tuple[float, ...] | None:
        if isinstance(self.steps, int):
            return tuple((np.arange(-self.steps, self.steps) + 0.5).tolist())
        return self.steps

    def _measure(self, search: Search, state: Any) -> Array:
        value = jnp.asarray(self.potential(search, state), cost_dtype())
        if value.size != 1:
            raise ValueError(f"Drift: the potential has shape {value.shape}. Return one number.")
        return value.reshape(())

    def init(self, search: Search, state: Any) -> DriftLog:
        zero, none, cuts = jnp.zeros((), cost_dtype()), jnp.int32(0), self._step_edges
        sums = jnp.zeros((self._level_count, 4 if self._edges is None else 5), zero.dtype)
        return DriftLog(
            sums=sums,
            recent=sums,
            sizes=None if cuts is None else jnp.zeros((len(sums), len(cuts) + 1), jnp.int32),
            steps=none,
            outside=none,
            start=zero,
            time=none,
            lowest=zero + jnp.finfo(zero.dtype).max,
            highest_rise=zero,
            fractional=jnp.bool(False),
            edges=self._edges,
            step_edges=cuts,
        )

    def update(self, search: Search, log: DriftLog, step: Transition) -> DriftLog:
        before, after = self._measure(search, step.before), self._measure(step.later, step.after)
        level, covered, terms = self._terms(before, after)
        is_step = step.completed & jnp.isfinite(before - after)
        counted = step.completed & covered
        level = jnp.where(counted, level, 0)
        recent = log.recent.at[level].add(jnp.where(counted, terms, 0), mode="promise_in_bounds")
        steps = increment(log.steps, counted.astype(jnp.int32))
        due = counted & (steps % max(len(recent), _CARRY_EVERY) == 0)
        sums, recent = when(due, _carry, (log.sums, recent))
        sizes = log.sizes
        if sizes is not None:
            size = _bin(self._step_edges, before - after)
            sizes = sizes.at[level, size].add(counted & (steps < checks.MAX_COUNT))
        is_known = step.batch.active.any() & search.algorithm.started(step.after)
        is_timed = is_step & ~log.is_goal(jnp.minimum(log.lowest, before))
        return log.replace(
            sums=sums,
            recent=recent,
            sizes=sizes,
            steps=steps,
            outside=increment(log.outside, (step.completed & ~covered).astype(jnp.int32)),
            start=jnp.where(is_timed & (log.time == 0), before, log.start),
            time=increment(log.time, is_timed.astype(jnp.int32)),
            lowest=jnp.fmin(log.lowest, jnp.where(is_known, after, jnp.inf)),
            highest_rise=jnp.maximum(
                log.highest_rise, jnp.where(is_step & (after > before), after, 0)
            ),
            fractional=log.fractional | (counted & (before != jnp.floor(before))),
        )

    def _terms(self, before: Array, after: Array) -> tuple[Array, Array, Array]:
        """The level of a step, whether there is one, and what the step adds to its sums."""
        change, more = before - after, []
        if self._edges is None:
            floor = jnp.floor(before)
            level = floor.astype(jnp.int32)
        else:
            level = _bin(self._edges, before) - 1
            # Steps from the goal itself say nothing of the drift just above it.
            level = jnp.where((before == 0) & (self._edges[1] > 0), -1, level)
            floor = jnp.asarray(self._edges, change.dtype)[level]
            unit = jnp.asarray(units(self._edges), change.dtype)[level]
            # Stored, or XLA would square the step and its unit separately.
            change, more = materialize(change / unit), [before / unit]
        covered = (level >= 0) & (level < self._level_count) & jnp.isfinite(change * change)
        leaves = (after < floor) | ((after <= 0) & (before > 0))
        return level, covered, jnp.stack([1, change, change * change, leaves, *more])


def _bin(edges: Any, value: Array) -> Array:
    method = "compare_all" if len(edges) <= 256 else "scan"
    return jnp.searchsorted(jnp.asarray(edges, value.dtype), value, "right", method=method)


def _carry(parts: tuple[Array, Array]) -> tuple[Array, Array]:
    """Move recent sums into the totals, and keep the rounding error.

    A single float32 sum would stop growing after 2^24 steps.
    """
    sums, recent = parts
    total = sums + recent
    return total, recent - (total - sums)
