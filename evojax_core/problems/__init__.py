"""Benchmark problems. Each knows its `space`, direction and `optimum`, and can be called on `x`."""

from evojax_core.problems.bbob.problem import BBOB
from evojax_core.problems.bit_strings import (
    DLB,
    ConcatenatedTrap,
    Hurdle,
    Jump,
    LeadingOnes,
    OneMax,
    Trap,
)
from evojax_core.problems.continuous import Ellipsoid, Rastrigin, Rosenbrock, Schaffer, Sphere
from evojax_core.problems.instances import Instance, Neutral
from evojax_core.problems.linear import BinVal, IntegerOneMax, Linear
from evojax_core.problems.uncertainty import MovingOptimum, PosteriorNoise, PriorNoise

__all__ = [
    "BBOB",
    "DLB",
    "BinVal",
    "ConcatenatedTrap",
    "Ellipsoid",
    "Hurdle",
    "Instance",
    "IntegerOneMax",
    "Jump",
    "LeadingOnes",
    "Linear",
    "MovingOptimum",
    "Neutral",
    "OneMax",
    "PosteriorNoise",
    "PriorNoise",
    "Rastrigin",
    "Rosenbrock",
    "Schaffer",
    "Sphere",
    "Trap",
]
