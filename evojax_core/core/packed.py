"""Bit strings packed in uint32 words: position i is bit i % 32 of word i // 32."""

import jax.numpy as jnp
from jax import Array, lax

WORD = 32


def word_count(size: int) -> int:
    return -(-size // WORD)


def pack(flags: Array) -> Array:
    """bool[..., n] to words; the unused bits of the last word are 0."""
    *leading, size = flags.shape
    padded = jnp.pad(flags, [(0, 0)] * len(leading) + [(0, -size % WORD)])
    grouped = padded.reshape(*leading, word_count(size), WORD)
    values = jnp.uint32(1) << jnp.arange(WORD, dtype=jnp.uint32)
    return jnp.where(grouped, values, 0).sum(-1, dtype=jnp.uint32)


def unpack(words: Array, size: int) -> Array:
    """Words to bool[..., size]."""
    values = jnp.uint32(1) << jnp.arange(WORD, dtype=jnp.uint32)
    flags = (words[..., None] & values) != 0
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
