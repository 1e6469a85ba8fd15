"""Monitors: fixed-memory folds over the transitions of a search."""

import abc
from typing import Any, Generic, TypeVar

from jax import Array

from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.core.cost import Cost
from evojax_core.core.problem import Problem
from evojax_core.core.struct import Struct, static

Log = TypeVar("Log")


class Search(Struct):
    """What is being monitored. `target` is a cost, like everything that algorithms see.

    Attributes:
        problem: The noiseless problem as it stands, or None in a hand-written loop.
        reliable: Whether the costs in a state are true ones, unaffected by noise or change.
    """

    algorithm: Algorithm[Any]
    target: Cost | None
    maximize: bool = static()
    problem: Problem | None = None
    reliable: bool = static(default=True)

    def fitness(self, cost: Array) -> Array:
        """A cost in the problem's own sign."""
        return -cost if self.maximize else cost

    def model(self, owner: object) -> Any:
        """The algorithm, which must have frequencies."""
        if not hasattr(self.algorithm, "frequencies"):
            raise TypeError(
                f"{type(owner).__name__}: {type(self.algorithm).__name__} has no frequencies. "
                "Use CompactGA, UMDA, PBIL or another frequency model."
            )
        return self.algorithm


class Truth(Struct):
    """What a driver knows of a step and the algorithm does not: noiseless costs and problems."""

    costs: Cost
    before: Problem
    after: Problem
    reliable: bool = static()


class Transition(Struct):
    """One call of `tell`.

    Attributes:
        costs: Of the batch; the true ones, if the problem adds noise.
        evaluations: The total so far, this batch included.
        completed: Whether this ends a generation: the first population was already in, it is no
            restart, the budget did not cut the batch short, and the run has not finished.
        later: The search as it stands after the step, once the problem has changed.
    """

    before: Any
    after: Any
    batch: Batch
    costs: Cost
    evaluations: Array
    completed: Array
    later: Search


class Monitor(Struct, Generic[Log], abc.ABC):
    """Folds transitions into a log, a pytree of fixed shape. It cannot affect the search."""

    @abc.abstractmethod
    def init(self, search: Search, state: Any) -> Log:
        """The empty log."""

    @abc.abstractmethod
    def update(self, search: Search, log: Log, step: Transition) -> Log:
        """The log after `step`. A batch with no active row must leave it unchanged."""
