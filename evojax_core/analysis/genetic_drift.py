"""Tail bounds on genetic drift (Doerr and Zheng 2020), for `CompactGA`, `UMDA` and `PBIL`.

A neutral bit's frequency gets `radius` away from 1/2 within T generations with probability at most
2 exp(-radius^2 m / 2T), where m is k^2 for the cGA and mu / rho^2 for the others. The same holds
for a move towards the wrong value of a bit that has a preferred one.
"""

import math
from typing import Any

from evojax_core.algorithms.discrete.compact_ga import CompactGA
from evojax_core.algorithms.discrete.pbil import PBIL
from evojax_core.core import checks


def wander_probability(
    algorithm: CompactGA | PBIL, generations: int, *, radius: float = 0.25, bits: int = 1
) -> float:
    """The bound on the probability that any of so many neutral `bits` gets that far."""
    owner = "wander_probability"
    time = checks.as_count(owner, "generations", generations, 1, 2**53)
    exponent = _radius(owner, radius) ** 2 * _inertia(owner, algorithm) / (2 * time)
    return min(2 * checks.as_count(owner, "bits", bits) * math.exp(-exponent), 1.0)


def safe_generations(
    algorithm: CompactGA | PBIL, *, risk: float | None = None, radius: float = 0.25
) -> int:
    """The most generations for which that bound, over all n bits, is within `risk`, or 1/n."""
    owner = "safe_generations"
    return math.floor(_inertia(owner, algorithm) / _needed(owner, algorithm, risk, radius))


def safe_size(
    algorithm: CompactGA | PBIL,
    generations: int,
    *,
    risk: float | None = None,
    radius: float = 0.25,
) -> int:
    """The reverse: the least `k` of a cGA, or `parents` of the others, for so many generations."""
    time = checks.as_count("safe_size", "generations", generations, 1, 2**53)
    _inertia("safe_size", algorithm)
    inertia = time * _needed("safe_size", algorithm, risk, radius)
    is_compact = isinstance(algorithm, CompactGA)
    return math.ceil(math.sqrt(inertia) if is_compact else inertia * algorithm.learning_rate**2)  # type: ignore[union-attr]


def _inertia(owner: str, algorithm: Any) -> float:
    checks.instance(owner, "algorithm", algorithm, CompactGA | PBIL, "a CompactGA, UMDA or PBIL")
    if isinstance(algorithm, CompactGA):
        return float(algorithm.steps) ** 2
    return algorithm.mu / algorithm.learning_rate**2


def _needed(owner: str, algorithm: Any, risk: float | None, radius: float) -> float:
    """The inertia for each generation."""
    n = algorithm.space.n
    risk = 1 / n if risk is None else checks.as_number(owner, "risk", risk, 0, 1, exclusive=True)
    return 2 * math.log(2 * n / risk) / _radius(owner, radius) ** 2


def _radius(owner: str, radius: float) -> float:
    return checks.as_number(owner, "radius", radius, 0, 0.5, exclusive=True)
