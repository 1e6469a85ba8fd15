"""The init/ask/tell protocol, and the rules that it keeps for every algorithm."""

import abc
from collections.abc import Callable
from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.control import increment, materialize, select
from evojax_core.core.cost import Cost, split
from evojax_core.core.space import PyTree, Space
from evojax_core.core.status import Status
from evojax_core.core.struct import Struct, static


class Batch(Struct):
    """The candidates of one `ask`, and whatever `tell` needs to learn from them."""

    view: PyTree
    genomes: Array
    active: Array
    extra: PyTree

    @property
    def x(self) -> PyTree:
        """The candidates in the user's form, with a leading batch axis."""
        return self.view

    def replace(self, **changes: Any) -> Self:
        """Switch rows off with `active=mask`. Candidates cannot be edited."""
        if set(changes) != {"active"}:
            raise TypeError(
                f"Batch: only `active` can be replaced, not {sorted(set(changes) - {'active'})}. "
                "`tell` learns from the candidates that `ask` drew; to repair them, do so inside "
                "the objective."
            )
        mask = jnp.asarray(changes["active"])
        if mask.shape != self.active.shape or mask.dtype != bool:
            fix = f"Pass booleans of shape {self.active.shape}"
            raise ValueError(checks.complaint(self, "active", mask, fix))
        return super().replace(active=self.active & mask)


class State(Struct):
    """What the state of every algorithm has.

    Attributes:
        generation: How many generations it has learned from, the first population included.
        cost: The current cost: the best in the population, or in the last batch if the
            algorithm keeps no population.
    """

    generation: Array = field(default_factory=lambda: jnp.int32(0), kw_only=True)
    cost: Cost = field(default_factory=Cost.worst, kw_only=True)


class Held(Struct):
    """The candidates whose costs a state stores. The first `parents` rows breed."""

    genomes: Array
    costs: Cost
    parents: int = static()


S = TypeVar("S", bound=State)


class Algorithm(Struct, Generic[S], abc.ABC):
    """An optimiser as three pure functions. All algorithms minimise.

    A subclass writes `batch_size`, `_init`, `_ask`, `_tell` and `_solution`. This class compiles
    them, reads the fitness, keeps `generation`, and ignores a batch in which nothing succeeded.
    """

    # Large fields of the state that `_tell` itself leaves alone when nothing succeeded.
    guards_itself: ClassVar[tuple[str, ...]] = ()

    if TYPE_CHECKING:  # a field of an algorithm, and a property of a wrapper

        @property
        def space(self) -> Space: ...

    @property
    @abc.abstractmethod
    def batch_size(self) -> int:
        """The number of rows in every batch."""

    def init(self, key: Array | int) -> S:
        """The state before any evaluation. An integer seed may stand for any of these keys."""
        return _init(self, random.key_or_seed(self, key))

    def ask(self, key: Array | int, state: S) -> Batch:
        """Draw candidates. Only the rows where `batch.active` holds need evaluating."""
        return _ask(self, random.key_or_seed(self, key), state)

    def tell(self, key: Array | int, state: S, batch: Batch, fitness: Any) -> S:
        """The state after learning `fitness`, one cost for each row of `batch`."""
        # Host values are split first, because entering `jit` would round float64 to float32.
        if not isinstance(fitness, jax.Array | Cost):
            fitness = split(fitness)
        return _tell(self, random.key_or_seed(self, key), state, batch, fitness)

    def solution(self, state: S) -> PyTree:
        """The current answer, in the user's form."""
        return _solution(self, state)

    def status(self, state: S) -> Array:
        """`Status.RUNNING`, or the stopping rule that has fired."""
        return _status(self, state)

    def started(self, state: S) -> Array:
        """Whether the first population is in, so that `state.cost` means something."""
        return state.generation > 0

    def midway(self, state: S) -> Array | bool:
        """Whether a generation that takes several batches has begun and not ended."""
        return False

    def continues(self, before: S, after: S) -> Array:
        """Whether a step belongs to one search: it is no first population and no restart."""
        return self.started(before)

    def held(self, state: S) -> Held:
        """The candidates that later ones will be compared with."""
        raise TypeError(
            f"{type(self).__name__} does not say which candidates it keeps. Use an algorithm with "
            "parents, or define `held` and `revise`."
        )

    def revise(self, key: Array, state: S, costs: Cost) -> S:
        """`state` with new costs for the rows of `held`."""
        raise NotImplementedError

    def step_size(self, state: S) -> Array:
        """The typical length of a step in one coordinate."""
        raise TypeError(f"{type(self).__name__} has no step size. Trace something else.")

    def diversity(self, state: S, batch: Batch) -> Array:
        """The spread of the population, or of the batch if the algorithm keeps none."""
        return self.space.diversity(batch.genomes, batch.active)

    @property
    def chunk_size(self) -> int:
        """The most rows that `run` evaluates at a time."""
        return self.batch_size

    @property
    def period(self) -> int:
        """Costly work falls due every this many batches; `study` keeps its runs in that phase."""
        return 1

    def rows(self, state: S, batch: Batch, start: Array, count: int) -> Array:
        """`count` rows of `batch.genomes`, from a multiple of `count`; past the end, any genomes.

        `run` reads genomes only through this. If an override rebuilds them, the compiler drops
        the stored batch.
        """
        if self.batch_size % count:
            return jnp.take(batch.genomes, start + jnp.arange(count), 0, mode="clip")
        return jax.lax.dynamic_slice_in_dim(batch.genomes, start, count)

    def map_rows(
        self, function: Callable[..., Any], state: S, batch: Batch, start: Array, count: int
    ) -> Any:
        """`function(row number, genome)` for each of `rows`. An override need not form them."""
        numbers = start + jnp.arange(count, dtype=jnp.int32)
        return jax.vmap(function)(numbers, self.rows(state, batch, start, count))

    @abc.abstractmethod
    def _init(self, key: Array) -> S: ...

    @abc.abstractmethod
    def _ask(self, key: Array, state: S) -> Batch: ...

    @abc.abstractmethod
    def _tell(self, key: Array, state: S, batch: Batch, costs: Cost) -> S:
        """Update `state`, its `cost` included. Inactive rows have the worst cost."""

    @abc.abstractmethod
    def _solution(self, state: S) -> Array: ...

    def _status(self, state: S) -> Array:
        return jnp.int32(Status.RUNNING)

    def _moved_to(self, state: S, x: PyTree) -> S:
        """A new state with every parent at `x`, or with the frequencies `x`. Costs are not set."""
        raise TypeError(f"{type(self).__name__} cannot be put at a given point. Pass a state.")

    def _batch(self, genomes: Array, active: Array | None = None, extra: PyTree = None) -> Batch:
        active = jnp.ones(self.batch_size, bool) if active is None else active
        # Recomputed copies could round differently, so that a stored cost missed its genome.
        genomes = materialize(genomes)
        return Batch(self.space.decode(genomes), genomes, active, extra)

    def read(self, batch: Batch, fitness: Array | Cost) -> Cost:
        """`fitness` as `_tell` gets it: a vector of costs, the worst in each inactive row."""
        costs = fitness if isinstance(fitness, Cost) else Cost.of(materialize(fitness))
        size, shape = self.batch_size, costs.value.shape
        if tuple(n for n in shape if n != 1) != ((size,) if size > 1 else ()):
            raise ValueError(
                f"{type(self).__name__}.tell: fitness has shape {shape}, but the batch needs "
                f"{(size,)}. Give one number for each row of batch.x, inactive rows included."
            )
        costs = jax.tree.map(jnp.ravel, costs)
        return select(batch.active, costs, Cost.worst((size,)))

    def _learn(self, key: Array, state: S, batch: Batch, costs: Cost) -> S:
        """`_tell`, kept only if some evaluation of the generation has succeeded."""
        updated = self._tell(key, state, batch, costs)
        ended = jnp.int32(jnp.logical_not(self.midway(updated)))
        updated = updated.replace(generation=increment(state.generation, ended))
        guarded = {name: getattr(updated, name) for name in self.guards_itself}
        counts = ~costs.min().failed
        if (midway := self.midway(state)) is not False:
            counts |= midway & batch.active.any()
        return select(counts, updated, state.replace(**guarded))


@jax.jit
def _init(algorithm: Algorithm[S], key: Any) -> S:
    return algorithm._init(random.for_call(key, 0))


@jax.jit
def _ask(algorithm: Algorithm[S], key: Any, state: S) -> Batch:
    return algorithm._ask(random.for_call(key, 1), state)


@jax.jit
def _tell(algorithm: Algorithm[S], key: Any, state: S, batch: Batch, fitness: Any) -> S:
    fitness = Cost.of_parts(*fitness) if isinstance(fitness, tuple) else fitness
    return algorithm._learn(random.for_call(key, 2), state, batch, algorithm.read(batch, fitness))


@jax.jit
def _solution(algorithm: Algorithm[S], state: S) -> PyTree:
    return algorithm.space.decode(algorithm._solution(state))


@jax.jit
def _status(algorithm: Algorithm[S], state: S) -> Array:
    return algorithm._status(state)
