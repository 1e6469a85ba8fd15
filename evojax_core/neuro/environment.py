"""Environments as two pure functions."""

import functools
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks
from evojax_core.core.struct import Struct, static


class Environment(Struct):
    """Any simulation that JAX can trace.

    Args:
        reset: `reset(key)` gives (observation, state), each an array or a pytree.
        step: `step(key, state, action)` gives (observation, state, reward, done). Several flags
            may stand for `done`, such as terminated and truncated; any of them ends the episode.
        steps: The most steps in an episode.
        actions: The number of discrete actions, of which the model's largest output picks one; a
            pair (lower, upper) that clips its outputs and has their shape; or None to pass the
            output on as it is.
    """

    reset: Callable[[Array], Any] = static()
    step: Callable[..., Any] = static()
    _: KW_ONLY
    steps: int = static()
    actions: Any = None
    choices: int | None = static(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("reset", "step"):
            checks.instance(self, name, getattr(self, name), Callable, "a function")
        checks.count(self, "steps")
        if isinstance(self.actions, tuple | list) and len(self.actions) == 2:
            bounds = np.broadcast_arrays(*(np.asarray(bound, float) for bound in self.actions))
            if not np.all(bounds[0] <= bounds[1]):
                fix = "Pass (lower, upper) with lower <= upper"
                raise ValueError(checks.complaint(self, "actions", self.actions, fix))
            self._set(actions=tuple(map(jnp.asarray, bounds)), choices=None)
        elif self.actions is not None:
            checks.count(self, "actions")
            self._set(choices=self.actions)
        else:
            self._set(choices=None)

    def action(self, output: Any) -> Any:
        """The action that a model's output stands for."""
        if self.actions is None:
            return output
        shape = (self.choices,) if self.choices else self.actions[0].shape
        # Bounds that are plain numbers hold for any number of outputs.
        fits = hasattr(output, "shape") and (not shape or output.size == np.prod(shape))
        if not fits:
            found = getattr(output, "shape", type(output).__name__)
            raise ValueError(
                f"Control: the model's output is {found}, but the environment needs {shape}. Give "
                "the last layer that size, and flatten an observation with several axes; or pass "
                "`action`. If the model needs a batch axis, pass batch_axis=True."
            )
        if self.choices:
            return output.argmax().astype(jnp.int32)
        lower, upper = self.actions
        return jnp.clip(output.reshape(shape or output.shape).astype(lower.dtype), lower, upper)


def as_environment(given: Any) -> Environment:
    """From an `Environment`, a gymnax name, a gymnax environment, or one with its parameters."""
    if isinstance(given, Environment):
        return given
    if isinstance(given, str):
        return _named(given)
    simulation, params = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    if not hasattr(simulation, "default_params"):
        fix = "Pass a gymnax name, what gymnax.make returns, or a neuro.Environment"
        raise TypeError(checks.complaint("Control", "environment", given, fix))
    return _from_gymnax(simulation, simulation.default_params if params is None else params)


def _gymnax() -> Any:
    try:
        import gymnax
    except ModuleNotFoundError as error:
        fix = 'Run `pip install ".[neuro]"` in the clone of evojax_core'
        raise ModuleNotFoundError(f"Control: gymnax is not installed. {fix}.") from error
    return gymnax


@functools.cache
def _named(name: str) -> Environment:
    return _from_gymnax(*_gymnax().make(name))


def _from_gymnax(simulation: Any, params: Any) -> Environment:
    gymnax = _gymnax().environments
    # `step` also starts a new episode at every call, which nothing here needs.
    is_plain = getattr(type(simulation), "step", None) is gymnax.environment.Environment.step

    def reset(key: Array) -> Any:
        return simulation.reset(key, params)

    def step(key: Array, state: Any, action: Any) -> Any:
        if not is_plain:
            return simulation.step(key, state, action, params)[:5]
        observation, state, reward, ended, _ = simulation.step_env(key, state, action, params)
        return observation, state, reward, ended, simulation.is_truncated(state, params)

    space, actions = simulation.action_space(params), None
    if isinstance(space, gymnax.spaces.Discrete):
        actions = space.n
    elif isinstance(space, gymnax.spaces.Box):
        actions = tuple(np.broadcast_to(bound, space.shape) for bound in (space.low, space.high))
    return Environment(reset, step, steps=params.max_steps_in_episode, actions=actions)
