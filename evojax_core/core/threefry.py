"""The random bit generator: Threefry-4x32 in counter mode (Salmon et al. 2011).

JAX folds a block's four output words into one. Keeping them all, with the 13 rounds that
Random123 publishes test vectors for, is several times faster on CPU than JAX's generators.
Random123's authors know of no statistical flaw from 12 rounds on. The cipher needs only 32-bit
addition, rotation and xor, which every device has.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

_ROUNDS = 13
_ROTATIONS = ((10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20))
_PARITY = np.uint32(0x1BD11BDA)


def _mix(a: Array, b: Array, rotation: int) -> tuple[Array, Array]:
    a = lax.add(a, b)
    left = lax.shift_left(b, np.uint32(rotation))
    right = lax.shift_right_logical(b, np.uint32(32 - rotation))
    return a, lax.bitwise_xor(lax.bitwise_or(left, right), a)


@jax.jit
def encrypt(key: Sequence[Array], counter: Sequence[Array]) -> Array:
    """Four key words and four counter words give uint32[..., 4]; the inputs broadcast."""
    schedule = [*key, key[0] ^ key[1] ^ key[2] ^ key[3] ^ _PARITY]
    a, b, c, d = jnp.broadcast_arrays(*(word + key[i] for i, word in enumerate(counter)))
    for index in range(_ROUNDS):
        first, second = _ROTATIONS[index % 8]
        (a, b), (c, d) = _mix(a, b, first), _mix(c, d, second)
        b, d = d, b
        if index % 4 == 3:
            shift = index // 4 + 1
            a, b, c, d = (word + schedule[(shift + i) % 5] for i, word in enumerate((a, b, c, d)))
            d += np.uint32(shift)
    b, d = d, b  # an odd number of rounds has left them exchanged
    # XLA would run the rounds once per word for `stack`. With selects it runs them once per block.
    slot = np.arange(4)
    low = jnp.where(slot == 0, a[..., None], b[..., None])
    high = jnp.where(slot == 2, c[..., None], d[..., None])
    return jnp.where(slot < 2, low, high)
