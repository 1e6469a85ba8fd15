"""The (1+1), (1+lambda) and (1,lambda) evolutionary algorithms, and randomised local search."""

import math
from dataclasses import KW_ONLY
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core import operators as ops
from evojax_core.algorithms.discrete.single_parent import (
    Contest,
    SingleParent,
    SingleParentState,
    check_sizes,
    whole,
)
from evojax_core.core import checks, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import select
from evojax_core.core.cost import Cost
from evojax_core.core.struct import internal, static
from evojax_core.operators.adaptive import Outcome, Situation, as_adaptive
from evojax_core.operators.defaults import default_mutation
from evojax_core.spaces import Bits, Integers


class OnePlusLambda(SingleParent):
    """One parent makes lambda mutants, and a best one replaces it unless it is worse.

    The first evaluation is a uniform string, and copies of the parent are evaluated like any
    other child. Ties between children are broken at random.

    Args:
        space: `Bits` or `Integers`.
        offspring: lambda. The default, max(12, 3 ln n) rounded up to an even number, is our
            choice.
        mutation: Any mutation, or an adaptive one such as `TwoRate()`. By default `BitFlip()` on
            bits and `UniformStep()` on integers.
        control: A rule that changes lambda, such as `SuccessBasedOffspring()`.
    """

    elitist: ClassVar[bool] = True

    space: Bits | Integers
    _: KW_ONLY
    offspring: int | None = static(default=None)
    mutation: ops.Mutation | ops.AdaptiveMutation | None = None
    control: ops.OffspringControl | None = None

    def __post_init__(self) -> None:
        fix = "Bits or Integers; on reals use ES(space, parents=1, replacement=operators.Plus())"
        checks.instance(self, "space", self.space, Bits | Integers, fix)
        check_sizes(self)
        mutation = self.resolved("mutation")
        checks.operator(self, "mutation", mutation, ops.Mutation, ops.AdaptiveMutation)
        mutation.check(self, "mutation", self.space)
        self._mutation.check_offspring(self, None if self.control else self.batch_size)

    @property
    def batch_size(self) -> int:
        default = max(12, 2 * math.ceil(1.5 * math.log(self.space.size)))
        return self.control.batch if self.control else self.offspring or default

    def resolved(self, name: str) -> Any:
        part = getattr(self, name)
        return default_mutation(self.space) if part is None and name == "mutation" else part

    def midway(self, state: SingleParentState) -> Array | bool:
        return state.contest is not None and state.contest.seen > 0

    @property
    def _mutation(self) -> ops.AdaptiveMutation:
        return as_adaptive(self.resolved("mutation"))

    def _init(self, key: Array) -> SingleParentState:
        state = SingleParentState(self.space.placeholder(), self._mutation.init(self.space))
        if self.control is None:
            return state
        settings = jax.eval_shape(self._mutate, key, state)[1]
        setting = jax.tree.map(lambda leaf: jnp.zeros((), leaf.dtype), settings)
        return state.replace(offspring=jnp.float32(1), contest=Contest(state.parent, setting))

    def _mutate(self, key: Array, state: SingleParentState) -> tuple[Array, Any]:
        copies = jnp.broadcast_to(state.parent, (self.batch_size, *state.parent.shape))
        return self._mutation(key, self.space, copies, _situation(state))

    def _ask(self, key: Array, state: SingleParentState) -> Batch:
        mutate_key, sample_key, size_key = random.streams(key, 3)
        children, settings = self._mutate(mutate_key, state)
        size = self._size(size_key, state, self.control)
        wanted = self.batch_size if size is None else whole(size)
        return self._hand_out(sample_key, state, children, wanted, (settings, size))

    def _tell(
        self, key: Array, state: SingleParentState, batch: Batch, costs: Cost
    ) -> SingleParentState:
        tie_key, learn_key = random.streams(key, 2)
        mutation, now, (settings, size) = self._mutation, _situation(state), batch.extra
        best = self._judge(tie_key, state, batch, costs, settings, mutation.yields(settings))
        accepted = mutation.accepts(now, best.cost) if self.elitist else jnp.bool(True)
        ended = select(accepted, state.replace(parent=best.genome, cost=best.cost), state)

        outcome = Outcome(best.cost, best.setting, best.seen)
        memory = mutation.learn(learn_key, self.space, now, outcome)
        ended = ended.replace(memory=select(self.started(state), memory, state.memory))
        if self.control is None:
            return ended
        adjusted = self.control.learn(self.space.size, size, best.better)
        next_size = select(self.started(state), adjusted, state.offspring)
        return select(
            self.started(state) & (best.seen < whole(size)),
            state.replace(offspring=size, contest=best),
            ended.replace(offspring=next_size, contest=best.emptied()),
        )


class OneCommaLambda(OnePlusLambda):
    """`OnePlusLambda`, but a best child always replaces the parent."""

    elitist = False


class OnePlusOne(OnePlusLambda):
    """One parent and one child, which replaces the parent unless it is worse.

    The number of iterations in the literature is `hitting_time - 1`.

    Args:
        space: `Bits` or `Integers`.
        mutation: The default gives the (1+1) EA, `OneBit()` randomised local search and
            `HeavyTailed()` the fast GA. It may be adaptive, such as `StagnationDetection()`.
    """

    offspring: int = internal(1, is_static=True)
    control: None = internal()


def _situation(state: SingleParentState) -> Situation:
    return Situation(state.generation - 1, state.cost, state.memory)
