"""A small search for the contract checks to examine."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.random import key

from evojax_core.core.algorithm import Algorithm, Batch
from evojax_core.wrappers.monitored import MonitoredState


def flat(x: Any) -> Array:
    return jnp.concatenate([jnp.ravel(leaf).astype(float) for leaf in jax.tree.leaves(x)])


def bowl(x: Any) -> Array:
    """A cost for a candidate of any space, with few ties."""
    genes = flat(x)
    return jnp.sum(jnp.sqrt(jnp.arange(len(genes)) + 2.0) * (genes - 0.75) ** 2)


batch_bowl = jax.jit(jax.vmap(bowl))


def searched(state: Any) -> Any:
    """The state without the logs, which also record what the search ignores."""
    return searched(state.inner) if isinstance(state, MonitoredState) else state


def step(
    algorithm: Algorithm[Any], step_key: Array, state: Any, cost: Any = batch_bowl
) -> tuple[Any, Batch]:
    ask_key, tell_key = jax.random.split(step_key)
    batch = algorithm.ask(ask_key, state)
    return algorithm.tell(tell_key, state, batch, cost(batch.x)), batch


def history(algorithm: Algorithm[Any], steps: int = 12, cost: Any = batch_bowl) -> list[Any]:
    """The first state, and the state after each step."""
    states = [algorithm.init(key(0))]
    for number in range(steps):
        states.append(step(algorithm, key(number + 1), states[-1], cost)[0])
    return states


def equal(a: Any, b: Any) -> bool:
    return jax.tree.all(jax.tree.map(np.array_equal, a, b))


def assert_close(a: Any, b: Any, what: str) -> None:
    """Equal integers, and floats equal to rounding."""
    for (path, left), right in zip(jax.tree.leaves_with_path(a), jax.tree.leaves(b), strict=True):
        tolerance = 0.0
        if jnp.issubdtype(left.dtype, jnp.floating):
            tolerance = max(1e-4, 2 * float(jnp.finfo(left.dtype).eps))
        left, right = np.asarray(left, np.float64), np.asarray(right, np.float64)
        message = f"{what} differ at {jax.tree_util.keystr(path)}"
        np.testing.assert_allclose(left, right, tolerance, tolerance, err_msg=message)


def assert_finite(state: Any, when: str) -> None:
    for path, leaf in jax.tree.leaves_with_path(state):
        assert np.isfinite(leaf).all(), f"state{jax.tree_util.keystr(path)} is not finite {when}"
