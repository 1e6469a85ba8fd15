"""The one ordering of costs. Rank 0 is the best, and no index is favoured on a tie."""

from functools import partial

import jax.numpy as jnp
from jax import Array, lax

from evojax_core.core import random
from evojax_core.core.control import when
from evojax_core.core.cost import Cost

# Up to this size, comparing all pairs is faster than XLA's sort.
_SMALL = 128
_FEW_ROWS = 32


def draw_lots(key: Array, size: int, yields: Array | None) -> Array:
    """Random tie-breakers; the smaller wins, and those that yield come after all others."""
    lots = random.bits(key, (size,)) >> 1
    return lots if yields is None else lots | (yields.astype(jnp.uint32) << 31)


def _lots(key: Array, size: int, yields: Array | None) -> Array:
    lots = draw_lots(key, size, yields)
    if size <= _SMALL:  # counting needs them distinct
        lots = (lots & ~jnp.uint32(_SMALL - 1)) | jnp.arange(size, dtype=jnp.uint32)
    return lots


def _count_better(costs: Cost, lots: Array) -> Array:
    rival, own = costs[:, None], costs[None]
    beaten = (rival < own) | (rival.ties(own) & (lots[:, None] < lots))
    return beaten.sum(0, dtype=jnp.int32)


def _by(values: Array, index: Array) -> Array:
    return lax.sort((values[index], index), is_stable=True)[1]


def _sort(costs: Cost, lots: Array) -> Array:
    """Stable sorts from the least significant key up: XLA sorts on one key far faster."""
    index = _by(lots, jnp.arange(len(lots), dtype=jnp.int32))
    index = when((costs.residual != 0).any(), partial(_by, costs.residual), index)
    return _by(costs.value, index)


def _invert(permutation: Array) -> Array:
    index = jnp.arange(len(permutation), dtype=jnp.int32)
    return jnp.zeros_like(index).at[permutation].set(index, unique_indices=True)


def ranks(key: Array, costs: Cost) -> Array:
    """The rank of each entry, with ties in random order."""
    size = len(costs.value)
    lots = _lots(key, size, None)
    return _count_better(costs, lots) if size <= _SMALL else _invert(_sort(costs, lots))


def order(key: Array, costs: Cost, yields: Array | None = None) -> Array:
    """Indices from best to worst. Ties are in random order, with those that `yields` marks last."""
    size = len(costs.value)
    lots = _lots(key, size, yields)
    return _invert(_count_better(costs, lots)) if size <= _SMALL else _sort(costs, lots)


def best(key: Array, costs: Cost) -> Array:
    """The index of a best entry, uniform among ties."""
    return costs.best(random.bits(key, costs.value.shape))[1]


def mean_ranks(costs: Cost) -> Array:
    """The rank of each entry, where tied entries share the mean of theirs."""
    size = len(costs.value)
    if size <= _SMALL:
        rival, own = costs[:, None], costs[None]
        return (jnp.where(rival < own, 1.0, 0.5 * rival.ties(own)).sum(0) - 0.5).astype(
            costs.value.dtype
        )
    index = jnp.arange(size, dtype=jnp.int32)
    by_cost = _sort(costs, index)
    ordered = costs[by_cost]
    differs = ~ordered[1:].ties(ordered[:-1])
    first = lax.cummax(jnp.where(jnp.pad(differs, (1, 0)), index, 0))
    last = lax.cummin(jnp.where(jnp.pad(differs, (0, 1)), index, size - 1), reverse=True)
    return jnp.zeros_like(costs.value).at[by_cost].set((first + last) / 2, unique_indices=True)


def lexicographic(digits: Array) -> Array:
    """For each row of words, the number of rows that come strictly before it."""
    size, words = digits.shape
    if size <= _FEW_ROWS:
        first_less = jnp.where(digits[:, None] < digits, jnp.arange(words), words).min(-1)
        return (first_less < first_less.T).sum(0, dtype=jnp.int32)
    index = jnp.arange(size, dtype=jnp.int32)
    by_digits, _ = lax.scan(lambda i, word: (_by(word, i), None), index, digits.T, reverse=True)
    ordered = digits[by_digits]
    differs = (ordered != jnp.roll(ordered, 1, 0)).any(-1)
    return lax.cummax(jnp.where(differs, index, 0))[_invert(by_digits)]
