"""Stretches of levels that push a run away from its goal."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from evojax_core.monitors.drift_theorems import mean_reach, unseen


class NegativeInterval(NamedTuple):
    """Levels with a drift that is negative beyond doubt.

    If steps also have exponential tails, crossing them takes time exponential in their length
    (Oliveto and Witt 2011). The theorem has no explicit constants, so no time is predicted.

    Attributes:
        first: The lowest potential.
        last: The highest.
        drift: The mean of the level that pushes least.
        high: The drift is below this at all of the levels.
        longest_step: A limit on the steps seen there: inf if they went beyond `Drift(steps=...)`,
            and NaN without it.
        notes: What speaks against the theorem's conditions.
    """

    first: float
    last: float
    drift: float
    high: float
    longest_step: float
    notes: tuple[str, ...]


def intervals(table: Any, confidence: float) -> list[NegativeInterval]:
    states = np.flatnonzero((table.count > 0) & (table.ends > 0))
    high = table.mean[states] + mean_reach(table, states, confidence)
    stretches = itertools.groupby(range(len(states)), lambda place: high[place] < 0)
    places = [list(group) for is_negative, group in stretches if is_negative]
    return [_interval(table, states[own], high[own].max()) for own in places]


def _interval(table: Any, states: Any, high: float) -> NegativeInterval:
    first, last = table.levels[states[0]].item(), table.ends[states[-1]].item()
    notes = unseen(table, (table.count == 0) & (first < table.levels) & (table.levels < last))
    longest = np.nan
    if table.step_counts is None:
        notes.append("The sizes of steps were not recorded; pass `steps` to Drift")
    else:
        edges = np.abs([np.inf, *table.step_edges, np.inf])
        sizes = np.maximum(edges[:-1], edges[1:])
        longest = sizes[table.step_counts[states].any(0)].max()
        if longest == np.inf:
            notes.append("Some steps were beyond the recorded sizes; raise `steps` in Drift")
        elif 2 * longest > last - first:
            notes.append("One step can cross half of the interval, so it may be no real obstacle")
    drift = float(table.mean[states].max())
    return NegativeInterval(first, last, drift, float(high), float(longest), tuple(notes))
