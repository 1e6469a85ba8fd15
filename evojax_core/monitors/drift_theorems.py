"""The running times that the drift theorems predict from one table of measured drift."""

from functools import partial
from typing import Any

import numpy as np

THEOREMS = (
    "additive",
    "additive_lower",
    "multiplicative",
    "multiplicative_tail",
    "variable",
    "fitness_levels",
)
_RESAMPLES = 200
_NEGLIGIBLE = 1e-3
HOW_TO_ARRIVE = (
    "Raise the budget, drop a target that ends runs first, or make the first edge of `levels` a "
    "potential that they get below"
)
NOT_WHOLE = "The potential is not a whole number. Pass the edges of bins as `levels`"


class Prediction(float):
    """A theorem's bound as estimated from measurements, in generations.

    It is NaN if the measurements cannot decide, and inf if they show that a condition fails.

    Attributes:
        low: With `high`, what the theorem gives when every level is at one end of an interval
            that holds for all levels at once. That is cautious.
        stderr: How much the estimate varies when each level varies by its standard error.
        notes: Which conditions fail, and which levels were never seen.
    """

    theorem: str
    low: float
    high: float
    stderr: float
    confidence: float
    notes: tuple[str, ...]

    @property
    def applies(self) -> bool:
        return bool(np.isfinite(self))

    def __repr__(self) -> str:
        verdict = "no estimate"
        if np.isnan(self) and self.low > 0:
            verdict += f", but the bound would be at least {self.low:.5g} generations"
        if self.applies:
            side = "at least" if self.theorem == "additive_lower" else "at most"
            verdict = (
                f"{side} {self:.5g} generations ({100 * self.confidence:g}%: {self.low:.5g} to "
                f"{self.high:.5g}). This is an estimate from measurements, not a proof"
            )
        return ". ".join([f"{self.theorem}: {verdict}", *self.notes]) + "."


def predict(
    table: Any, theorem: str, start: float | None, confidence: float, risk: float
) -> Prediction:
    def prediction(value: Any, notes: list[str], *spread: Any) -> Prediction:
        result = Prediction(value)
        result.low, result.high, result.stderr = map(float, spread or (np.nan,) * 3)
        result.theorem, result.confidence, result.notes = theorem, confidence, tuple(notes)
        return result

    is_given, start = start is not None, float(table.start if start is None else start)
    visited, first = (table.count > 0) & (table.ends > 0), _level_of(table, start)
    if not is_given:  # the mean of the runs' starts may lie in a gap between visited levels
        first += [*visited[first:], True].index(True)
    if obstacle := _obstacle(table, start, first):
        return prediction(np.nan, [obstacle])

    top = max(first, _level_of(table, table.highest_rise) if is_given else _bulk_end(table))
    reachable = (np.arange(len(visited)) <= top) & (table.ends > 0)
    states, notes = np.flatnonzero(reachable & visited), unseen(table, reachable & ~visited)
    if table.unfinished:
        notes.append(
            f"{table.unfinished} runs ended before 0. If some were stuck, a level's mean hides "
            "states without drift, and no upper bound holds"
        )
    count, values, errors = table.count[states], table.mean[states], table.stderr[states]
    reach = mean_reach(table, states, confidence)
    if theorem == "fitness_levels":
        values = table.improvement[states]
        errors = np.sqrt(values * (1 - values) / np.maximum(count - 1, 1))
        reach = _half_widths(count, values, errors, 1, confidence)
    if failure := _failure(table, theorem, states, values + reach):
        return prediction(np.inf, [failure, *notes])

    formula = partial(_formula, theorem, table, states, start, risk)
    noise = np.random.default_rng(0).normal(size=(_RESAMPLES, len(states))) * errors
    with np.errstate(divide="ignore", invalid="ignore"):
        value, low, high, draws = (
            formula(np.maximum(values + shift, 0)) for shift in (0, reach, -reach, noise)
        )
        stderr = np.nan_to_num(np.std(draws), nan=np.inf, posinf=np.inf)
    if np.isinf(high):
        vague = listed(table.levels[states[values <= reach]])
        notes.append(f"The data do not rule out no progress at {vague}; `probe` with more samples")
    return prediction(value if np.isfinite(value) else np.nan, notes, low, high, stderr)


def _bulk_end(table: Any) -> int:
    """The highest level, but for those at which runs spent a negligible share of their time."""
    return int(np.searchsorted(np.cumsum(table.count), (1 - _NEGLIGIBLE) * table.count.sum()))


def mean_reach(table: Any, states: Any, confidence: float) -> Any:
    """`_half_widths` of the mean drift."""
    widths = np.where(table.ends > table.levels, table.ends - table.levels, 1)[states]
    count, means, errors = table.count[states], table.mean[states], table.stderr[states]
    return _half_widths(count, means, errors, widths, confidence)


def _half_widths(count: Any, means: Any, errors: Any, widths: Any, confidence: float) -> Any:
    """Of intervals around the levels' means that all hold together (Bonferroni).

    The standard error cannot show rare steps that were missed, so a few more are allowed for. They
    are as long as those that made the progress, or else as the level is wide.
    """
    from scipy.special import stdtrit  # slow to import

    doubt = (1 - confidence) / (2 * max(np.shape(count)[-1], 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        length = np.fmin(count * errors**2 / np.abs(means) + np.abs(means), widths)
        reach = -stdtrit(count - 1, doubt) * errors - length * np.log(doubt) / count
    return np.where(count < 2, np.inf, reach)


def unseen(table: Any, missing: Any) -> list[str]:
    if not missing.any():
        return []
    return [
        f"No step began at {listed(table.levels[missing])}, so runs are taken never to be there"
    ]


def listed(levels: Any) -> str:
    names = ", ".join(f"{level:g}" for level in levels[:5])
    more = f" and {len(levels) - 5} more" if len(levels) > 5 else ""
    return f"level{'s' * (len(levels) > 1)} {names}{more}"


def _level_of(table: Any, potential: float) -> int:
    """Past the last level if it is beyond them. A fraction between whole levels rounds up."""
    is_binned = table.ends[0] > table.levels[0]
    return int(np.searchsorted(table.ends, potential, "right" if is_binned else "left"))


def _obstacle(table: Any, start: float, first: int) -> str | None:
    """Why the table cannot decide."""
    top = max(start, table.highest_rise)
    if not table.fits:
        return NOT_WHOLE
    if np.isnan(start):
        return "No run made a step from a start of its own. Pass `start`"
    if _level_of(table, top) >= len(table.levels):
        return f"The potential rose to {top:g}. Use more levels"
    if first >= len(table.levels) or not table.count[first] or start < table.levels[0]:
        return f"The level of {start:g} was never visited. Pass another `start`, or `probe` it"
    if table.lowest > 0 and table.lowest >= table.levels[0]:
        return f"No run reached 0, so the last steps are unmeasured. {HOW_TO_ARRIVE}"
    return None


def _failure(table: Any, theorem: str, states: Any, most: Any) -> str | None:
    """A condition that the measurements contradict. The drift at `states` is at `most` this."""
    stalled = table.levels[states[most <= 0]]
    if theorem == "fitness_levels":
        has_risen = table.highest_rise > 0
        return "The potential rose, but fitness levels must never be lost" if has_risen else None
    if theorem == "additive_lower":
        return "The drift is positive nowhere" if len(stalled) == len(states) else None
    if table.lowest < 0:
        return f"The potential fell to {table.lowest:g}. Cut it off at 0, or its drift is too large"
    if theorem.startswith("multiplicative") and table.levels[states[0]] <= 0:
        return "The potential has no least positive value. Make the first edge of `levels` positive"
    return f"The drift is not positive at {listed(stalled)}" if len(stalled) else None


def _formula(theorem: str, table: Any, states: Any, start: float, risk: float, drift: Any) -> Any:
    """The bound, from the drift at `states` along the last axis. It falls as any of them rises."""
    if theorem == "additive":
        return start / drift.min(-1)
    if theorem == "additive_lower":
        return (start - max(table.levels[0], 0)) / drift.max(-1)
    if theorem == "variable":
        floor = np.minimum.accumulate(drift[..., ::-1], -1)[..., ::-1]
        lengths = np.diff(np.minimum(table.ends[states], start), prepend=0)
        return (lengths / floor).sum(-1, where=lengths > 0)
    if theorem == "fitness_levels":
        return (1 / np.minimum(drift, 1)).sum(-1)
    rate = (drift / table.potential[states]).min(-1)
    distance = np.log(max(start / table.levels[states[0]], 1))
    if theorem == "multiplicative":
        return (1 + distance) / rate
    return np.ceil((distance - np.log(risk)) / rate)
