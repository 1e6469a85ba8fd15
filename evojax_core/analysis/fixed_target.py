"""How long runs take to reach a target. One other than the study's own needs `Improvements`."""

from typing import Any

import numpy as np

from evojax_core.analysis.intervals import Estimate, bootstrap, proportion, tail
from evojax_core.analysis.sample import Sample, as_vector, at_each_point
from evojax_core.running import censoring
from evojax_core.running.study_result import Study


def hitting_times(study: Study, target: float | None = None) -> tuple[Any, Any]:
    """`hitting_time` and `hit`, as the study would have them for `target`."""
    return at_each_point("hitting_times", study, lambda sample: sample.hitting(target))


def _weighted_hits(sample: Sample, target: Any) -> tuple[Any, Any, Any]:
    """The started runs' times, whether they are hits, and the share of all runs each stands for."""
    times, hit = (array[sample.started] for array in sample.hitting(target))
    return times, hit, censoring.weights(times, sample.cut[sample.started] & ~hit)


def success_rate(
    study: Study, target: float | None = None, *, confidence: float = 0.95
) -> Estimate:
    """The share of runs that reach the target, with its exact binomial interval."""
    beyond = tail("success_rate", confidence)

    def measure(sample: Sample) -> Estimate:
        _, hit, shares = _weighted_hits(sample, target)
        if not shares.any():
            return Estimate(np.nan, 0.0, 1.0)
        # Weighted runs are worth fewer plain ones, and any share left over may go either way.
        rate, known = min(shares[hit].sum(), 1.0), min(shares.sum(), 1.0)
        trials = known**2 / np.square(shares).sum()
        high = proportion(rate + 1 - known, trials, beyond).high
        return proportion(rate, trials, beyond)._replace(high=high)

    return at_each_point("success_rate", study, measure)


def ert(
    study: Study,
    target: float | None = None,
    *,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Estimate:
    """The expected running time, with a bootstrap interval.

    It is the evaluations of all runs, each counted up to its hit, divided by the number of hits:
    what it costs to restart until a run hits. It is infinite if none did.
    """

    def measure(sample: Sample) -> Estimate:
        runs = tuple(array[sample.started] for array in sample.hitting(target))
        if not sample.started.any():
            return Estimate(np.nan, np.nan, np.nan)
        options: Any = {"confidence": confidence, "resamples": resamples, "seed": seed}
        return bootstrap(runs, censoring.expected_running_time, **options)

    return at_each_point("ert", study, measure)


def ecdf(study: Study, budgets: Any, targets: Any = None) -> Any:
    """[*sweep, budgets]: the share of (run, target) pairs that are reached within each budget."""
    return at_each_point("ecdf", study, lambda sample: share_reached(sample, budgets, targets))


def steps_of(sample: Sample, targets: Any) -> tuple[Any, Any]:
    """The times at which the ECDF rises, in order, and its value from each on."""
    targets = [None] if targets is None else as_vector(sample.owner, "targets", targets)
    hits = [_weighted_hits(sample, target) for target in targets]
    times = np.concatenate([times[hit] for times, hit, _ in hits])
    rises = np.concatenate([shares[hit] for _, hit, shares in hits]) / len(targets)
    times, position = np.unique(times, return_inverse=True)
    return times, np.minimum(np.cumsum(np.bincount(position, rises, len(times))), 1.0)


def share_reached(sample: Sample, budgets: Any, targets: Any) -> Any:
    times, shares = steps_of(sample, targets)
    slots = np.searchsorted(times, as_vector(sample.owner, "budgets", budgets, 0), "right")
    shares = np.pad(shares, (1, 0))[slots].reshape(np.shape(budgets))
    return shares if sample.started.any() else shares + np.nan
