"""What the problems of a network share."""

import abc
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.core.cost import Cost
from evojax_core.core.problem import Problem, WithStatistics
from evojax_core.core.space import PyTree, Space
from evojax_core.core.struct import internal
from evojax_core.neuro.network import Network
from evojax_core.running.evaluation import evaluate
from evojax_core.running.result import Result
from evojax_core.running.study_result import PerPoint
from evojax_core.spaces import Real


class NetworkTask(Problem, abc.ABC):
    """*Weights* are a candidate of `space`, inside `WithStatistics` if the task keeps some."""

    stochastic = True

    network: Any
    common_key: Array | None = internal()

    @property
    def space(self) -> Real:
        network: Network = self.network
        return network.space

    def __call__(self, key: Array | int, weights: PyTree) -> Array:
        """The fitness in training. Candidates that get the same key meet the same data."""
        task, x = self._unpacked(weights)
        return _trial(task, random.as_key(type(self).__name__, key), x)[0]

    def test(self, weights: PyTree, key: Array | int = 0) -> Array:
        """The mean held-out score. Weights may have leading axes, as those from a study do."""
        return _test(self, weights, random.as_key(f"{type(self).__name__}.test", key))

    def solution(self, algorithm: Algorithm[Any], result: Result) -> PyTree:
        """The weights of the algorithm's answer at the end of a run, or of each run of a study."""
        owner = f"{type(self).__name__}.solution"
        checks.instance(owner, "algorithm", algorithm, Algorithm, "the algorithm that was run")
        checks.instance(owner, "result", result, Result, "what `run` or `study` returned")
        if result.state is None or isinstance(result.state, PerPoint):
            raise ValueError(
                f'{owner}: the study has no one form of state. Keep "state", and choose one '
                "algorithm and population with `study.at`."
            )
        solution: Any = algorithm.solution
        for _ in jnp.shape(result.status):
            solution = jax.vmap(solution)
        return self.weights(solution(result.state), result.statistics)

    def weights(self, x: PyTree, statistics: Any) -> PyTree:
        return x if statistics is None else WithStatistics(x, statistics)

    def costs(
        self, key: Any, algorithm: Algorithm[Any], state: Any, batch: Batch, statistics: Any = None
    ) -> tuple[Cost, Any]:
        """For your own loop: what `tell` needs, and the `statistics` to pass next time.

        As in `run`, the batch is evaluated in chunks, on common data, with low-rank products.
        """
        task = self if statistics is None else self.using(statistics)
        return _costs(task, random.as_key(type(self).__name__, key), algorithm, state, batch)

    def shared(self, key: Array) -> Self:
        return self.altered(common_key=key)

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        return self.measure(key, space, genome)[0]

    def measure(self, key: Array, space: Space, genome: Array) -> tuple[Array, Any]:
        key = key if self.common_key is None else self.common_key
        return _trial(self, key, space.decode(genome))

    def _unpacked(self, weights: PyTree) -> tuple[Any, PyTree]:
        """The task with the statistics in `weights`, and their candidate."""
        name, has_them = type(self).__name__, isinstance(weights, WithStatistics)
        if has_them and self.statistics is None:
            raise ValueError(f"{name}: these weights need normalize=True, as in their training.")
        if not has_them and self.statistics is not None:
            raise ValueError(
                f"{name}: with normalize=True, parameters need their statistics. Pass "
                "task.solution(algorithm, result), result.best_x, or WithStatistics(x, statistics)."
            )
        return (self.using(weights.statistics), weights.x) if has_them else (self, weights)

    @abc.abstractmethod
    def _trial(self, key: Array, x: PyTree) -> tuple[Array, Any]:
        """The fitness, and evidence for the statistics."""

    @abc.abstractmethod
    def _test(self, key: Array, x: PyTree) -> Array: ...


@jax.jit
def _trial(task: NetworkTask, key: Array, x: PyTree) -> tuple[Array, Any]:
    return task._trial(key, x)


@jax.jit
def _test(task: NetworkTask, weights: PyTree, key: Array) -> Array:
    own, x = task._unpacked(weights)
    if jnp.ndim(jax.tree.leaves(x)[0]) > len(task.space.layout.shapes[0]):
        return jax.lax.map(lambda row: _test(task, row, key), weights)
    # A key of its own, so that training with the same seed never meets these episodes.
    return own._test(random.standard_key(key, jnp.int32(checks.MAX_COUNT)), x)


@jax.jit
def _costs(
    task: NetworkTask, key: Array, algorithm: Algorithm[Any], state: Any, batch: Batch
) -> tuple[Cost, Any]:
    fitness, statistics = evaluate(task, algorithm, key, state, batch)
    return Cost.of(fitness, task.maximize), statistics
