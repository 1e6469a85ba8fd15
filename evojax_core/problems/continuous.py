"""Minimised functions of real vectors. The minimum of each is 0."""

import abc
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks
from evojax_core.core.problem import Problem
from evojax_core.core.space import Space
from evojax_core.core.struct import static
from evojax_core.spaces import Box, Continuous


class RealProblem(Problem):
    """A function of `n` reals. `space` is its customary box; any real space of that size works."""

    half_width: ClassVar[float] = 5.0
    least_dimension: ClassVar[int] = 1
    best_gene: ClassVar[float] = 0.0

    n: int = static()

    def __post_init__(self) -> None:
        checks.count(self, "n", self.least_dimension)

    @property
    def space(self) -> Box:
        return Box(-self.half_width, self.half_width, self.n)

    @property
    def optimum(self) -> float:
        return 0.0

    def __call__(self, x: Any) -> Array:
        x = jnp.asarray(x)
        if x.shape[-1:] != (self.n,):
            raise ValueError(f"{self}: a candidate has shape {x.shape}, not ({self.n},).")
        return self._cost(x if jnp.issubdtype(x.dtype, jnp.floating) else x.astype(float))

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        checks.instance(self, "space", space, Continuous, "an algorithm built on Real or Box")
        # Through the user's form, whose leaves may round the genome.
        return self(space.encode(space.decode(genome)))

    def optimal(self, space: Space) -> tuple[Array, None]:
        return jnp.full(self.n, self.best_gene), None

    @abc.abstractmethod
    def _cost(self, x: Array) -> Array: ...


class Sphere(RealProblem):
    """sum x_i^2."""

    def _cost(self, x: Array) -> Array:
        return jnp.sum(x**2, -1)


class Ellipsoid(RealProblem):
    """sum condition^(i / (n - 1)) x_i^2."""

    condition: float = 1e6

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.number(self, "condition", 1)

    def _cost(self, x: Array) -> Array:
        return jnp.sum(self.condition ** np.linspace(0, 1, self.n, dtype=x.dtype) * x**2, -1)


class Rosenbrock(RealProblem):
    """sum 100 (x_(i+1) - x_i^2)^2 + (1 - x_i)^2, least at (1, ..., 1)."""

    least_dimension = 2
    best_gene = 1.0

    def _cost(self, x: Array) -> Array:
        head, tail = x[..., :-1], x[..., 1:]
        return jnp.sum(100 * (tail - head**2) ** 2 + (1 - head) ** 2, -1)


class Rastrigin(RealProblem):
    """sum x_i^2 + 10 (1 - cos(2 pi x_i))."""

    half_width = 5.12

    def _cost(self, x: Array) -> Array:
        # This form of 1 - cos does not cancel near the optimum.
        return jnp.sum(x**2 + 20 * jnp.sin(jnp.pi * x) ** 2, -1)


class Schaffer(RealProblem):
    """Schaffer's F7: sum sqrt(r_i) (1 + sin^2(50 r_i^0.2)), with r_i = |(x_i, x_(i+1))|."""

    half_width = 100.0
    least_dimension = 2

    def _cost(self, x: Array) -> Array:
        radius = jnp.hypot(x[..., :-1], x[..., 1:])
        return jnp.sum(jnp.sqrt(radius) * (1 + jnp.sin(50 * radius**0.2) ** 2), -1)
