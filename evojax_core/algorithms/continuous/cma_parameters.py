"""The default strategy parameters of CMA-ES: table 1 of Hansen's tutorial (arXiv 1604.00772)."""

import dataclasses
import math
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True)
class CMAParameters:
    """Named as in the tutorial. `weights` go from the best rank to the worst."""

    weights: np.ndarray[Any, Any]
    c_sigma: float
    d_sigma: float
    c_c: float
    c_1: float
    c_mu: float
    expected_norm: float
    refresh_gap: int


def default_population(n: int) -> int:
    return 4 + int(3 * math.log(n))


def cma_parameters(n: int, population: int, active: bool, diagonal: bool = False) -> CMAParameters:
    """A `diagonal` has n entries to learn, so its rates are larger. They are those of pycma."""
    raw = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
    good, bad = raw[: population // 2], np.minimum(raw[population // 2 :], 0)
    mu_eff, mu_eff_bad = (float(part.sum() ** 2 / np.square(part).sum()) for part in (good, bad))

    c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
    information = 0.25 + mu_eff + 1 / mu_eff - 2
    if diagonal:
        c_c = (1 + (1 + mu_eff) / n) / (math.sqrt(n) + (1 + 2 * mu_eff) / n)
        c_1 = 1 / (n + 2 * math.sqrt(n) + mu_eff / n)
        c_mu = min(1 - c_1, information / (n + 4 * math.sqrt(n) + mu_eff / 2))
    else:
        c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
        c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
        c_mu = min(1 - c_1, 2 * information / ((n + 2) ** 2 + mu_eff))
    bad_total = min(
        1 + c_1 / c_mu,  # C does not decay
        1 + 2 * mu_eff_bad / (mu_eff + 2),
        math.inf if diagonal else (1 - c_1 - c_mu) / (n * c_mu),  # C stays positive definite
    )
    return CMAParameters(
        weights=np.concatenate([good / good.sum(), active * bad_total * bad / -bad.sum()]),
        c_sigma=c_sigma,
        d_sigma=1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma,
        c_c=c_c,
        c_1=c_1,
        c_mu=c_mu,
        expected_norm=math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n**2)),
        # A generation takes at most n (c_1 + c_mu) of the variance from any direction, so this
        # many of them cannot make C indefinite.
        refresh_gap=max(1, int(1 / (n * (c_1 + c_mu)))),
    )
