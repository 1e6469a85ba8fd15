"""What algorithms that hold an algorithm share."""

import abc
from typing import Any

from jax import Array

from evojax_core.core import checks
from evojax_core.core.algorithm import Algorithm, Batch, Held, S
from evojax_core.core.cost import Cost
from evojax_core.core.space import Space


class Wrapper(Algorithm[S], abc.ABC):
    """Passes every question on to `algorithm`, which also guards its own state."""

    algorithm: Algorithm[Any]

    def __post_init__(self) -> None:
        checks.instance(self, "algorithm", self.algorithm, Algorithm, "an algorithm")

    @abc.abstractmethod
    def inner(self, state: S) -> Any:
        """The state of `algorithm`."""

    @abc.abstractmethod
    def inner_batch(self, batch: Batch) -> Batch:
        """The batch of `algorithm`, with any rows that were switched off since."""

    @property
    def space(self) -> Space:
        return self.algorithm.space

    @property
    def period(self) -> int:
        return self.algorithm.period

    def started(self, state: S) -> Array:
        return self.algorithm.started(self.inner(state))

    def midway(self, state: S) -> Array | bool:
        return self.algorithm.midway(self.inner(state))

    def continues(self, before: S, after: S) -> Array:
        return self.algorithm.continues(self.inner(before), self.inner(after))

    def held(self, state: S) -> Held:
        return self.algorithm.held(self.inner(state))

    def step_size(self, state: S) -> Array:
        return self.algorithm.step_size(self.inner(state))

    def diversity(self, state: S, batch: Batch) -> Array:
        return self.algorithm.diversity(self.inner(state), self.inner_batch(batch))

    def _status(self, state: S) -> Array:
        return self.algorithm._status(self.inner(state))

    def _solution(self, state: S) -> Array:
        return self.algorithm._solution(self.inner(state))

    def _learn(self, key: Array, state: S, batch: Batch, costs: Cost) -> S:
        return self._tell(key, state, batch, costs)
