"""How running time grows with a swept size."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from evojax_core.analysis.intervals import tail
from evojax_core.analysis.sample import along, as_vector, label_text
from evojax_core.core import checks
from evojax_core.core.status import Status
from evojax_core.running.censoring import is_cut
from evojax_core.running.study_result import Study
from evojax_core.running.table import Table

LAWS: Mapping[str, Callable[[Any], Any]] = {
    "n": lambda n: n,
    "n ln n": lambda n: n * np.log(n),
    "n^2": lambda n: n**2,
    "n^2 ln n": lambda n: n**2 * np.log(n),
    "n^3": lambda n: n**3,
}


def fit_scaling(
    study: Study,
    name: str | None = None,
    *,
    laws: Mapping[str, Callable[[Any], Any]] = LAWS,
    times: Any = None,
    confidence: float = 0.95,
) -> Table:
    """Fit the expected running time as c n^a, and as c law(n) for each of `laws`.

    The fits are least squares on logarithms, weighted by each size's standard error. A fit over a
    few sizes does not prove an order of growth.

    Args:
        name: The swept size n; by default the last name. Each combination of the others gets its
            own rows.
        times: Any positive number for each run, to fit its mean instead of the running time.

    Returns:
        The power law, and then the laws from the best fit to the worst. "misfit" is chi-squared
        for each degree of freedom: near 1 if the law explains the data, and otherwise it widens
        the intervals. "p" is the chance of such a misfit if the law were exact.
    """
    checks.instance("fit_scaling", "study", study, Study, "a study with a sweep")
    checks.instance("fit_scaling", "laws", laws, Mapping, "a dict such as {'n^4': lambda n: n**4}")
    beyond = tail("fit_scaling", confidence)
    name, axis, values, labels = along("fit_scaling", study, name)
    sizes = as_vector("fit_scaling", name, values, np.finfo(float).tiny)
    if len(set(sizes)) < 3:
        raise ValueError(checks.complaint("fit_scaling", name, values, "Sweep three sizes or more"))

    rows = []
    arrays = (
        np.moveaxis(array, axis, -1).reshape(-1, len(sizes)) for array in _means(study, times)
    )
    for label, logs, errors, censored in zip(labels, *arrays, strict=True):
        if not (known := np.isfinite(logs + errors)).all():
            where = label_text(label | {name: values[np.argmin(known)]})
            raise ValueError(
                f"fit_scaling: there is no positive mean with a standard error at {where}. It "
                "takes a target, two runs and a hit; raise the budget, or leave that size out."
            )
        fits = {law: _fit(logs - _log_of(law, laws, sizes), errors, beyond) for law in laws}
        ranked = sorted(fits.items(), key=lambda item: item[1]["misfit"])
        for law, fit in [("n^a", _fit(logs, errors, beyond, np.log(sizes))), *ranked]:
            rows.append(label | {"law": law} | fit | {"censored runs": int(censored.sum())})
    return Table.of(rows)


def _means(study: Study, times: Any) -> tuple[Any, Any, Any]:
    """The logarithm of each point's mean, its standard error, and the number of censored runs."""
    started = study.status != Status.NOT_STARTED
    hit = study.hit if times is None else started
    censored = (
        started & ~study.hit if study.case.target is not None else is_cut(study.status) & started
    )
    if times is not None and np.shape(times) != started.shape:
        raise ValueError(f"fit_scaling: times has shape {np.shape(times)}, not {started.shape}.")
    times = np.where(started, study.hitting_time if times is None else times, 0).astype(float)
    runs, total = started.sum(-1), times.sum(-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = total / hit.sum(-1)
        # The delta method, for a ratio of two sums over the runs.
        spread = np.square(times - mean[..., None] * hit).sum(-1) * runs / (runs - 1)
        return np.log(mean), np.maximum(np.sqrt(spread) / total, 1e-12), censored.sum(-1)


def _log_of(law: str, laws: Mapping[str, Any], sizes: Any) -> Any:
    values = np.array([laws[law](size) for size in sizes], float)
    if not (np.isfinite(values) & (values > 0)).all():
        raise ValueError(
            f"fit_scaling: {law} is not positive at all of {sizes}. Pass other `laws`."
        )
    return np.log(values)


def _fit(logs: Any, errors: Any, beyond: float, *slopes: Any) -> dict[str, float]:
    from scipy.special import chdtrc, ndtri  # slow to import

    design = np.column_stack([np.ones(len(logs)), *slopes]) / errors[:, None]
    inverse, freedom = np.linalg.pinv(design), len(logs) - design.shape[1]
    best = inverse @ (logs / errors)
    chi_squared = float(np.square(design @ best - logs / errors).sum())
    reach = -ndtri(beyond) * np.sqrt(np.square(inverse).sum(1) * max(chi_squared / freedom, 1))
    ends = np.stack([best, best - reach, best + reach], 1)
    ends[0] = np.exp(ends[0])
    fit = {
        f"{name}{end}": value
        for name, row in zip("ca", ends.tolist(), strict=False)
        for end, value in zip(("", " low", " high"), row, strict=True)
    }
    return fit | {"misfit": chi_squared / freedom, "p": float(chdtrc(freedom, chi_squared))}
