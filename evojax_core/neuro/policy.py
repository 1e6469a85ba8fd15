"""From observations to actions."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from evojax_core.core import random
from evojax_core.core.space import PyTree
from evojax_core.core.struct import Struct, static
from evojax_core.neuro.environment import Environment
from evojax_core.neuro.moments import Moments
from evojax_core.neuro.network import Network


class Policy(Struct):
    """A network with its parameters `x`, its observation statistics and its rule for acting.

    It is a pytree, and works under `jit` and `vmap`. The model runs in evaluation mode.
    """

    network: Network
    x: PyTree
    statistics: Moments | None
    carry: PyTree
    environment: Environment
    action: Callable[[Array, Any], Any] | None = static()
    batch_axis: bool = static()

    def __call__(self, observation: PyTree, key: Array | int = 0) -> Any:
        """The action for one observation, for a model that remembers nothing."""
        return _act(self, random.as_key("Policy", key), _read(observation))

    def reset(self) -> PyTree:
        """The memory at the start of an episode: the carry, and the model's own variables."""
        return self.carry, self.network.state

    def step(self, memory: PyTree, observation: PyTree, key: Array | int = 0) -> tuple[Any, PyTree]:
        """The action and the next memory. `key` matters only if the model or `action` is random."""
        return decide(self, random.as_key("Policy", key), memory, _read(observation))[:2]


def _read(observation: PyTree) -> PyTree:
    return jnp.asarray(observation, float) if isinstance(observation, list) else observation


def model_inputs(carry: PyTree, observation: PyTree, batch_axis: bool) -> tuple[Any, ...]:
    inputs = (observation,) if carry is None else (carry, observation)
    return jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], inputs) if batch_axis else inputs


def _decide(policy: Policy, key: Array, memory: PyTree, observation: PyTree) -> Any:
    """The action, the next memory, and whether the model's output had a NaN."""
    (model_key, action_key), (carry, state) = random.streams(key, 2), memory
    if policy.statistics is not None:
        observation = policy.statistics.normalize(observation)
    inputs = model_inputs(carry, observation, policy.batch_axis)
    output, state = policy.network.step(policy.x, state, model_key, False, *inputs)
    if policy.batch_axis:
        output = jax.tree.map(lambda leaf: leaf[0] if leaf.shape[:1] == (1,) else leaf, output)
    if carry is not None:
        is_pair = isinstance(output, tuple | list) and len(output) == 2
        if not is_pair or _shapes(output[0]) != _shapes(carry):
            raise ValueError(
                f"Control: with a carry of {_shapes(carry)}, model(carry, observation) must return "
                f"(carry, output) as flax's cells do, but it returned {_shapes(output)}."
            )
        carry, output = output
    if policy.action is None:
        action = policy.environment.action(output)
    else:
        action = policy.action(random.standard_key(action_key, jnp.int32(0)), output)
    arrays = [leaf for leaf in jax.tree.leaves(output) if isinstance(leaf, jax.Array)]
    return action, (carry, state), sum(jnp.isnan(leaf).sum() for leaf in arrays) > 0


decide = jax.jit(_decide)


@jax.jit
def _act(policy: Policy, key: Array, observation: PyTree) -> Any:
    action, (carry, state), _ = _decide(policy, key, policy.reset(), observation)
    if carry is not None or policy.network.has_written(state):
        raise TypeError(
            "Policy: the model is recurrent. Start from memory = policy.reset(), and call "
            "action, memory = policy.step(memory, observation)."
        )
    return action


def _shapes(tree: PyTree) -> Any:
    return jax.tree.map(jnp.shape, tree)
