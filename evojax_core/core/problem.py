"""Objectives: a function, its direction and its noise."""

import abc
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

from jax import Array

from evojax_core.core import checks
from evojax_core.core.space import Space
from evojax_core.core.struct import Struct, static


class WithStatistics(Struct):
    """A candidate, and the statistics without which it behaves differently."""

    x: Any
    statistics: Any


class Problem(Struct, abc.ABC):
    """Something to optimise. Subclasses set `maximize`, and `optimum` if they know it."""

    maximize = False
    stochastic = False
    # Whether a number cannot hold the whole fitness, so that `digits` must break its ties.
    lexicographic = False

    @property
    def statistics(self) -> Any:
        """What the problem learns from its evaluations, with a method `merged(evidence)`."""
        return None

    @property
    def optimum(self) -> float | None:
        """The best possible fitness, if known."""
        return None

    @abc.abstractmethod
    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        """The fitness of one genome of `space`."""

    def measure(self, key: Array, space: Space, genome: Array) -> tuple[Array, Any]:
        """The fitness, and evidence for `statistics` that can be summed over a batch."""
        return self.evaluate(key, space, genome), None

    def using(self, statistics: Any) -> "Problem":
        """The problem with these statistics."""
        return self

    def shared(self, key: Array) -> "Problem":
        """The problem with the random choices that a whole batch has in common."""
        return self

    def digits(self, genome: Array) -> Array:
        """uint32 words, the most significant first, that are smaller for a better genome."""
        raise NotImplementedError

    def optimal(self, space: Space) -> tuple[Array, Array | None]:
        """The best genome, and a mask of the genes that matter, or None if all do."""
        raise ValueError("The problem does not know its best point. Pass `optimum`.")

    @property
    def noiseless(self) -> "Problem":
        """The true fitness, by which success is judged."""
        return self

    def environment(self, space: Space) -> Any:
        """What changes during a run, at its start. None if nothing does."""
        return None

    def changed(self, key: Array, space: Space, environment: Any) -> Any:
        """The environment one generation later."""
        return environment

    def at(self, environment: Any) -> "Problem":
        """The problem as it stands in that environment."""
        return self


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
