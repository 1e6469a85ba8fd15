"""Benchmark problems. Each knows its `space`, direction and `optimum`, and can be called on `x`."""

from evojax_core.problems.bit_strings import Jump, LeadingOnes, OneMax
from evojax_core.problems.continuous import Ellipsoid, Rastrigin, Rosenbrock, Schaffer, Sphere

__all__ = [
    "Ellipsoid",
    "Jump",
    "LeadingOnes",
    "OneMax",
    "Rastrigin",
    "Rosenbrock",
    "Schaffer",
    "Sphere",
]
