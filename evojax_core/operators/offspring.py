"""Rules for the number of children, lambda. It starts at 1, and is in `state.offspring`."""

from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.struct import Struct, static


class OffspringControl(Struct):
    """A generation has ceil(lambda) children, which `ask` hands out `batch` at a time.

    Args:
        most: The largest lambda; by default n.
        batch: The rows of a batch. It changes the speed, but not the law of the search.
    """

    _: KW_ONLY
    most: float | None = None
    batch: int = static(default=4)

    def __post_init__(self) -> None:
        checks.number(self, "most", 1, 2**24, optional=True)
        checks.count(self, "batch")

    def limit(self, n: int) -> Array:
        return jnp.float32(n if self.most is None else self.most)

    def draw(self, key: Array, n: int, size: Array) -> Array:
        """lambda for a new generation."""
        return size

    def learn(self, n: int, size: Array, better: Array) -> Array:
        """lambda after a generation in which `better` children beat the parent."""
        return jnp.clip(self._adjusted(size, better), 1, self.limit(n))

    def _adjusted(self, size: Array, better: Array) -> Array:
        return size


class SuccessBasedOffspring(OffspringControl):
    """Double lambda unless a child is strictly better than the parent.

    Args:
        success: Otherwise "divide" it by the number of better children (Jansen, De Jong and
            Wegener 2005), "reset" it to 1, or "halve" it (Laessig and Sudholt 2011). It is
            rounded down.
    """

    success: str = static(default="divide")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice(self, "success", ("divide", "reset", "halve"))

    def _adjusted(self, size: Array, better: Array) -> Array:
        whole = size.astype(jnp.int32)
        divisor: Any = {"divide": better, "reset": whole, "halve": 2}[self.success]
        return jnp.where(better > 0, whole // jnp.maximum(divisor, 1), 2 * size)


class OneFifthOffspring(OffspringControl):
    """The one-fifth rule (Doerr and Doerr 2018).

    Args:
        factor: A strict improvement divides lambda by this.
        failures: How many generations without one multiply it by as much.
    """

    factor: float = 1.5
    failures: float = 4.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "factor", 1, exclusive=True)
        checks.positive(self, "failures")

    def _adjusted(self, size: Array, better: Array) -> Array:
        return jnp.where(better > 0, size / self.factor, size * self.factor ** (1 / self.failures))


class HeavyTailedOffspring(OffspringControl):
    """Each generation draws lambda in proportion to lambda^-beta (Antipov et al. 2020)."""

    beta: float = 2.5

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "beta", 1, exclusive=True)

    def draw(self, key: Array, n: int, size: Array) -> Array:
        return random.power_law(key, (), self.beta, jnp.floor(self.limit(n)))
