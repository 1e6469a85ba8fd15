"""What strategies share that hand an estimated gradient to an optax optimiser."""

import abc
from dataclasses import KW_ONLY
from typing import Any, TypeVar

import jax.numpy as jnp
import optax
from jax import Array

from evojax_core.algorithms.continuous.perturbed_mean import MeanState, PerturbedMean
from evojax_core.core import checks
from evojax_core.core.struct import static

SIGMA_SHARE = 0.1  # the default sigma, as a share of the space's scale


class OpenAIESState(MeanState):
    optimizer_state: Any


D = TypeVar("D", bound=OpenAIESState)


class GradientDescent(PerturbedMean[D], abc.ABC):
    """The optimiser works in units of the space's scale, which is 1 for `Real`."""

    _: KW_ONLY
    optimizer: Any = static(default=optax.adam)
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive(self, "learning_rate", optional=True)
        if self.learning_rate is not None and not callable(self.optimizer):
            fix = "The optimizer has its own; leave it out, or pass optimizer=optax.adam uncalled"
            raise ValueError(checks.complaint(self, "learning_rate", self.learning_rate, fix))
        examples = "optax.adam(0.01), or optax.adam with a learning_rate"
        checks.instance(self, "optimizer", self._optimizer, optax.GradientTransformation, examples)

    @property
    def _default_rate(self) -> Any:
        return 0.01

    @property
    def _optimizer(self) -> Any:
        if not callable(self.optimizer):
            return self.optimizer
        rate = self.learning_rate
        return self.optimizer(self._default_rate if rate is None else rate)

    def _start(self, key: Array) -> tuple[Array, Any]:
        """The mean and the optimiser's state."""
        mean = self._first_mean(key)
        return mean, self._optimizer.init(self.space.layout.split(mean / self.space.scale))

    def _descend(self, state: D, gradient: Array) -> D:
        # Masks and layer-wise optimisers need the user's own structure.
        split, scale = self.space.layout.split, self.space.scale
        step, optimizer_state = self._optimizer.update(
            split(gradient.astype(self.space.dtype)),
            state.optimizer_state,
            split(state.mean / scale),
        )
        mean = self._moved(state.mean, scale * self.space.encode(step))
        return state.replace(mean=mean, optimizer_state=optimizer_state)


class ScheduledDescent(GradientDescent[OpenAIESState], abc.ABC):
    """sigma is fixed or a schedule, so the noise may have a low `rank`."""

    _: KW_ONLY
    rank: int | None = static(default=None)

    def _check_sigma(self) -> None:
        if not checks.schedule(self, "sigma"):
            super()._check_sigma()

    def _sigma_at(self, generation: Array) -> Array:
        sigma = self.sigma(generation) if callable(self.sigma) else self.sigma
        return self.space.steps(sigma, SIGMA_SHARE)

    def _sigma(self, state: OpenAIESState) -> Array:
        return self._sigma_at(state.generation)

    @property
    def _first_sigma(self) -> Array:
        return self._sigma_at(jnp.int32(0))

    def _init(self, key: Array) -> OpenAIESState:
        return OpenAIESState(*self._start(key))
