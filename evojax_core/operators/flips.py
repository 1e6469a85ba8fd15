"""Random sets of positions, as packed masks with a row for each child."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_core.core import packed, random
from evojax_core.core.control import any_run, materialize, when
from evojax_core.spaces import Bits

_BLOCK_WORDS = 32
_BLOCK_BITS = _BLOCK_WORDS * packed.WORD
_DIGITS = 8
_FEW = 32


def rarely(key: Array, space: Bits, rate: Any, rows: int) -> Array:
    """Each position independently with probability `rate`, in time proportional to it.

    The gaps between positions are geometric, so the sampler jumps from one to the next, for as
    many as there are. Blocks of 1024 bits do so separately, which keeps the work linear in n.
    """
    rate = jnp.float32(rate)[..., None]
    block_words, block_bits = min(space.words, _BLOCK_WORDS), min(space.n, _BLOCK_BITS)
    shape = (rows, -(-space.words // block_words))
    jumps = 8 if shape[1] == 1 else 4

    def flip_more(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        flips, last, draw = carry
        chance = random.unit_interval(random.bits(key, (1, jumps, *shape), draw), jnp.float32)
        skipped = jnp.fmin(jnp.log1p(-chance) / jnp.log1p(-rate), block_bits)
        for gap in materialize(skipped.astype(jnp.int32) + 1):
            last = last + gap
            flips ^= packed.one_hot(last, block_words)
        return flips, jnp.minimum(last, block_bits), draw + 1

    flips = jnp.zeros((*shape, block_words), jnp.uint32)
    carry = flip_more((flips, jnp.full(shape, -1, jnp.int32), jnp.int32(0)))
    flips, _, _ = lax.while_loop(lambda c: any_run(c[1] < block_bits - 1), flip_more, carry)
    return space.trim(flips.reshape(rows, -1)[:, : space.words])


def independently(key: Array, space: Bits, rate: Any, rows: int) -> Array:
    """`rarely`, but fast at any `rate`, which may differ between the rows.

    A word of fair coins is ORed in for each 1 among the first binary digits of a high rate, and
    ANDed in for each 0. `rarely` adds what those digits leave over.
    """
    coin_key, rest_key = random.streams(key, 2)
    rate = jnp.float32(rate)
    least = jnp.minimum(rate, 1 - rate)
    is_dense = least * min(space.n, _BLOCK_BITS) > 4
    digits = jnp.where(is_dense, least * 2**_DIGITS, 0).astype(jnp.int32)
    covered = digits.astype(jnp.float32) / 2**_DIGITS
    flips = rarely(rest_key, space, (least - covered) / (1 - covered), rows)

    def add_coins(flips: Array) -> Array:
        mask = jnp.zeros_like(flips)
        for place, coins in enumerate(random.bits(coin_key, (_DIGITS, *flips.shape))):
            mask = jnp.where(digits[..., None] >> place & 1, mask | coins, mask & coins)
        return flips | mask

    flips = when(is_dense.any(), add_coins, flips)
    return space.trim(jnp.where(rate[..., None] > 0.5, ~flips, flips))


def first_success(key: Array, rate: Any, trials: Any, rows: int) -> Array:
    """The index of the first success, given that one of `trials` succeeds.

    A block is drawn and then a place in it, because one float32 cannot resolve a million places.
    """
    log_miss = jnp.log1p(-jnp.maximum(jnp.float32(rate), 1e-20))

    def among(chance: Array, count: Any) -> Array:
        place = jnp.log1p(chance * jnp.expm1(log_miss * jnp.float32(count))) / log_miss
        return jnp.clip(place.astype(jnp.int32), 0, count - 1)

    coarse, fine = random.uniform(key, (2, rows))
    start = among(coarse, trials) // _BLOCK_BITS * _BLOCK_BITS
    return start + among(fine, jnp.minimum(trials - start, _BLOCK_BITS))


def at_least_one(key: Array, space: Bits, rate: Any, rows: int) -> Array:
    """`independently`, given that it finds a position. Those after the first are unaffected."""
    first_key, rest_key = random.streams(key, 2)
    first = first_success(first_key, rate, space.n, rows)
    later = independently(rest_key, space, rate, rows) & ~packed.prefix(first, space.words)
    return later | packed.one_hot(first, space.words)


def some_but_not_all(key: Array, space: Bits, among: Array, rate: Array, rows: int) -> Array:
    """`independently` within the mask `among`, given that it takes some and leaves some."""
    side_key, change_key, rest_key = random.streams(key, 3)
    others = jnp.maximum(packed.count_ones(among) - 1, 1)
    # The first position is taken or left, and one of the others is the first to differ from it.
    taken = rate * -jnp.expm1(others * jnp.log(rate))
    left = (1 - rate) * -jnp.expm1(others * jnp.log1p(-rate))
    takes_first = random.uniform(side_key, (rows,)) * (taken + left) < taken
    rank = 1 + first_success(change_key, jnp.where(takes_first, 1 - rate, rate), others, rows)
    change = packed.nth_one(among, rank)
    before, at = packed.prefix(change, space.words), packed.one_hot(change, space.words)
    later = independently(rest_key, space, rate, rows) & ~(before | at)
    return among & (later | jnp.where(takes_first[:, None], before, at))


def exactly(key: Array, space: Bits, count: Any, rows: int, most: int | None = None) -> Array:
    """`count` distinct positions, which is at most `most` and may differ between the rows.

    Uniform positions are added until there are enough. No step favours any position, so all sets
    of that size are equally likely.
    """
    head_key, rest_key = random.streams(key, 2)
    count = jnp.asarray(count, jnp.int32)
    wanted = jnp.minimum(count, space.n - count)

    def head_start(_: Array) -> Array:
        mean = jnp.where(wanted > _FEW, wanted - 4 * jnp.sqrt(wanted), 0)
        flips = independently(head_key, space, mean / space.n, rows)
        return jnp.where((packed.count_ones(flips) <= wanted)[:, None], flips, 0)

    def add_more(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        flips, missing, draw = carry
        positions = random.integers(rest_key, (4, rows), space.n, draw)
        for position in jnp.where(np.arange(4)[:, None] < missing, positions, -1):
            flips |= packed.one_hot(position, space.words)
        return flips, wanted - packed.count_ones(flips), draw + 1

    flips = jnp.zeros((rows, space.words), jnp.uint32)
    if min(most or space.n, space.n // 2) > _FEW:
        flips = when((wanted > _FEW).any(), head_start, flips)
    carry = flips, wanted - packed.count_ones(flips), jnp.int32(0)
    flips, _, _ = lax.while_loop(lambda carry: any_run(carry[1] > 0), add_more, carry)
    return space.trim(jnp.where((wanted < count)[..., None], ~flips, flips))
