"""The parts that `GA`, `ES` and `OnePlusOne` are assembled from."""

from evojax_core.operators.bit_mutation import BitFlip, OneBit
from evojax_core.operators.crossover import SBX, Crossover, OnePoint, Uniform
from evojax_core.operators.mutation import Gaussian, Mutation, Polynomial
from evojax_core.operators.replacement import Comma, Generational, Plus, Replacement
from evojax_core.operators.selection import Roulette, Selection, Tournament, Truncation

__all__ = [
    "SBX",
    "BitFlip",
    "Comma",
    "Crossover",
    "Gaussian",
    "Generational",
    "Mutation",
    "OneBit",
    "OnePoint",
    "Plus",
    "Polynomial",
    "Replacement",
    "Roulette",
    "Selection",
    "Tournament",
    "Truncation",
    "Uniform",
]
