"""What crossover and mutation operators share."""

import abc
from typing import ClassVar

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks
from evojax_core.core.control import materialize
from evojax_core.core.space import Space
from evojax_core.core.struct import Struct


class Variation(Struct, abc.ABC):
    works_on: ClassVar[type] = Space

    def check(self, owner: object, name: str, space: Space) -> None:
        """Refuse a space that this operator cannot work on."""
        if not isinstance(space, self.works_on):
            fix = f"It does not work on {type(space).__name__}; pass another, or leave `{name}` out"
            raise TypeError(checks.complaint(owner, name, self, fix))


def power_of(base: Array, exponent: Array) -> Array:
    """`base ** exponent` for a positive exponent. XLA vectorises this form on CPU, but not `**`."""
    return materialize(jnp.exp(exponent * jnp.log(base)))
