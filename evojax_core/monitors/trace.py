"""Quantities over time, in bounded memory."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import count_dtype, increment, select
from evojax_core.core.cost import Cost
from evojax_core.core.monitor import Monitor, Search, Transition
from evojax_core.core.struct import Struct, static
from evojax_core.monitors.thinning import slot_ends

_BUILT_IN = ("best", "mean", "diversity", "step_size", "frequencies", "candidates")


class TraceLog(Struct):
    """`log[name]` is a quantity's curve, and `log.evaluations` its horizontal axis.

    Both have shape [*runs, length]. The first `size` entries are records, and the last of them is
    the latest batch. Later entries repeat it.
    """

    records: dict[str, Array]
    batches: Array
    size: Array
    best: Array
    mean: Array

    @staticmethod
    def empty(length: int, quantities: dict[str, Any]) -> "TraceLog":
        """`quantities` give the shapes and dtypes of one record."""
        forms = quantities | {"evaluations": jax.ShapeDtypeStruct((), count_dtype())}
        records = {name: jnp.zeros((length, *s.shape), s.dtype) for name, s in forms.items()}
        return TraceLog(records, jnp.int32(0), jnp.int32(0), Cost.worst().value, Cost.worst().value)

    def extended(self, due: Array, evaluations: Array, values: dict[str, Array]) -> "TraceLog":
        """With one more record if `due`. Once half the slots are full, it may replace the last."""
        length = len(self.records["evaluations"])
        is_full = (self.size == 0) | (self.batches >= slot_ends(length)[self.size - 1])
        size = jnp.minimum(self.size + (due & is_full), length)
        slot = jnp.where(due, size - 1, length)
        records = {
            name: self.records[name].at[slot].set(value, mode="drop")
            for name, value in (values | {"evaluations": evaluations}).items()
        }
        batches = increment(self.batches, due.astype(jnp.int32))
        return self.replace(records=records, size=size, batches=batches)

    @property
    def evaluations(self) -> Array:
        return self["evaluations"]

    def __getitem__(self, name: str) -> Array:
        length = self.records["evaluations"].shape[-1]
        return self._take(name, jnp.minimum(jnp.arange(length), self.size[..., None] - 1))

    def at(self, name: str, evaluations: Any) -> Array:
        """[*runs, len(evaluations)]: the last record within each budget; NaN before the first."""
        budgets = jnp.atleast_1d(jnp.asarray(evaluations))
        search = jnp.vectorize(
            lambda axis: jnp.searchsorted(axis, budgets, "right"), signature="(n)->(m)"
        )
        slots = jnp.minimum(search(self.evaluations), self.size[..., None]) - 1
        values = self._take(name, slots)
        return jnp.where(
            jnp.expand_dims(slots >= 0, range(slots.ndim, values.ndim)), values, jnp.nan
        )

    def _take(self, name: str, slots: Array) -> Array:
        if name not in self.records:
            raise KeyError(f"Trace did not record {name!r}. It has {sorted(self.records)}.")
        values = self.records[name]
        index = jnp.expand_dims(slots, range(slots.ndim, values.ndim))
        return jnp.take_along_axis(values, index, axis=self.batches.ndim)


def _candidates(batch: Batch) -> Array:
    leaves = [leaf.reshape(len(leaf), -1) for leaf in jax.tree.leaves(batch.x)]
    return jnp.where(batch.active[:, None], jnp.concatenate(leaves, 1), jnp.nan)


class Trace(Monitor[TraceLog]):
    """Record quantities after each of the first `length // 2` batches, then at geometric intervals.

    Args:
        *names: Any of "best" (the best fitness so far), "mean" (of the last batch's successful
            evaluations), "diversity", "step_size", "frequencies" and "candidates" (the batch as
            flat rows, NaN where inactive). By default "best" and "mean".
        length: The number of records.
        **functions: More quantities, each a function from the state to an array.
    """

    names: tuple[str, ...] = static()
    length: int = static()
    functions: tuple[tuple[str, Callable[[Any], Any]], ...] = static()

    def __init__(self, *names: str, length: int = 1000, **functions: Callable[[Any], Any]) -> None:
        for name in names:
            if name not in _BUILT_IN:
                fix = f"Pass one of {_BUILT_IN}, or a function by keyword"
                raise ValueError(checks.complaint(self, "name", name, fix))
        for name, function in functions.items():
            if not callable(function) or name in (*names, "evaluations"):
                fix = "Pass a function of the state, under a name of its own"
                raise TypeError(checks.complaint(self, name, function, fix))
        self._set(
            names=names or (() if functions else _BUILT_IN[:2]),
            length=checks.as_count(self, "length", length, 2, 2**24),
            functions=tuple(functions.items()),
        )

    def _measure(self, search: Search, log: TraceLog, state: Any, batch: Any) -> dict[str, Array]:
        built_in = {
            "best": lambda: search.fitness(log.best),
            "mean": lambda: search.fitness(log.mean),
            "diversity": lambda: search.algorithm.diversity(state, batch),
            "step_size": lambda: search.algorithm.step_size(state),
            "frequencies": lambda: search.model(self).frequencies(state),
            "candidates": lambda: _candidates(batch),
        }
        values = {name: built_in[name]() for name in self.names}
        return values | {name: jnp.asarray(function(state)) for name, function in self.functions}

    def init(self, search: Search, state: Any) -> TraceLog:
        log = TraceLog.empty(self.length, {})
        batch = jax.eval_shape(search.algorithm.ask, jax.random.key(0), state)
        forms = jax.eval_shape(lambda batch: self._measure(search, log, state, batch), batch)
        return TraceLog.empty(self.length, forms)

    def update(self, search: Search, log: TraceLog, step: Transition) -> TraceLog:
        told, succeeded = step.batch.active.any(), ~step.costs.failed
        mean = jnp.where(succeeded, step.costs.value / succeeded.sum(), 0).sum()
        log = log.replace(
            best=jnp.minimum(log.best, step.costs.value.min()),
            mean=select(succeeded.any(), mean, log.mean),
        )
        values = self._measure(search, log, step.after, step.batch)
        return log.extended(told, step.evaluations, values)
