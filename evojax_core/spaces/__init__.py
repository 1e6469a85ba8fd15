"""Search spaces."""

from evojax_core.spaces.bits import Bits
from evojax_core.spaces.box import Box
from evojax_core.spaces.integers import Integers
from evojax_core.spaces.real import Continuous, Real

__all__ = ["Bits", "Box", "Continuous", "Integers", "Real"]
