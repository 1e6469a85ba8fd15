"""One episode of a policy."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core import random
from evojax_core.core.control import any_run, select
from evojax_core.core.rewriting import with_each_sine_once
from evojax_core.core.space import PyTree
from evojax_core.core.struct import Struct
from evojax_core.neuro.moments import is_float
from evojax_core.neuro.policy import Policy, decide

# Steps between two looks at whether every episode has ended. An accelerator waits for each look.
_STRETCH = 10


class Episode(Struct):
    """An episode so far. Once it is no longer `alive`, it stands still."""

    time: Array
    observation: PyTree
    state: PyTree
    memory: PyTree
    alive: Array
    total: Array
    evidence: PyTree


class Trajectory(Struct):
    """Each step of an episode, up to the environment's limit.

    Attributes:
        observations: What the policy saw, before any normalisation.
        states: The environment's states at those moments.
        actions: What it did.
        rewards: What it got; 0 after the end.
        alive: Whether the step belongs to the episode.
    """

    observations: PyTree
    states: PyTree
    actions: PyTree
    rewards: Array
    alive: Array


def _begin(policy: Policy, key: Array) -> Episode:
    observation, state = policy.environment.reset(random.standard_key(key, jnp.int32(0)))
    statistics, zero = policy.statistics, jnp.zeros((), policy.network.space.dtype)
    evidence = None if statistics is None else statistics.evidence(observation, jnp.bool(False))
    start = Episode(
        jnp.int32(0), observation, state, policy.reset(), jnp.bool(True), zero, evidence
    )
    # A reset may give 0 or float32 zeros where a step gives floats, or the model's own dtype.
    later = jax.eval_shape(lambda start: _unmasked_step(policy, key, start)[0], start)
    return jax.tree.map(lambda leaf, form: jnp.asarray(leaf, form.dtype), start, later)


def _unmasked_step(policy: Policy, key: Array, now: Episode) -> tuple[Episode, Any, Array]:
    policy_key, step_key = random.streams(key, 2)
    action, memory, is_broken = decide(
        policy, random.standard_key(policy_key, now.time), now.memory, now.observation
    )
    step_key = random.standard_key(step_key, now.time)
    results = with_each_sine_once(policy.environment.step, step_key, now.state, action)
    _check_step(results)
    observation, state, reward, *flags = results
    done = functools.reduce(jnp.logical_or, flags, now.time + 1 >= policy.environment.steps)
    reward = jnp.where(is_broken, jnp.nan, jnp.reshape(reward, ())).astype(now.total.dtype)
    after = now.replace(observation=observation, state=state, memory=memory)
    return after.replace(alive=~done.reshape(())), action, reward


def _check_step(results: Any) -> None:
    numbers = list(results[2:])
    is_right = len(numbers) >= 2 and jax.tree_util.all_leaves(numbers)
    is_right = is_right and all(jnp.size(number) == 1 for number in numbers)
    # A further float is more likely a discount than a flag.
    if not is_right or any(map(is_float, numbers[2:])):
        raise ValueError(
            "Environment: `step` must return (observation, state, reward, done), with one number "
            "each for the last two and at most some more booleans, but it returned "
            f"{jax.tree.map(jax.typeof, results)}."
        )


def _step(policy: Policy, key: Array, now: Episode, _: None) -> tuple[Episode, Trajectory]:
    after, action, reward = _unmasked_step(policy, key, now)
    reward, evidence = jnp.where(now.alive, reward, 0), now.evidence
    if policy.statistics is not None:
        seen = policy.statistics.evidence(now.observation, now.alive)
        evidence = jax.tree.map(jnp.add, evidence, seen)
    observation, state = select(
        now.alive, (after.observation, after.state), (now.observation, now.state)
    )
    alive, total = now.alive & after.alive, now.total + reward
    after = Episode(now.time + 1, observation, state, after.memory, alive, total, evidence)
    return after, Trajectory(now.observation, now.state, action, reward, now.alive)


def play(policy: Policy, key: Array) -> tuple[Array, PyTree]:
    """The return, and the evidence of what was observed. Vmapped episodes end with the last."""

    def go_on(now: Episode) -> Episode:
        stretch = min(_STRETCH, policy.environment.steps)
        return lax.fori_loop(0, stretch, lambda _, now: _step(policy, key, now, None)[0], now)

    end = lax.while_loop(lambda now: any_run(now.alive), go_on, _begin(policy, key))
    # One episode that diverges must not spoil the statistics for good.
    is_finite = jnp.isfinite(sum(leaf.sum() for leaf in jax.tree.leaves(end.evidence)))
    return end.total, jax.tree.map(lambda leaf: jnp.where(is_finite, leaf, 0), end.evidence)


@jax.jit
def record(policy: Policy, key: Array) -> Trajectory:
    step = functools.partial(_step, policy, key)
    return lax.scan(step, _begin(policy, key), length=policy.environment.steps)[1]
