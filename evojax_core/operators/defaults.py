"""The operators that an algorithm takes for a space, unless it is given others."""

from evojax_core.core.space import Space
from evojax_core.operators.bit_mutation import BitFlip
from evojax_core.operators.crossover import SBX, Crossover, Uniform
from evojax_core.operators.integer_mutation import UniformStep
from evojax_core.operators.mutation import Gaussian, Mutation, Polynomial
from evojax_core.spaces import Bits, Box, Continuous, Integers


def default_mutation(space: Space) -> Mutation:
    if isinstance(space, Bits):
        return BitFlip()
    if isinstance(space, Integers):
        return UniformStep()
    if isinstance(space, Box) and space.bounded:
        return Polynomial()
    return Gaussian(rate=1 / space.size)


def default_crossover(space: Space) -> Crossover:
    return SBX() if isinstance(space, Continuous) else Uniform()
