"""The parts that algorithms are assembled from."""

from evojax_core.operators.adaptive import AdaptiveMutation
from evojax_core.operators.bit_mutation import (
    BitFlip,
    BitMutation,
    HeavyTailed,
    KBit,
    OneBit,
    Resampling,
    Shift,
)
from evojax_core.operators.clipup import clipup
from evojax_core.operators.crossover import SBX, Crossover, NoCrossover, OnePoint, Uniform
from evojax_core.operators.integer_mutation import UniformStep, UnitStep
from evojax_core.operators.learned_strength import LearnedStrength
from evojax_core.operators.mutation import Gaussian, Mutation, Polynomial
from evojax_core.operators.offspring import (
    HeavyTailedOffspring,
    OffspringControl,
    OneFifthOffspring,
    SuccessBasedOffspring,
)
from evojax_core.operators.rate_control import (
    FitnessDependentRate,
    SelfAdaptiveRate,
    StagnationDetection,
    SuccessBasedRate,
    TimeDependentRate,
    TwoRate,
)
from evojax_core.operators.replacement import Comma, Generational, Plus, Replacement, RoundRobin
from evojax_core.operators.selection import Roulette, Selection, Tournament, Truncation

__all__ = [
    "SBX",
    "AdaptiveMutation",
    "BitFlip",
    "BitMutation",
    "Comma",
    "Crossover",
    "FitnessDependentRate",
    "Gaussian",
    "Generational",
    "HeavyTailed",
    "HeavyTailedOffspring",
    "KBit",
    "LearnedStrength",
    "Mutation",
    "NoCrossover",
    "OffspringControl",
    "OneBit",
    "OneFifthOffspring",
    "OnePoint",
    "Plus",
    "Polynomial",
    "Replacement",
    "Resampling",
    "Roulette",
    "RoundRobin",
    "Selection",
    "SelfAdaptiveRate",
    "Shift",
    "StagnationDetection",
    "SuccessBasedOffspring",
    "SuccessBasedRate",
    "TimeDependentRate",
    "Tournament",
    "Truncation",
    "TwoRate",
    "Uniform",
    "UniformStep",
    "UnitStep",
    "clipup",
]
