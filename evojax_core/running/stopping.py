"""Rules for the `stop` argument of `run` and `study`. A run ends when any of them fires."""

import abc
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks
from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.core.control import increment, select
from evojax_core.core.cost import Cost
from evojax_core.core.status import Status
from evojax_core.core.struct import Struct, static
from evojax_core.running.result import Result


class Moment(Struct):
    """A run just after a generation. `best` is the best so far."""

    algorithm: Algorithm[Any]
    batch: Batch
    result: Result
    best: Cost


class Rule(Struct, abc.ABC):
    """A test after each generation, with a memory of fixed shape."""

    status: ClassVar[Status]

    def init(self) -> Any:
        return None

    @abc.abstractmethod
    def update(self, memory: Any, now: Moment) -> tuple[Any, Array]:
        """The new memory, and whether the run ends."""


class Generations(Rule):
    """Stop after `count` generations, the first population included."""

    status = Status.GENERATIONS

    count: int

    def __post_init__(self) -> None:
        checks.count(self, "count")

    def init(self) -> Array:
        return jnp.int32(0)

    def update(self, memory: Array, now: Moment) -> tuple[Array, Array]:
        return memory + 1, memory + 1 >= self.count


class Plateau(Rule):
    """Stop when the best fitness has gained no more than `tolerance` in so many `generations`."""

    status = Status.PLATEAU

    generations: int
    _: KW_ONLY
    tolerance: float = 0.0

    def __post_init__(self) -> None:
        checks.count(self, "generations")
        checks.number(self, "tolerance", 0)

    def init(self) -> tuple[Cost, Array]:
        return Cost.worst(), jnp.int32(0)

    def update(self, memory: tuple[Cost, Array], now: Moment) -> tuple[Any, Array]:
        anchor, waited = memory
        gained = anchor - now.best > self.tolerance
        anchor, waited = select(gained, (now.best, jnp.int32(0)), (anchor, increment(waited)))
        return (anchor, waited), waited >= self.generations


class LostDiversity(Rule):
    """Stop when the diversity that `Trace` records has fallen to `threshold`.

    It must have been positive before, so this never stops a search with a single point.
    """

    status = Status.LOST_DIVERSITY

    threshold: float = 0.0

    def __post_init__(self) -> None:
        checks.number(self, "threshold", 0)

    def init(self) -> Array:
        return jnp.bool(False)

    def update(self, memory: Array, now: Moment) -> tuple[Array, Array]:
        algorithm, state = now.algorithm, now.result.state
        diversity = algorithm.diversity(state, now.batch)
        had_any = memory | (diversity > 0)
        return had_any, had_any & algorithm.started(state) & (diversity <= self.threshold)


class WallTime(Struct):
    """Stop the whole call after `seconds`, compilation included. A checkpoint can go on later."""

    seconds: float

    def __post_init__(self) -> None:
        checks.number(self, "seconds", 0)


class _UserRule(Rule):
    status = Status.USER_RULE

    fn: Callable[[Result], Any] = static()

    def update(self, memory: None, now: Moment) -> tuple[None, Array]:
        fired = jnp.asarray(self.fn(now.result))
        if fired.size != 1 or fired.dtype != bool:
            raise ValueError(
                f"stop: a function returned {fired.dtype}{list(fired.shape)}. Return one boolean."
            )
        return None, fired.reshape(())


def read_rules(owner: str, stop: Any) -> tuple[tuple[Rule, ...], float | None]:
    """The rules for each run, and the seconds for the whole call."""
    given = [] if stop is None else stop if isinstance(stop, Sequence) else [stop]
    rules: list[Rule] = []
    for rule in given:
        if isinstance(rule, Rule):
            rules.append(rule)
        elif callable(rule) and not isinstance(rule, type):
            rules.append(_UserRule(rule))
        elif not isinstance(rule, WallTime):
            fix = "Pass rules such as stopping.Generations(100), or a function of the result so far"
            raise TypeError(checks.complaint(owner, "stop", stop, fix))
    limits = [rule.seconds for rule in given if isinstance(rule, WallTime)]
    return tuple(rules), min(limits, default=None)
