"""The (1+(lambda,lambda)) genetic algorithm (Doerr, Doerr and Ebel 2015)."""

import math
from dataclasses import KW_ONLY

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
from evojax_core.core import checks, packed, random
from evojax_core.core.algorithm import Batch
from evojax_core.core.control import select, when
from evojax_core.core.cost import Cost
from evojax_core.core.struct import Struct, static
from evojax_core.operators import flips
from evojax_core.spaces import Bits


class Phase(Struct):
    """Where a generation stands.

    Attributes:
        strength: How many bits each mutant flips.
        crossovers: How many crossovers to make; 0 until the mutants are in.
        difference: The bits in which the best mutant differs from the parent.
    """

    strength: Array
    crossovers: Array
    difference: Array


class OnePlusLambdaLambda(SingleParent):
    """Mutate strongly, then repair the best mutant by crossover with the parent.

    A generation draws one number l from Bin(n, lambda / n), and makes ceil(lambda) mutants that
    each flip l bits. As many crossovers then take each bit of a best mutant with probability
    1 / lambda. A best crossover replaces the parent unless it is worse. Mutants and crossovers
    come in separate batches.

    Args:
        space: `Bits(n)`.
        offspring: lambda; by default 2 ln(n + 1), but at most n.
        control: `OneFifthOffspring()` or `HeavyTailedOffspring()`, to change lambda.
        frugal: The "practice-aware" form (Carvalho Pinto and Doerr 2018). Mutation and crossover
            are drawn again until they change a bit, copies of the best mutant are not evaluated,
            and that mutant competes with the crossovers.
    """

    space: Bits
    _: KW_ONLY
    offspring: int | None = static(default=None)
    control: ops.OffspringControl | None = None
    frugal: bool = static(default=False)

    def __post_init__(self) -> None:
        checks.instance(self, "space", self.space, Bits, "Bits(n)")
        check_sizes(self, most=self.space.n)
        if self.control and not (self.control.most is None or checks.is_traced(self.control.most)):
            checks.as_number(self, "control.most", self.control.most, 1, self.space.n)
        checks.choice(self, "frugal", (False, True))

    @property
    def batch_size(self) -> int:
        return self.control.batch if self.control else math.ceil(self._first_size)

    def midway(self, state: SingleParentState) -> Array:
        assert state.contest is not None
        return (state.contest.seen > 0) | (state.memory.crossovers > 0)

    @property
    def _first_size(self) -> float:
        n = self.space.n
        return 1 if self.control else self.offspring or min(2 * math.log(n + 1), n)

    def _init(self, key: Array) -> SingleParentState:
        blank, zero = self.space.placeholder(), jnp.int32(0)
        phase = Phase(zero, zero, blank)
        return SingleParentState(blank, phase, jnp.float32(self._first_size), Contest(blank))

    def _ask(self, key: Array, state: SingleParentState) -> Batch:
        size_key, strength_key, child_key, sample_key = random.streams(key, 4)
        space, rows, phase = self.space, self.batch_size, state.memory
        size, crossing = self._size(size_key, state, self.control), phase.crossovers > 0

        def draw_strength(_: Array) -> Array:
            sample = flips.at_least_one if self.frugal else flips.independently
            return packed.count_ones(sample(strength_key, space, size / space.n, 1)[0])

        def cross(_: Array) -> Array:
            bias = jnp.where(crossing, 1 / size, 0)
            if self.frugal:
                return flips.some_but_not_all(child_key, space, phase.difference, bias, rows)
            return phase.difference & flips.independently(child_key, space, bias, rows)

        strength = when(~self.midway(state), draw_strength, phase.strength)
        changes = flips.exactly(child_key, space, jnp.where(crossing, 0, strength), rows)
        children = state.parent ^ when(crossing, cross, changes)
        wanted = jnp.where(crossing, phase.crossovers, whole(size))
        return self._hand_out(sample_key, state, children, wanted, (size, strength, wanted))

    def _tell(
        self, key: Array, state: SingleParentState, batch: Batch, costs: Cost
    ) -> SingleParentState:
        tie_key, count_key = random.streams(key, 2)
        (size, strength, wanted), phase = batch.extra, state.memory
        best = self._judge(tie_key, state, batch, costs)
        pending = state.replace(
            offspring=size, memory=phase.replace(strength=strength), contest=best
        )

        crossovers = self._count_crossovers(count_key, size, strength)
        rival = best.replace(seen=jnp.int32(0), better=jnp.minimum(best.better, 1))
        mutated = pending.replace(
            memory=Phase(strength, crossovers, best.genome ^ state.parent),
            contest=rival if self.frugal else best.emptied(),
        )

        ended = state.replace(memory=phase.replace(crossovers=jnp.int32(0)), contest=best.emptied())
        accepted = ended.replace(parent=best.genome, cost=best.cost)
        ended = select(best.cost <= state.cost, accepted, ended)
        if self.control:
            ended = ended.replace(offspring=self.control.learn(self.space.n, size, best.better))

        after = select((phase.crossovers == 0) & (crossovers > 0), mutated, ended)
        return select(self.started(state), select(best.seen < wanted, pending, after), accepted)

    def _count_crossovers(self, key: Array, size: Array, strength: Array) -> Array:
        """The frugal form leaves out those that would equal the mutant."""
        if not self.frugal:
            return whole(size)
        bias = 1 / size
        copies = jnp.exp(strength * jnp.log(bias)) / -jnp.expm1(strength * jnp.log1p(-bias))
        differs = jnp.where(strength > 1, jnp.maximum(1 - copies, 0), 0)
        chosen = flips.independently(key, self.space, differs, 1)[0]
        return packed.count_ones(chosen & packed.prefix(whole(size), self.space.words))
