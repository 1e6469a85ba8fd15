"""Confidence intervals."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evojax_core.core import checks

_VALUES_AT_ONCE = 2**22


class Estimate(NamedTuple):
    """A statistic and the ends of its confidence interval."""

    value: Any
    low: Any
    high: Any


def tail(owner: str, confidence: float) -> float:
    """The probability beyond each end."""
    return (1 - checks.as_number(owner, "confidence", confidence, 0, 1, exclusive=True)) / 2


def bootstrap(
    values: Any,
    statistic: Callable[..., Any] = np.mean,
    *,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Estimate:
    """The percentile interval of a statistic over the last axis, which holds the runs.

    Args:
        values: An array such as `study.best_fitness`, or a tuple of arrays to resample together.
        statistic: Takes those arrays and `axis`, as `np.mean` and `np.median` do.
    """
    arrays = np.broadcast_arrays(*values) if isinstance(values, tuple) else [np.asarray(values)]
    if arrays[0].ndim == 0 or arrays[0].size == 0:
        raise ValueError(checks.complaint("bootstrap", "values", values, "Pass at least one run"))
    resamples, beyond = (
        checks.as_count("bootstrap", "resamples", resamples),
        tail("bootstrap", confidence),
    )
    generator, runs = np.random.default_rng(seed), arrays[0].shape[-1]
    at_once, draws = max(_VALUES_AT_ONCE // arrays[0].size, 1), []
    for done in range(0, resamples, at_once):
        chosen = generator.integers(runs, size=(min(at_once, resamples - done), runs))
        draws.append(statistic(*(array[..., chosen] for array in arrays), axis=-1))
    # No interpolation, which would turn an infinite draw into NaN.
    ends = np.quantile(np.concatenate(draws, -1), [beyond, 1 - beyond], -1, method="inverted_cdf")
    return Estimate(statistic(*arrays, axis=-1), *ends)


def proportion(rate: float, trials: float, beyond: float) -> Estimate:
    """Clopper and Pearson's interval, which stays wide at rates of 0 and 1."""
    from scipy.special import betaincinv  # slow to import

    successes, failures = rate * trials, (1 - rate) * trials
    low = betaincinv(successes, failures + 1, beyond) if successes > 1e-9 else 0.0
    high = betaincinv(successes + 1, failures, 1 - beyond) if failures > 1e-9 else 1.0
    return Estimate(rate, low, high)
