"""Estimates from runs that ended before reaching a target.

A *miss* ended by its budget or a stopping rule, and counts as never reaching the target. A *cut*
run was stopped by the clock or by Ctrl-C, so its outcome is unknown.
"""

from typing import Any

import numpy as np

from evojax_core.core.status import Status


def is_cut(status: Any) -> Any:
    return status >= Status.WALL_TIME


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


def quantiles(values: Any, levels: Any, shares: Any = None) -> Any:
    """The least value that the given share of the runs do not exceed. NaN sorts last."""
    if not len(values):
        return np.full(np.shape(levels), np.nan)
    order = np.argsort(values)
    reached = np.cumsum(np.ones(len(values)) if shares is None else shares[order])
    # The slack keeps rounding from skipping the run at which a level is met exactly.
    wanted = np.maximum(np.asarray(levels) * (1 - 1e-12), 1e-300) * reached[-1]
    return values[order][np.searchsorted(reached, wanted)]
