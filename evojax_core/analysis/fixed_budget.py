"""How good runs are after a number of evaluations."""

from typing import Any

import numpy as np

from evojax_core.analysis.sample import Sample, as_vector, at_each_point
from evojax_core.running.study_result import Study


def fitness_at(study: Study, budgets: Any) -> Any:
    """[*sweep, runs, budgets]: the best fitness so far; NaN for a run that was cut before.

    A run that has ended keeps its last value. `Improvements` gives this to the evaluation, and
    `Trace` to the batch.
    """
    limits = as_vector("fitness_at", "budgets", budgets, 1)

    def measure(sample: Sample) -> Any:
        unknown = sample.cut[:, None] & (sample.lengths[:, None] < limits)
        fitness = np.where(unknown, np.nan, sample.sign * sample.best_by(limits))
        return fitness.reshape(len(fitness), *np.shape(budgets))

    return at_each_point("fitness_at", study, measure)


def quantiles(study: Study, budgets: Any, levels: Any = (0.25, 0.5, 0.75)) -> Any:
    """[*sweep, levels, budgets]: quantiles of `fitness_at` over the runs.

    Each is the value of one run, the better one where two are equally near.
    """
    limits = as_vector("quantiles", "budgets", budgets, 1)
    shares = as_vector("quantiles", "levels", levels, 0, 1)
    shape = np.shape(levels) + np.shape(budgets)
    return at_each_point("quantiles", study, lambda s: bands(s, limits, shares).reshape(shape))


def bands(sample: Sample, budgets: Any, levels: Any) -> Any:
    levels = 1 - np.asarray(levels) if sample.case.maximize else levels
    return sample.sign * sample.quantiles(sample.best_by(budgets), budgets, levels)
