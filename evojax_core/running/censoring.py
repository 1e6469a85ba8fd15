"""Estimates from runs that ended before reaching a target.

A *miss* ended by its budget or a stopping rule, and counts as never reaching the target. A *cut*
run was stopped by the clock or by Ctrl-C, so its outcome is unknown.
"""

from typing import Any

import numpy as np

from evojax_core.core.status import Status
from evojax_core.running.result import Result


def is_cut(status: Any) -> Any:
    return np.isin(status, [Status.WALL_TIME, Status.INTERRUPTED, Status.NOT_STARTED])


def expected_running_time(times: Any, hit: Any, axis: int = -1) -> Any:
    """All runs' evaluations, each up to its hit, for each hit: the cost of restarting until one."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return times.sum(axis, dtype=float) / hit.sum(axis)


def weights(times: Any, cut: Any) -> Any:
    """Each run's share, once every cut run has passed its own on to the runs that lasted longer.

    These are the Kaplan-Meier weights. They sum to less than 1 if the longest run was cut.
    """
    order = np.lexsort((cut, times))
    later = np.arange(len(times))[::-1]
    growth = np.where(cut[order], (later + 1) / np.maximum(later, 1), 1.0)
    shares = np.empty(len(times))
    shares[order] = np.cumprod(growth) / len(times)
    return np.where(cut, 0.0, shares)


def quantiles_at(budget: float, values: Any, levels: Any, lengths: Any, status: Any) -> Any:
    """Of each run's value at `budget`; NaN if cut runs leave them unknown."""
    started = status != Status.NOT_STARTED
    values, lengths = values[started], lengths[started]
    unknown = is_cut(status[started]) & (lengths < budget)
    if not unknown.any():
        return _quantiles(values, levels)
    shares = weights(np.minimum(lengths, budget), unknown)  # a run that has ended stays known
    return _quantiles(values if shares.sum() > 1 - 1e-9 else values[:0], levels, shares)


def final_quartiles(runs: Result, maximize: bool) -> Any:
    """Of the best fitness, lowest first. If every run was cut, as they stood then."""
    sign, lengths, cut = -1 if maximize else 1, runs.evaluations, is_cut(runs.status)
    costs, levels = sign * runs.best_fitness.astype(float), [0.25, 0.5, 0.75][::sign]
    return sign * quantiles_at(lengths[~cut].max(initial=0), costs, levels, lengths, runs.status)


def _quantiles(values: Any, levels: Any, shares: Any = None) -> Any:
    """The least value that the given share of the runs do not exceed. NaN sorts last."""
    if not len(values):
        return np.full(np.shape(levels), np.nan)
    order = np.argsort(values)
    reached = np.cumsum(np.ones(len(values)) if shares is None else shares[order])
    # The slack keeps rounding from skipping the run at which a level is met exactly.
    wanted = np.maximum(np.asarray(levels) * (1 - 1e-12), 1e-300) * reached[-1]
    return values[order][np.searchsorted(reached, wanted)]
