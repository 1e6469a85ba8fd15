"""What problems that hold a problem share."""

from typing import Any

from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.problem import Objective, Problem
from evojax_core.core.space import Space


class Wrapped(Problem):
    """Passes every question on to `problem`, which may also be a function to minimise."""

    problem: Problem

    def __post_init__(self) -> None:
        if not isinstance(self.problem, Problem):
            is_function = callable(self.problem) and not isinstance(self.problem, type)
            if not is_function:
                fix = "Pass a function, or a problem such as problems.OneMax(100)"
                raise TypeError(checks.complaint(self, "problem", self.problem, fix))
            self._set(problem=Objective(self.problem))
        if self.problem.statistics is not None:
            raise ValueError(
                f"{type(self).__name__}: a problem that keeps statistics cannot be wrapped. Add "
                "the noise or change to its environment, or pass normalize=False."
            )

    @property
    def maximize(self) -> bool:  # type: ignore[override]
        return self.problem.maximize

    @property
    def stochastic(self) -> bool:  # type: ignore[override]
        return self.problem.stochastic

    @property
    def lexicographic(self) -> bool:  # type: ignore[override]
        return self.problem.lexicographic

    @property
    def optimum(self) -> float | None:
        return self.problem.optimum

    @property
    def space(self) -> Any:
        return self.problem.space  # type: ignore[attr-defined]

    def inner_space(self, space: Space) -> Space:
        return space

    def inner_genome(self, genome: Array) -> Array:
        """What `problem` gets to see."""
        return genome

    def __call__(self, *inputs: Any) -> Any:
        """`problem(x)`, or `problem(key, x)` if it is stochastic."""
        if len(inputs) != 1 + self.stochastic:
            raise TypeError(f"{self}: call it with {'(key, x)' if self.stochastic else '(x)'}.")
        genome = self.space.encode(inputs[-1])
        if self.lexicographic:
            inner: Any = self.problem
            return inner(inner.space.decode(self.inner_genome(genome)))
        key = random.as_key(type(self).__name__, inputs[0] if self.stochastic else 0)
        return self.evaluate(key, self.space, genome)

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        return self.problem.evaluate(key, self.inner_space(space), self.inner_genome(genome))

    def shared(self, key: Array) -> Problem:
        return self.altered(problem=self.problem.shared(key))

    def digits(self, genome: Array) -> Array:
        return self.problem.digits(self.inner_genome(genome))

    def optimal(self, space: Space) -> tuple[Array, Array | None]:
        return self.problem.optimal(space)

    @property
    def noiseless(self) -> Problem:
        inner = self.problem.noiseless
        return self if inner is self.problem else self.altered(problem=inner)

    def environment(self, space: Space) -> Any:
        return self.problem.environment(self.inner_space(space))

    def changed(self, key: Array, space: Space, environment: Any) -> Any:
        return self.problem.changed(key, self.inner_space(space), environment)

    def at(self, environment: Any) -> Problem:
        return self.altered(problem=self.problem.at(environment))
