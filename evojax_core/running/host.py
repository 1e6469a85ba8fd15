"""Objectives that JAX cannot trace."""

import concurrent.futures
import contextlib
import dataclasses
import uuid
from collections.abc import Callable, Generator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks
from evojax_core.core.problem import Problem
from evojax_core.core.space import PyTree, Space
from evojax_core.core.struct import static

# How `fn` is called changes no result, so a checkpoint may be resumed with other values.
_INCIDENTAL = {"static": True, "described": False}
_POLL_SECONDS = 0.2

Store = Callable[[Any, Any], None]


class Host(Problem):
    """Any Python function. It is called exactly once for each charged evaluation.

    Args:
        fn: `fn(x)`, or `fn(seed, x)` if `stochastic`. `x` is a fresh copy of a candidate as NumPy
            arrays, with floats as float64. It returns one number.
        maximize: Whether larger values are better.
        stochastic: Whether `fn` takes a fresh integer seed, below 2^32, for each evaluation.
        batch: True to pass all waiting candidates at once, or the most to pass at once. Then `x`
            and `seed` have a leading axis, and `fn` returns one number for each row.
        executor: A `concurrent.futures.Executor` that makes the calls. It stays open.
    """

    fn: Callable[..., Any] = static()
    _: dataclasses.KW_ONLY
    maximize: bool = static(default=False)
    stochastic: bool = static(default=False)
    batch: bool | int = dataclasses.field(default=False, metadata=_INCIDENTAL)
    executor: Any = dataclasses.field(default=None, metadata=_INCIDENTAL)

    def __post_init__(self) -> None:
        checks.instance(self, "fn", self.fn, Callable, "a function of one candidate")
        checks.choice(self, "maximize", (False, True))
        checks.choice(self, "stochastic", (False, True))
        if not isinstance(self.batch, bool):
            checks.count(self, "batch")
        if self.executor is not None:
            examples = "a concurrent.futures.Executor; for Dask, client.get_executor()"
            checks.instance(self, "executor", self.executor, concurrent.futures.Executor, examples)

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        raise TypeError(
            "Host: the function runs in Python, so call `run` outside `jit` and `vmap`. "
            "`study` does many runs."
        )

    def fitness(self, x: PyTree, seeds: Any) -> Any:
        """Of all the rows of `x`, outside any run."""
        fitness = np.zeros(len(seeds))
        for _ in self.calls(x, seeds, np.arange(len(seeds)), fitness.__setitem__):
            pass
        return fitness

    def calls(self, x: PyTree, seeds: Any, rows: Any, store: Store) -> Generator[None, None, None]:
        """Evaluate `rows` of `x`, and `store(rows, fitness)` as calls end.

        It yields wherever the caller may pause or close it. No computed value is ever dropped.
        """
        structure: Any
        leaves, structure = jax.tree.flatten(x)
        leaves = [_widened(leaf) for leaf in leaves]

        def arguments(job: Any) -> tuple[Any, ...]:
            candidates = structure.unflatten([leaf[job].copy() for leaf in leaves])
            if not self.stochastic:
                return (candidates,)
            return seeds[job] if self.batch else int(seeds[job]), candidates

        size = len(rows) if self.batch is True else self.batch
        jobs = np.split(rows, range(size, len(rows), size)) if self.batch else rows.tolist()
        if self.executor is not None:
            yield from self._on_executor(jobs, arguments, store)
            return
        for job in jobs:
            store(job, self._read(self.fn(*arguments(job)), job))
            yield

    def _on_executor(self, jobs: Any, arguments: Any, store: Store) -> Generator[None, None, None]:
        waiting: dict[concurrent.futures.Future[Any], Any] = {}
        try:
            for job in jobs:
                waiting[self.executor.submit(_call, uuid.uuid4(), self.fn, *arguments(job))] = job
            while waiting:
                done, _ = concurrent.futures.wait(waiting, _POLL_SECONDS, "FIRST_EXCEPTION")
                for future in done:
                    store(waiting[future], self._read(future.result(), waiting[future]))
                    del waiting[future]
                yield
        finally:
            # Calls under way cannot be cancelled, and have been paid for.
            for future in [future for future in waiting if not future.cancel()]:
                if future.exception() is None:
                    with contextlib.suppress(ValueError):
                        store(waiting[future], self._read(future.result(), waiting[future]))

    def _read(self, value: Any, job: Any) -> Any:
        if isinstance(value, float) and not self.batch:
            return value
        if np.ma.is_masked(value):
            value = value.astype(float).filled(np.nan)
        array, count = np.asarray(value), np.size(job)
        is_real = array.dtype.kind in "biu" or jnp.issubdtype(array.dtype, jnp.floating)
        if not is_real or array.size != count or max(array.shape, default=1) != count:
            wanted = f"shape ({count},), one number for each row" if self.batch else "one number"
            wanted += "" if is_real else ", as a float"
            found = f"shape {array.shape}" if is_real else repr(value)
            raise ValueError(f"Host: the function returned {found}. Return {wanted}.")
        if array.dtype.kind in "iu" and np.abs(array).max() > 2**53:
            raise ValueError(
                f"Host: the function returned {value!r}, but integers beyond 2^53 cannot be "
                "ordered exactly. Subtract an offset, or return floats."
            )
        return array.astype(np.float64).reshape(np.shape(job))


def _call(ticket: uuid.UUID, fn: Callable[..., Any], *arguments: Any) -> Any:
    """The ticket stops Dask from merging the calls for equal candidates."""
    return fn(*arguments)


def _widened(leaf: Any) -> Any:
    """NumPy would compute in float32 from float32 input, and so round the fitness."""
    return leaf.astype(np.float64) if jnp.issubdtype(leaf.dtype, jnp.floating) else leaf


class HostFitness(Problem):
    """What compiled code knows of a `Host`, so that another function needs no new compilation."""

    maximize: bool = static()
    stochastic: bool = static()

    def evaluate(self, key: Array, space: Space, genome: Array) -> Array:
        """Only the dtype of this is used."""
        return jnp.zeros((), jnp.float64)


def precision(problem: Problem) -> contextlib.AbstractContextManager[Any]:
    """A search on a `Host` keeps its costs in float64, whatever the dtype of its space."""
    is_host = isinstance(problem, Host | HostFitness)
    return jax.enable_x64(True) if is_host else contextlib.nullcontext()
