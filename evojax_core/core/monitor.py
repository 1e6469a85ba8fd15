"""Monitors: fixed-memory folds over the transitions of a search."""

import abc
from typing import Any, Generic, TypeVar

from jax import Array

from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.core.cost import Cost
from evojax_core.core.struct import Struct, static

Log = TypeVar("Log")


class Search(Struct):
    """What is being monitored. `target` is a cost, like everything that algorithms see."""

    algorithm: Algorithm[Any]
    target: Cost | None
    maximize: bool = static()

    def fitness(self, cost: Array) -> Array:
        """A cost in the problem's own sign."""
        return -cost if self.maximize else cost


class Transition(Struct):
    """One call of `tell`.

    Attributes:
        evaluations: The total so far, this batch included.
        completed: Whether this is a completed generation: the first population was already in,
            the budget did not cut the batch short, and the run has not finished.
    """

    before: Any
    after: Any
    batch: Batch
    costs: Cost
    evaluations: Array
    completed: Array


class Monitor(Struct, Generic[Log], abc.ABC):
    """Folds transitions into a log, a pytree of fixed shape. It cannot affect the search."""

    @abc.abstractmethod
    def init(self, search: Search, state: Any) -> Log:
        """The empty log."""

    @abc.abstractmethod
    def update(self, search: Search, log: Log, step: Transition) -> Log:
        """The log after `step`. A batch with no active row must leave it unchanged."""
