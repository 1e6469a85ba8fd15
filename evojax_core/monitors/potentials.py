"""Ready-made potentials for `Drift`. Those with an `optimum` take the problem's by default."""

import abc
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks, packed
from evojax_core.core.cost import Cost, cost_dtype
from evojax_core.core.monitor import Search
from evojax_core.core.struct import Struct, static
from evojax_core.spaces import Bits, Continuous
from evojax_core.spaces.layout import read_tree


class Potential(Struct, abc.ABC):
    @abc.abstractmethod
    def __call__(self, search: Search, state: Any) -> Array:
        """One number, which is 0 at the goal."""


class OfState(Potential):
    """A plain function of the state."""

    fn: Callable[[Any], Any] = static()

    def __call__(self, search: Search, state: Any) -> Array:
        return self.fn(state)


def _gaps(owner: Potential, search: Search, costs: Cost, genomes: Callable[[], Array]) -> Array:
    """How far each cost is from the target. Stored costs that may mislead are computed anew."""
    if search.target is None:
        raise ValueError(
            f"Drift: {type(owner).__name__} needs a target. Pass `target` or another potential."
        )
    if not search.reliable:
        assert search.problem is not None
        evaluate = jax.vmap(search.problem.evaluate, (None, None, 0))
        fitness = evaluate(jax.random.key(0), search.algorithm.space, genomes())
        costs = Cost.of(fitness.ravel(), search.maximize)
    return jnp.maximum(costs - search.target, 0)


class FitnessGap(Potential):
    """How far the current fitness is from the target, or else from the problem's optimum.

    Under noise or change, that is the true fitness of the algorithm's `solution`.
    """

    def __call__(self, search: Search, state: Any) -> Array:
        return _gaps(self, search, state.cost, lambda: search.algorithm._solution(state)[None])


class ExponentialSum(Potential):
    """The sum over the parents of exp(rate * fitness gap). It never reaches 0.

    A negative `rate` stresses the best members, and then progress *raises* the potential.
    """

    rate: float

    def __post_init__(self) -> None:
        checks.number(self, "rate")

    def __call__(self, search: Search, state: Any) -> Array:
        held = search.algorithm.held(state)
        if not held.parents:
            raise TypeError(f"ExponentialSum: {type(search.algorithm).__name__} has no parents.")
        gaps = _gaps(self, search, held.costs, lambda: held.genomes)
        return jnp.exp(self.rate * gaps[: held.parents]).sum()


class _Distance(Potential):
    _: KW_ONLY
    optimum: Any = None

    def __post_init__(self) -> None:
        self._set(optimum=read_tree(self.optimum))

    def _goal(self, search: Search, kind: Any) -> tuple[Array, Array | None]:
        space = search.algorithm.space
        checks.instance(self, "space", space, kind, "a potential that suits this space")
        if self.optimum is not None:
            return space.encode(self.optimum), None
        if search.problem is None:
            raise ValueError(f"{type(self).__name__}: pass `optimum` in a hand-written loop.")
        return search.problem.optimal(space)

    def _wrong_bits(self, search: Search, state: Any) -> Array:
        best, relevant = self._goal(search, Bits)
        wrong = search.algorithm._solution(state) ^ best
        return wrong if relevant is None else wrong & relevant


class Hamming(_Distance):
    """The genes in which the algorithm's `solution` differs from `optimum`, bar neutral ones."""

    def __call__(self, search: Search, state: Any) -> Array:
        if isinstance(search.algorithm.space, Bits):
            return packed.count_ones(self._wrong_bits(search, state))
        return (search.algorithm._solution(state) != self._goal(search, object)[0]).sum()


class WeightedHamming(_Distance):
    """The sum of `weights` over the wrong bits. The default 1 + i / n suits `Linear`."""

    weights: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.weights is None or checks.is_traced(self.weights)):
            weights = np.asarray(self.weights)
            if weights.dtype.kind not in "iuf" or not (np.isfinite(weights) & (weights >= 0)).all():
                fix = "Pass a number that is not negative for each bit"
                raise ValueError(checks.complaint(self, "weights", self.weights, fix))
            self._set(weights=weights.astype(float))

    def __call__(self, search: Search, state: Any) -> Array:
        space = search.algorithm.space
        wrong, n = space.decode(self._wrong_bits(search, state)), space.size
        weights = 1 + jnp.arange(1, n + 1) / n if self.weights is None else self.weights
        if np.shape(weights) != (n,):
            raise ValueError(f"WeightedHamming: weights has shape {np.shape(weights)}, not ({n},).")
        return jnp.where(wrong, weights, 0).sum()


class FrequencyDistance(_Distance):
    """The sum of each frequency's distance from the margin on the side of `optimum`."""

    def __call__(self, search: Search, state: Any) -> Array:
        model: Any = search.model(self)
        best, relevant = self._goal(search, Bits)
        distances = jnp.maximum(model.chance_to_differ(state, best) - model.margin, 0)
        return distances.sum(where=None if relevant is None else model.space.decode(relevant))


class LogDistance(_Distance):
    """ln(|solution - optimum| / precision), and 0 once it is that close."""

    precision: float = 1e-4

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive(self, "precision")

    def __call__(self, search: Search, state: Any) -> Array:
        offsets = search.algorithm._solution(state) - self._goal(search, Continuous)[0]
        offsets = jnp.abs(offsets).astype(cost_dtype())
        unit = jnp.maximum(offsets.max(), self.precision)  # squares would underflow or overflow
        length = jnp.log(jnp.square(offsets / unit).sum()) / 2 + jnp.log(unit)
        return jnp.maximum(length - jnp.log(self.precision), 0)
