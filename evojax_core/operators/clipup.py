"""The ClipUp optimiser of Toklu, Liskowski and Srivastava (2020)."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from evojax_core.core import checks


def clipup(learning_rate: Any, max_speed: Any = None, momentum: Any = 0.9) -> Any:
    """An optax optimiser whose steps have a length in the units of x, whatever those of f.

    The velocity is v = momentum v - learning_rate g / |g|, shortened to at most `max_speed`,
    which by default is twice the learning rate.
    """
    if not checks.is_traced((learning_rate, max_speed, momentum)):
        checks.as_number("clipup", "learning_rate", learning_rate, 0, exclusive=True)
        checks.as_number("clipup", "momentum", momentum, 0, 1)
        if max_speed is not None:
            checks.as_number("clipup", "max_speed", max_speed, 0, exclusive=True)
    max_speed = 2 * learning_rate if max_speed is None else max_speed

    def update(gradient: Any, velocity: Any, params: Any = None) -> tuple[Any, Any]:
        direction, _ = _polar(gradient)
        heading, speed = _polar(
            jax.tree.map(lambda v, d: momentum * v - learning_rate * d, velocity, direction)
        )
        speed = jnp.minimum(speed, max_speed)
        velocity = jax.tree.map(lambda h, v: (speed * h).astype(v.dtype), heading, velocity)
        return velocity, velocity

    return optax.GradientTransformation(optax.tree.zeros_like, update)


def _polar(vector: Any) -> tuple[Any, Any]:
    """The direction of a pytree, or zeros if it has none, and its length."""
    largest = optax.tree.norm(vector, jnp.inf)  # dividing by it keeps the squares in range
    vector = jax.tree.map(lambda leaf: leaf / jnp.where(largest > 0, largest, 1), vector)
    length = jnp.maximum(optax.tree.norm(vector), 1)
    return jax.tree.map(lambda leaf: leaf / length, vector), largest * length
