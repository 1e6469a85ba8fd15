"""A BBOB function as a problem."""

from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks
from evojax_core.core.space import Space
from evojax_core.core.struct import internal, static
from evojax_core.problems.bbob.functions import FUNCTIONS
from evojax_core.problems.bbob.instances import InstanceData, instance_data
from evojax_core.problems.continuous import RealProblem

_MOST_DIMENSIONS = 1000
_LAST_INSTANCE = 200_000  # seeds stay below 2^31


class BBOB(RealProblem):
    """One of the 24 noiseless BBOB functions, in COCO's own instances. Its `space` is [-5, 5]^n.

    Instances of one function and dimension are pytrees of one form. A sweep over them compiles
    once, and stacked ones can be vmapped.

    Args:
        n: The dimension, from 2 to 1000.
        function: Its number, from 1 to 24.
        instance: COCO's number, from 1.
        offset: Whether to add the instance's optimal value, as COCO does. Without it the optimum
            is 0, and a value is the gap that targets refer to. With it, float32 could not tell a
            gap of 1e-5 from none, so it needs x64.
    """

    least_dimension = 2

    _: KW_ONLY
    function: int = static()
    instance: int = 1
    offset: bool = static(default=False)
    data: InstanceData = internal()

    def __post_init__(self) -> None:
        checks.count(self, "n", self.least_dimension, _MOST_DIMENSIONS)
        checks.count(self, "function", 1, len(FUNCTIONS))
        checks.count(self, "instance", 1, _LAST_INSTANCE)
        checks.choice(self, "offset", (False, True))
        self._set(data=instance_data(self.function, self.n, self.instance))

    @property
    def name(self) -> str:
        return list(FUNCTIONS)[self.function - 1]

    @property
    def optimum(self) -> Any:
        return self.data.offset if self.offset else 0.0

    def optimal(self, space: Space) -> tuple[Array, None]:
        return jnp.asarray(self.data.best), None

    def _cost(self, x: Array) -> Array:
        if self.offset and x.dtype != jnp.float64:
            raise ValueError(
                f"BBOB: offset=True needs float64, not {x.dtype}. Call "
                "jax.config.update('jax_enable_x64', True) first, or leave `offset` out."
            )
        return _value(self, x.astype(jnp.promote_types(x.dtype, jnp.float32)))


@jax.jit
def _value(problem: BBOB, x: Array) -> Array:
    data = jax.tree.map(lambda leaf: leaf.astype(x.dtype), problem.data)

    def gap(x: Array) -> Array:
        return FUNCTIONS[problem.name](x, x - data.best, data)

    return jnp.vectorize(gap, signature="(n)->()")(x) + problem.optimum
