"""Bit strings packed in uint32 words: position i is bit i % 32 of word i // 32."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_core.core.control import materialize

WORD = 32
_VALUES = np.uint32(1) << np.arange(WORD, dtype=np.uint32)


def word_count(size: int) -> int:
    return -(-size // WORD)


def spread(words: Array) -> Array:
    """Words to bool[..., words, 32]."""
    return (words[..., None] & _VALUES) != 0


def gather(flags: Array) -> Array:
    """bool[..., words, 32] to words."""
    return jnp.where(flags, _VALUES, 0).sum(-1, dtype=jnp.uint32)


def pack(flags: Array) -> Array:
    """bool[..., n] to words; the unused bits of the last word are 0."""
    *leading, size = flags.shape
    padded = jnp.pad(flags, [(0, 0)] * len(leading) + [(0, -size % WORD)])
    return gather(padded.reshape(*leading, word_count(size), WORD))


def unpack(words: Array, size: int) -> Array:
    """Words to bool[..., size]."""
    # A reader that XLA fused with this reshape would not be vectorised.
    flags = materialize(spread(words))
    return flags.reshape(*words.shape[:-1], words.shape[-1] * WORD)[..., :size]


def _offsets(position: Array | int, words: int) -> Array:
    return jnp.asarray(position, jnp.int32)[..., None] - WORD * jnp.arange(words, dtype=jnp.int32)


def one_hot(position: Array, words: int) -> Array:
    """Words with the bit at `position` set, or none if it is out of range."""
    # XLA defines a shift by 32 or more as 0, and negative offsets wrap to large ones.
    return jnp.uint32(1) << _offsets(position, words).astype(jnp.uint32)


def prefix(length: Array | int, words: int) -> Array:
    """Words with the first `length` bits set."""
    return (jnp.uint32(1) << jnp.clip(_offsets(length, words), 0, WORD).astype(jnp.uint32)) - 1


def count_ones(words: Array) -> Array:
    return lax.population_count(words).astype(jnp.int32).sum(-1, dtype=jnp.int32)


def count_by_position(rows: Array) -> Array:
    """int32[words, 32]: how many rows have each bit set. Each byte of a sum counts one bit."""
    blocks = -(-len(rows) // 255)
    rows = jnp.pad(rows, ((0, -len(rows) % blocks), (0, 0))).reshape(blocks, -1, 1, rows.shape[1])
    shifts = np.arange(8, dtype=np.uint32)[:, None]
    sums = ((rows >> shifts) & np.uint32(0x01010101)).sum(1, dtype=jnp.uint32)
    counts = ((sums[:, None] >> 8 * shifts[:4, None]) & 255).sum(0, dtype=jnp.int32)
    return counts.reshape(WORD, -1).T


def trailing_ones(words: Array) -> Array:
    """For each word, the ones below its first zero."""
    return lax.population_count(words & ~(words + 1)).astype(jnp.int32)


def nth_one(words: Array, ranks: Array) -> Array:
    """The positions of one genome's set bits with these 0-based ranks."""
    ends = jnp.cumsum(lax.population_count(words).astype(jnp.int32))
    word = jnp.minimum((ends <= ranks[:, None]).sum(-1, dtype=jnp.int32), len(words) - 1)
    above = lax.population_count(words[word][:, None] >> np.arange(WORD, dtype=np.uint32))
    is_passed = above.astype(jnp.int32) >= (ends[word] - ranks)[:, None]
    return WORD * word + is_passed.sum(-1, dtype=jnp.int32) - 1


def reverse(words: Array) -> Array:
    """Each word with its bits in the opposite order."""
    for shift in (1, 2, 4, 8, 16):
        low = np.uint32(0xFFFFFFFF // (2**shift + 1))
        words = ((words & low) << shift) | ((words >> shift) & low)
    return words
