"""What algorithms with one parent share. A generation may take several batches."""

import abc
from dataclasses import field
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core import operators as ops
from evojax_core.core import checks
from evojax_core.core.algorithm import Algorithm, Batch, Held, State
from evojax_core.core.control import select, tally, when
from evojax_core.core.cost import Cost
from evojax_core.core.struct import Struct
from evojax_core.operators import ranking

# A product of factors that should give a whole lambda may round to just above it.
_ROUNDING = 1e-4


class Contest(Struct):
    """The best child of a generation so far, with the lot that settles its ties.

    Attributes:
        seen: How many children have been evaluated.
        better: How many of them beat the parent.
    """

    genome: Array
    setting: Any = None
    cost: Cost = field(default_factory=Cost.worst)
    lot: Array = field(default_factory=lambda: jnp.uint32(2**32 - 1))
    seen: Array = field(default_factory=lambda: jnp.int32(0))
    better: Array = field(default_factory=lambda: jnp.int32(0))

    def joined(self, other: "Contest") -> "Contest":
        wins = (other.cost < self.cost) | (other.cost.ties(self.cost) & (other.lot < self.lot))
        counts = {"seen": self.seen + other.seen, "better": self.better + other.better}
        return select(wins, other, self).replace(**counts)

    def emptied(self) -> "Contest":
        return Contest(self.genome, self.setting)


class SingleParentState(State):
    """`memory` belongs to the variation. `offspring` is lambda, where a rule controls it."""

    parent: Array
    memory: Any = None
    offspring: Array | None = None
    contest: Contest | None = None


class SingleParent(Algorithm[SingleParentState], abc.ABC):
    """The first batch has one active row, a uniform string."""

    def held(self, state: SingleParentState) -> Held:
        rows = [(state.parent, state.cost)]
        rows += [] if state.contest is None else [(state.contest.genome, state.contest.cost)]
        genomes, costs = jax.tree.map(lambda *leaves: jnp.stack(leaves), *rows)
        return Held(genomes, costs, parents=1)

    def revise(self, key: Array, state: SingleParentState, costs: Cost) -> SingleParentState:
        contest = state.contest and state.contest.replace(cost=costs[1])
        return state.replace(cost=costs[0], contest=contest)

    def _moved_to(self, state: SingleParentState, x: Any) -> SingleParentState:
        return state.replace(parent=self.space.encode(x))

    def _solution(self, state: SingleParentState) -> Array:
        return state.parent

    def _size(self, key: Array, state: SingleParentState, control: Any) -> Any:
        """lambda for this batch's generation."""
        if control is None:
            return state.offspring
        fresh = control.draw(key, self.space.size, state.offspring)
        return select(jnp.asarray(self.midway(state)), state.offspring, fresh)

    def _hand_out(
        self, key: Array, state: SingleParentState, children: Array, wanted: Any, extra: Any
    ) -> Batch:
        """As many of `children` as the generation still lacks, or else the first parent."""
        started, rows = self.started(state), self.batch_size
        children = when(~started, lambda _: self.space.sample(key, rows), children)
        missing = wanted if state.contest is None else wanted - state.contest.seen
        active = jnp.arange(rows) < jnp.where(started, missing, 1) if rows > 1 else None
        return self._batch(children, active, extra)

    def _judge(
        self,
        key: Array,
        state: SingleParentState,
        batch: Batch,
        costs: Cost,
        settings: Any = None,
        yields: Array | None = None,
    ) -> Contest:
        """The generation's contest after `batch`."""
        lots = ranking.draw_lots(key, self.batch_size, yields)
        row = costs.best(lots)[1] if self.batch_size > 1 else 0
        best = jax.tree.map(lambda leaf: leaf[row], (batch.genomes, settings, costs, lots))
        contest = Contest(*best, *tally(batch.active, costs < state.cost))
        return contest if state.contest is None else state.contest.joined(contest)


def whole(size: Array) -> Array:
    """The number of children for a real lambda."""
    return jnp.ceil(size - _ROUNDING).astype(jnp.int32)


def check_sizes(owner: Any, most: int = checks.MAX_COUNT) -> None:
    """Of an algorithm's `offspring` and `control`."""
    if owner.offspring is not None:
        checks.count(owner, "offspring", high=most)
    if owner.control is not None:
        checks.operator(owner, "control", owner.control, ops.OffspringControl)
        if owner.offspring is not None:
            fix = "Leave it out, since `control` sets the number of children"
            raise ValueError(checks.complaint(owner, "offspring", owner.offspring, fix))
