"""Standard bit mutation at a rate that changes during the run."""

import abc
import math
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.scipy.special import xlog1py

from evojax_core.core import checks, random
from evojax_core.core.control import increment, select
from evojax_core.core.cost import Cost
from evojax_core.core.space import Space
from evojax_core.core.struct import Struct, static
from evojax_core.operators import flips
from evojax_core.operators.adaptive import AdaptiveMutation, Outcome, Situation
from evojax_core.spaces import Bits


class RateControl(AdaptiveMutation):
    @abc.abstractmethod
    def _rates(self, key: Array, n: int, rows: int, now: Situation) -> tuple[Any, Any]:
        """One rate or one for each child, and the children's settings."""

    def __call__(
        self, key: Array, space: Bits, genomes: Array, now: Situation
    ) -> tuple[Array, Any]:
        rate_key, flip_key = random.streams(key, 2)
        rates, settings = self._rates(rate_key, space.n, len(genomes), now)
        rates = jnp.fmin(jnp.fmax(rates, 0), 1)
        return genomes ^ flips.independently(flip_key, space, rates, len(genomes)), settings


class TimeDependentRate(RateControl):
    """The rate is `schedule(t)`, kept within [0, 1]. The first mutation has t = 0."""

    schedule: Callable[[Array], Any] = static()

    def __post_init__(self) -> None:
        checks.instance(self, "schedule", self.schedule, Callable, "a function of the generation")

    def _rates(self, key: Array, n: int, rows: int, now: Situation) -> tuple[Any, None]:
        return jnp.reshape(self.schedule(now.time), ()), None


class FitnessDependentRate(RateControl):
    """The rate is `rule(fitness of the parent)`, kept within [0, 1].

    Algorithms see only costs, so `maximize` must say whether the problem is maximised.
    """

    reads_values = True

    rule: Callable[[Array], Any] = static()
    _: KW_ONLY
    maximize: bool = static()

    def __post_init__(self) -> None:
        checks.instance(self, "rule", self.rule, Callable, "a function of the fitness")
        checks.choice(self, "maximize", (False, True))

    def _rates(self, key: Array, n: int, rows: int, now: Situation) -> tuple[Any, None]:
        fitness = jnp.where(now.cost.value == 0, 0, now.cost.value * (-1 if self.maximize else 1))
        return jnp.reshape(self.rule(fitness), ()), None


class SuccessBasedRate(RateControl):
    """The rate grows after a success and shrinks after a failure (Doerr, Doerr and Lengler 2019).

    A child that is no worse is a success, copies included. `state.memory` is the rate. Its start
    at 1/n, its limits of 1/n^2 and 1/2, and the default factor are our choices.

    Args:
        factor: A failure divides the rate by this.
        failures: How many failures undo one success. 4 is the one-fifth rule, and e - 1 is best
            on LeadingOnes.
    """

    factor: float = 1.05
    failures: float = math.e - 1

    def __post_init__(self) -> None:
        checks.number(self, "factor", 1, exclusive=True)
        checks.positive(self, "failures")

    def init(self, space: Bits) -> Array:
        return jnp.float32(min(1 / space.n, 0.5))

    def _rates(self, key: Array, n: int, rows: int, now: Situation) -> tuple[Array, None]:
        return now.memory, None

    def learn(self, key: Array, space: Bits, now: Situation, outcome: Outcome) -> Array:
        change = jnp.where(outcome.cost <= now.cost, self.factor**self.failures, 1 / self.factor)
        return jnp.clip(now.memory * change, 1 / space.n**2, 0.5)


class TwoRate(RateControl):
    """Half the children mutate at r / 2n and half at 2r / n (Doerr, Giessen, Witt and Yang 2019).

    With probability 1/2, r then moves as the best child's rate did, and otherwise it halves or
    doubles at random. It starts at 2 and stays within [2, n / 4]. `state.memory` is r.
    """

    def check(self, owner: object, name: str, space: Space) -> None:
        super().check(owner, name, space)
        checks.as_count(self, "n", space.size, 8)

    def check_offspring(self, owner: object, count: int | None) -> None:
        if count is None or count % 2:
            fix = "It needs a fixed, even number of children, as in OnePlusLambda(offspring=10)"
            raise ValueError(checks.complaint(owner, "mutation", self, fix))

    def init(self, space: Bits) -> Array:
        return jnp.float32(2)

    def _rates(self, key: Array, n: int, rows: int, now: Situation) -> tuple[Array, Array]:
        doubled = jnp.arange(rows) % 2 == 1
        return now.memory / n * jnp.where(doubled, 2, 0.5), doubled

    def learn(self, key: Array, space: Bits, now: Situation, outcome: Outcome) -> Array:
        doubles = outcome.setting ^ random.bernoulli(key, 0.25, ())
        return jnp.clip(now.memory * jnp.where(doubles, 2, 0.5), 2, space.n / 4)


class SelfAdaptiveRate(RateControl):
    """Each child multiplies or divides r by `factor`, and mutates at r / n (Doerr et al. 2018).

    The best child passes its r on, and the smaller r wins a tie. It starts at `factor` and stays
    within [factor, n / (2 factor)]. `state.memory` is r. The paper uses `OneCommaLambda`, and
    proves its bound for a factor of 32; the default is our choice.
    """

    factor: float = 1.2

    def __post_init__(self) -> None:
        checks.number(self, "factor", 1, exclusive=True)

    def check(self, owner: object, name: str, space: Space) -> None:
        super().check(owner, name, space)
        if not checks.is_traced(self.factor) and 2 * self.factor**2 > space.size:
            fix = f"With n = {space.size}, pass a factor of at most sqrt(n / 2)"
            raise ValueError(checks.complaint(self, "factor", self.factor, fix))

    def init(self, space: Bits) -> Array:
        return jnp.float32(self.factor)

    def _changed(self, strength: Array, raised: Array) -> Array:
        return jnp.where(raised, strength * self.factor, strength / self.factor)

    def _rates(self, key: Array, n: int, rows: int, now: Situation) -> tuple[Array, Array]:
        raised = random.bernoulli(key, 0.5, (rows,))
        return self._changed(now.memory, raised) / n, raised

    def yields(self, settings: Array) -> Array:
        return settings

    def learn(self, key: Array, space: Bits, now: Situation, outcome: Outcome) -> Array:
        limits = self.factor, space.n / (2 * self.factor)
        return jnp.clip(self._changed(now.memory, outcome.setting), *limits)


class Stagnation(Struct):
    """The strength r, and the children made with it since the last improvement."""

    strength: Array
    waited: Array


class StagnationDetection(RateControl):
    """Mutate at r / n, and raise r once no gain at distance r is likely (Rajabi and Witt 2020).

    That is after (n/r)^r (n/(n-r))^(n-r) ln(e n R) children without an improvement. r goes up to
    n/2, and back to 1 after an improvement. An equally good child is accepted only while r is 1.

    Args:
        caution: R, by default n. Make it at least the number of different fitness values.
    """

    caution: float | None = None

    def __post_init__(self) -> None:
        checks.number(self, "caution", 1, optional=True)

    def init(self, space: Bits) -> Stagnation:
        return Stagnation(jnp.int32(1), jnp.int32(0))

    def _rates(self, key: Array, n: int, rows: int, now: Situation) -> tuple[Array, None]:
        return now.memory.strength / n, None

    def accepts(self, now: Situation, child: Cost) -> Array:
        return jnp.where(now.memory.strength == 1, child <= now.cost, child < now.cost)

    def patience(self, n: int, strength: Any) -> Array:
        rate = jnp.float32(strength) / n
        log_chance = strength * jnp.log(rate) + xlog1py(n - strength, -rate)
        caution = n if self.caution is None else self.caution
        return jnp.exp(-log_chance) * (1 + math.log(n) + jnp.log(jnp.float32(caution)))

    def learn(self, key: Array, space: Bits, now: Situation, outcome: Outcome) -> Stagnation:
        strength, waited = now.memory.strength, increment(now.memory.waited, outcome.children)
        raised = Stagnation(jnp.minimum(strength + 1, max(space.n // 2, 1)), jnp.int32(0))
        memory = select(
            waited > self.patience(space.n, strength), raised, Stagnation(strength, waited)
        )
        return select(outcome.cost < now.cost, self.init(space), memory)
