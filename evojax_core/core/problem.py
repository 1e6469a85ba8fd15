"""Objectives: a function, its direction and its noise."""

import abc
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

from jax import Array

from evojax_core.core import checks
from evojax_core.core.space import Space
from evojax_core.core.struct import Struct, static


class Problem(Struct, abc.ABC):
    """Something to optimise. Subclasses set `maximize`, and `optimum` if they know it."""

    maximize = False
    stochastic = False

    @property
    def optimum(self) -> float | None:
        """The best possible fitness, if known."""
        return None

    @abc.abstractmethod
    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        """The fitness of one genome of `space`."""


class Objective(Problem):
    """A traceable function of one candidate.

    Args:
        fn: `fn(x)`, or `fn(key, x)` if `stochastic`. It returns one number.
        maximize: Whether larger values are better.
        stochastic: Whether `fn` takes a fresh key for each evaluation.
    """

    fn: Callable[..., Any] = static()
    _: KW_ONLY
    maximize: bool = static(default=False)
    stochastic: bool = static(default=False)

    def __post_init__(self) -> None:
        if not callable(self.fn):
            raise TypeError(
                checks.complaint(self, "fn", self.fn, "Pass a function of one candidate")
            )
        checks.choice(self, "maximize", (False, True))
        checks.choice(self, "stochastic", (False, True))

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        x = space.decode(genome)
        return self.fn(key, x) if self.stochastic else self.fn(x)
