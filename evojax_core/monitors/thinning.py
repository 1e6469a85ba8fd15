"""How a log of fixed length covers a run of any length."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from evojax_core.core import checks


def slot_ends(length: int) -> Array:
    """The last count that each slot covers: one each for half of them, then geometric steps."""
    exact = length // 2
    later = np.geomspace(exact, checks.MAX_COUNT, length - exact + 1)[1:].round()
    return jnp.asarray(np.concatenate([np.arange(1, exact + 1), later]), jnp.int32)
