"""Reinforcement learning: the return of a policy."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import checks, random
from evojax_core.core.space import PyTree
from evojax_core.core.struct import internal, static
from evojax_core.neuro import episode
from evojax_core.neuro.environment import as_environment
from evojax_core.neuro.moments import Moments, is_float
from evojax_core.neuro.network import Network, as_network, first_carry
from evojax_core.neuro.policy import Policy, model_inputs
from evojax_core.neuro.task import NetworkTask


class Control(NetworkTask):
    """Maximise a policy's mean return over some episodes.

    Args:
        network: A linen or NNX model that maps one observation to an output, or a `Network`.
        simulation: A gymnax name, what `gymnax.make` returns, or an `Environment`.
        episodes: How many make up one evaluation.
        common: Whether the candidates of a generation meet the same random numbers.
        normalize: Whether the model sees float observations standardised by the running
            statistics of all those in training. Weights then come as `WithStatistics`.
        action: `action(key, output)` in place of the environment's rule, such as
            `jax.random.categorical` to sample from logits.
        carry: The first carry of a recurrent model, which maps (carry, observation) to
            (carry, output). By default that of its `initialize_carry`, if it has one.
        batch_axis: Whether the model needs a leading batch axis on its inputs.
        test_episodes: How many `test` plays.
    """

    maximize = True

    simulation: Any
    _: KW_ONLY
    episodes: int = static(default=1)
    common: bool = static(default=True)
    normalize: bool = static(default=False)
    action: Callable[[Array, Any], Any] | None = static(default=None)
    carry: PyTree = None
    batch_axis: bool = static(default=False)
    test_episodes: int = static(default=100)
    moments: Moments | None = internal()
    start_carry: PyTree = internal()

    def __post_init__(self) -> None:
        checks.count(self, "episodes")
        checks.count(self, "test_episodes")
        for name in ("common", "normalize", "batch_axis"):
            checks.choice(self, name, (False, True))
        if not (self.action is None or callable(self.action)):
            fix = "Pass a function of a key and the model's output"
            raise TypeError(checks.complaint(self, "action", self.action, fix))
        self._set(simulation=as_environment(self.simulation))
        start = self.simulation.reset(jax.random.key(0))
        if not isinstance(start, tuple | list) or len(start) != 2:
            raise ValueError("Environment: `reset` must return the pair (observation, state).")
        observation = jax.tree.map(jnp.asarray, start[0])
        self._fit_network(observation)
        if self.normalize:
            if not any(map(is_float, jax.tree.leaves(observation))):
                fix = "Only floats are normalised, and the observations have none; cast them"
                raise ValueError(checks.complaint(self, "normalize", True, fix))
            self._set(moments=Moments.near(observation, self.space.dtype))

    def _fit_network(self, observation: PyTree) -> None:
        model, carry = self.network, self.carry
        if carry is None:
            if isinstance(model, Network):
                model = model.model(model.space.decode(model.space.placeholder()))
            carry = first_carry(model, jax.tree.leaves(observation)[0].shape)
        inputs = model_inputs(carry, observation, self.batch_axis)
        self._set(network=as_network(self.network, *inputs), start_carry=carry)

    def policy(self, weights: PyTree) -> Policy:
        """A function from an observation to an action, which keeps the statistics it needs."""
        task, x = self._unpacked(weights)
        return task._policy(x)

    def model(self, weights: PyTree) -> Any:
        """`Network.model`. Refused with `normalize`, where the model alone would misbehave."""
        if self.normalize:
            raise ValueError(
                "Control.model: this model expects normalised observations. Use task.policy("
                "weights), or task.network.model(weights.x) with weights.statistics.normalize."
            )
        return self.network.model(self._unpacked(weights)[1])

    def rollout(self, weights: PyTree, key: Array | int = 0) -> episode.Trajectory:
        """Every step of one episode, to look at."""
        return episode.record(self.policy(weights), random.as_key("Control.rollout", key))

    @property
    def statistics(self) -> Moments | None:
        return self.moments

    def using(self, statistics: Any) -> Self:
        return self.altered(moments=statistics)

    def shared(self, key: Array) -> Self:
        return super().shared(key) if self.common else self

    def _policy(self, x: PyTree) -> Policy:
        parts = self.moments, self.start_carry, self.simulation, self.action, self.batch_axis
        return Policy(self.network, x, *parts)

    def _play(self, key: Array, x: PyTree, count: int) -> tuple[Array, Any]:
        def play(number: Array) -> tuple[Array, Any]:
            return episode.play(self._policy(x), random.standard_key(key, number))

        if count == 1:
            return play(jnp.int32(0))
        returns, evidence = jax.vmap(play)(jnp.arange(count, dtype=jnp.int32))
        return returns.mean(), jax.tree.map(lambda leaf: leaf.sum(0), evidence)

    def _trial(self, key: Array, x: PyTree) -> tuple[Array, Any]:
        return self._play(key, x, self.episodes)

    def _test(self, key: Array, x: PyTree) -> Array:
        return self._play(key, x, self.test_episodes)[0]
