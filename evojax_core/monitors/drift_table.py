"""Measured drift on the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evojax_core.core import checks
from evojax_core.core.struct import Struct
from evojax_core.monitors import drift_theorems, negative_drift

_SHARED = ("levels", "ends", "step_edges")


class DriftTable(Struct):
    """`count`, `mean` and `stderr` have one entry per level, after any sweep axes.

    A level that was never visited has count 0 and NaN for the others. A standard error needs
    two visits. Index the table to get one point of a sweep.

    Attributes:
        levels: The lower end of each level.
        ends: The upper end of each bin; the same as `levels` for a whole-numbered potential.
        potential: The mean potential within each level.
        improvement: The share of steps that ended in a lower level.
        step_counts: [levels, sizes]: how many steps had each size, with `Drift(steps=...)`.
        step_edges: What separates those sizes.
        outside: The number of steps from a potential that no level covers.
        unfinished: The number of runs that ended before the goal.
        start: The mean potential at which runs began.
        lowest: The lowest potential that a step reached.
        highest_rise: The highest potential that a step away from 0 ended at.
        fits: False if the levels are whole numbers and the potential is not.
    """

    levels: NDArray[Any]
    ends: NDArray[Any]
    potential: NDArray[np.float64]
    count: NDArray[np.int64]
    mean: NDArray[np.float64]
    stderr: NDArray[np.float64]
    improvement: NDArray[np.float64]
    step_counts: NDArray[np.int64] | None
    step_edges: NDArray[np.float64] | None
    outside: Any
    unfinished: Any
    start: Any
    lowest: Any
    highest_rise: Any
    fits: Any

    def __getitem__(self, point: Any) -> "DriftTable":
        if self.count.ndim == 1:
            raise IndexError("DriftTable: it has no sweep axes. For a level, index `mean`.")
        own = {name: value for name, value in vars(self).items() if name not in _SHARED}
        return self.replace(**{k: v[point] for k, v in own.items() if v is not None})

    def bound(
        self,
        theorem: str,
        start: float | None = None,
        *,
        confidence: float = 0.95,
        risk: float = 0.05,
    ) -> Any:
        """A theorem's bound on the generations from `start` to 0, if the drift D is as measured.

        This is an estimate, not a proof. The states s are the visited levels that a run from
        `start` can reach.

        Args:
            theorem: "additive" gives start / min D(s), and "additive_lower" the lower bound
                start / max D(s). With d = min D(s) / s, "multiplicative" gives
                (1 + ln(start / min s)) / d, and "multiplicative_tail" the time that a run exceeds
                with probability at most `risk`. "variable" gives the sum of (s_i - s_(i-1)) /
                h(s_i), where h is the largest non-decreasing function below D. "fitness_levels"
                gives the sum of 1 / `improvement`.
            start: A potential in a visited level. By default the bound is for the runs' own starts.

        Returns:
            A `Prediction`, which is a float, or an array of them over the points of a sweep.
        """
        if theorem not in drift_theorems.THEOREMS:
            fix = f"Pass one of {drift_theorems.THEOREMS}"
            raise ValueError(checks.complaint(self, "theorem", theorem, fix))
        if start is not None:
            start = checks.as_number(self, "start", start, 0, self.ends[-1], exclusive=True)
        risk = checks.as_number(self, "risk", risk, 0, 1, exclusive=True)
        confidence = checks.as_number(self, "confidence", confidence, 0, 1, exclusive=True)
        return self._at_each_point(drift_theorems.predict, theorem, start, confidence, risk)

    def negative_intervals(self, *, confidence: float = 0.95) -> Any:
        """A list of the stretches of levels whose drift leads away from 0, beyond doubt.

        For a sweep, an array of such lists.
        """
        confidence = checks.as_number(self, "confidence", confidence, 0, 1, exclusive=True)
        return self._at_each_point(negative_drift.intervals, confidence)

    def _at_each_point(self, function: Any, *arguments: Any) -> Any:
        results = np.empty(self.count.shape[:-1], object)
        for point in np.ndindex(results.shape):
            results[point] = function(self[point] if point else self, *arguments)
        return results[()]
