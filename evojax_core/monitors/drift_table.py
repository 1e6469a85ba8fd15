"""Measured drift on the host, and the running times that the drift theorems predict from it."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evojax_core.core import checks

_THEOREMS = ("additive", "additive_lower", "multiplicative", "variable")


@dataclasses.dataclass(frozen=True)
class DriftTable:
    """`count`, `mean` and `stderr` have one entry per level, after any sweep axes.

    A level that was never visited has count 0 and NaN for the others. A standard error needs
    two visits.

    Attributes:
        levels: The lower end of each level.
        outside: The number of steps from a potential that no level covers.
        arrived: Whether some step reached 0.
        exact: Whether every level stands for one whole value of the potential.
        highest_rise: The highest potential that a step away from 0 ended at.
    """

    levels: NDArray[Any]
    count: NDArray[np.int64]
    mean: NDArray[np.float64]
    stderr: NDArray[np.float64]
    outside: NDArray[np.int64]
    arrived: NDArray[np.bool_]
    exact: NDArray[np.bool_]
    highest_rise: NDArray[Any]

    def bound(self, theorem: str, start: int) -> Any:
        """The bound on the expected generations from `start` to 0, if the drift D is as measured.

        This is an estimate, not a proof. The states s are the visited levels that a run from
        `start` can reach. The result is inf if the drift at one of them is not positive.

        Args:
            theorem: "additive" gives start / min D(s), and "additive_lower" the lower bound
                start / max D(s). "multiplicative" gives (1 + ln(start / min s)) / min(D(s) / s).
                "variable" gives the sum of (s_i - s_(i-1)) / h(s_i) up to `start`, where h is
                the largest non-decreasing function below D.
            start: A visited level above 0.

        Returns:
            A float, or an array over the points of a sweep.
        """
        if theorem not in _THEOREMS:
            raise ValueError(checks.complaint(self, "theorem", theorem, f"Pass one of {_THEOREMS}"))
        start = checks.as_count(self, "start", start, 1, len(self.levels) - 1)
        bounds = np.empty(self.count.shape[:-1])
        for index in np.ndindex(bounds.shape):
            states = self._states(index, start)
            bounds[index] = _predict(theorem, states, self.mean[index][states], start)
        return bounds if bounds.ndim else float(bounds)

    def _states(self, index: tuple[int, ...], start: int) -> NDArray[Any]:
        top = max(start, self.highest_rise[index])
        if not self.exact[index]:
            obstacle = "they need a whole-numbered potential and levels=<a number>"
        elif top >= len(self.levels):
            obstacle = f"the potential rose to {top:g}. Use more levels"
        elif not self.count[index][start]:
            obstacle = f"level {start} was never visited. Pass a `start` with a count"
        elif not self.arrived[index]:
            obstacle = "no run reached 0, so the last steps are unmeasured. Raise the budget"
        else:
            visited = (self.count[index] > 0) & (self.levels > 0)
            return np.flatnonzero(visited & (self.levels <= top))
        raise ValueError(f"DriftTable: the drift theorems cannot be applied: {obstacle}.")


def _predict(theorem: str, states: NDArray[Any], drift: NDArray[np.float64], start: int) -> Any:
    limit = drift.max() if theorem == "additive_lower" else drift.min()
    if limit <= 0:
        return np.inf
    if theorem == "multiplicative":
        return (1 + np.log(start / states[0])) / (drift / states).min()
    if theorem == "variable":
        floor = np.minimum.accumulate(drift[::-1])[::-1]
        return (np.diff(states, prepend=0) / floor)[states <= start].sum()
    return start / limit
