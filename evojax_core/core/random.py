"""Fast samplers that take a JAX key of any kind.

A key is read as four words. Words 0 and 1 key the cipher. Words 2 and 3 join its counter, and
say which step of a loop and which consumer is drawing, so `at_step` and `streams` cost nothing.
The keys they return also work with `jax.random`.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import DTypeLike

from evojax_core.core import checks
from evojax_core.core.control import any_run, materialize
from evojax_core.core.threefry import encrypt

Shape = tuple[int, ...]
RunKey = tuple[Array, Array]  # separate words, which a loop need not slice apart in each round

_STREAM_MULTIPLIER = np.uint32(0x9E3779B1)


def as_key(owner: str, key: Any) -> Array:
    """A typed key, from a typed key, a raw uint32 key or an integer seed."""
    if isinstance(key, int | np.integer):
        # `jax.random.key` drops the upper half of a seed unless x64 is on.
        high, low = divmod(checks.as_count(owner, "key", key, 0, 2**64 - 1), 2**32)
        return jax.random.wrap_key_data(
            jnp.asarray(np.array([high, low], "u4")), impl="threefry2x32"
        )
    if isinstance(key, jax.Array | np.ndarray):
        if key.ndim == 0 and jnp.issubdtype(key.dtype, jax.dtypes.prng_key):
            return key  # type: ignore[return-value]
        if key.ndim == 0 and jnp.issubdtype(key.dtype, jnp.integer):
            return jax.random.key(key, impl="threefry2x32")
        if key.ndim == 1 and key.dtype == jnp.uint32:
            return jax.random.wrap_key_data(jnp.asarray(key))
    fix = "Pass one JAX key or an integer seed; `study` makes many runs from one key"
    raise TypeError(checks.complaint(owner, "key", key, fix))


def key_or_seed(owner: object, key: Any) -> Any:
    """A key as it is, or an integer seed as the uint32 that `for_call` expands inside `jit`."""
    if not isinstance(key, int | np.integer):
        return key
    if not 0 <= key < 2**32:
        raise ValueError(
            checks.complaint(owner, "key", key, "Pass a JAX key, or a seed below 2^32")
        )
    return np.uint32(key)


def for_call(key: Array, call: int) -> Array:
    """The key of `init`, `ask` or `tell`. One seed gives them independent keys."""
    if key.ndim or not jnp.issubdtype(key.dtype, jnp.integer):
        return key
    return _key(key.astype(jnp.uint32), jnp.uint32(call + 1), jnp.uint32(0), jnp.uint32(0))


def _words(key: Array) -> list[Array]:
    words = jax.random.key_data(key)
    if words.ndim != 1:
        raise TypeError(f"Expected one JAX key, got an array of shape {key.shape}. Use jax.vmap.")
    return [*jnp.unstack(words), *[jnp.uint32(0)] * (4 - len(words))]


def _key(*words: Array) -> Array:
    # Under `vmap`, XLA cancels a concatenation against `_words`, but not a `stack`.
    return jax.random.wrap_key_data(
        jnp.concatenate([word[None] for word in words]), impl="threefry4x32"
    )


def streams(key: Array, count: int) -> list[Array]:
    """Independent keys for the parts of one step.

    A stream is a 32-bit label, so this is for a few levels of nested calls. Use
    `jax.random.split` to carry a key through a loop.
    """
    *rest, stream = _words(key)
    return [_key(*rest, stream * _STREAM_MULTIPLIER + np.uint32(i + 1)) for i in range(count)]


def for_run(key: Array, index: Array | int) -> RunKey:
    """The key of one run. It shares no structure with `key`, or with other runs' keys."""
    key0, key1 = bits(key, (2,), index)
    return key0, key1


def at_step(run_key: RunKey, step: Array) -> Array:
    """The key for one round of a run's loop. `step` is unsigned."""
    key0, key1 = run_key
    if step.dtype == jnp.uint64:
        key0 += (step >> 32).astype(jnp.uint32)
    return _key(key0, key1, step.astype(jnp.uint32), jnp.uint32(0))


def bits(key: Array, shape: Shape, row: Array | int = 0) -> Array:
    """Uniform uint32 words. Each `row` of one key is an independent draw."""
    size = math.prod(shape)
    key0, key1, step, stream = _words(key)
    zero, block = np.uint32(0), jnp.arange(-(-size // 4), dtype=jnp.uint32)
    # Adding the step to the block stops XLA from moving the first rounds out of a run's loop,
    # where they would be stored and read back.
    words = encrypt((key0, key1, zero, zero), (jnp.uint32(row), step, block + step, stream))
    return materialize(words).ravel()[:size].reshape(shape)


def standard_key(key: Array, row: Array) -> Array:
    """A key of JAX's default kind, which every sampler in `jax.random` accepts."""
    return jax.random.wrap_key_data(bits(key, (2,), row), impl="threefry2x32")


def _words_per_float(dtype: DTypeLike) -> int:
    return 2 if jnp.dtype(dtype) == jnp.float64 else 1


def unit_interval(words: Array, dtype: DTypeLike) -> Array:
    """Read the rows of `words` as digits of numbers in (0, 1]. Small values keep every bit."""
    value: Any = 0.5
    for word in reversed(words):
        value = (word.astype(dtype) + value) * 2.0**-32
    return value


def uniform(key: Array, shape: Shape, dtype: DTypeLike = jnp.float32) -> Array:
    """Uniform numbers in (0, 1)."""
    value = unit_interval(bits(key, (_words_per_float(dtype), *shape)), dtype)
    return jnp.minimum(value, 1 - jnp.finfo(dtype).epsneg)


def _quarter_sine(x: Array) -> Array:
    """sin(pi x / 2) on [-1, 1], by its series: XLA's own sine is not vectorised on CPU."""
    total: Any = 0.0
    for k in reversed(range(11 if x.dtype == jnp.float64 else 6)):
        coefficient = (-1) ** k * (math.pi / 2) ** (2 * k + 1) / math.factorial(2 * k + 1)
        total = total * (x * x) + coefficient
    return x * total


def normal(key: Array, shape: Shape, dtype: DTypeLike = jnp.float32, row: Array | int = 0) -> Array:
    """Standard normal numbers, by the Box-Muller transform."""
    size = math.prod(shape)
    radial, angular = bits(key, (2, _words_per_float(dtype), -(-size // 2)), row)
    radius = jnp.sqrt(-2 * jnp.log(unit_interval(radial, dtype)))
    # Unsigned addition wraps, so adding a quarter turn gives the other coordinate exactly.
    turned = angular[0] + np.array([[0], [2**30]], np.uint32)
    quarters = lax.bitcast_convert_type(turned, jnp.int32).astype(dtype) * 2.0**-30
    for word in angular[1:]:
        quarters += word.astype(dtype) * 2.0**-62
    pairs = materialize(radius) * _quarter_sine(1 - jnp.abs(quarters))
    return materialize(pairs).ravel()[:size].reshape(shape)


def cauchy(key: Array, shape: Shape, dtype: DTypeLike = jnp.float32) -> Array:
    """Standard Cauchy numbers: the tangent of a uniform angle, with full precision in the tails."""
    *digits, sign = bits(key, (_words_per_float(dtype) + 1, *shape))
    quarters = unit_interval(jnp.stack(digits), dtype)
    size = _quarter_sine(1 - quarters) / _quarter_sine(quarters)
    return jnp.where(sign & 1, size, -size)


def threshold(probability: Array | float) -> Array:
    """The number of uint32 words that make up `probability`."""
    return jnp.round(jnp.asarray(probability) * 2.0**32).astype(jnp.uint32)


def bernoulli(key: Array, probability: Array | float, shape: Shape) -> Array:
    """True with the given probability, to within 2^-32."""
    return (bits(key, shape) < threshold(probability)) | (probability >= 1)


def _high_product(a: Array, b: Array) -> Array:
    """The upper word of a uint32 product."""
    a1, a0, b1, b0 = a >> 16, a & 0xFFFF, b >> 16, b & 0xFFFF
    middle = a1 * b0 + (a0 * b0 >> 16)
    return a1 * b1 + (middle >> 16) + ((middle & 0xFFFF) + a0 * b1 >> 16)


def integers(key: Array, shape: Shape, end: Any, row: Array | int = 0) -> Array:
    """Uniform int32 in 0..end-1, from 64 bits each. `end` broadcasts against `shape`."""
    high, low = bits(key, (2, *shape), row)
    # A constant stays in NumPy, so that its halves cost no kernels.
    end = end.astype(jnp.uint32) if isinstance(end, jax.Array) else np.asarray(end, np.uint32)
    remainder = high * end
    carry = remainder + _high_product(low, end) < remainder
    return materialize((_high_product(high, end) + carry).astype(jnp.int32))


def distinct(key: Array, rows: int, count: int, end: int) -> Array:
    """int32[count, rows]: each column is a uniform ordered draw without replacement."""
    position = np.arange(count)[:, None]
    draws = integers(key, (count, rows), end - position)

    # Draw j numbers the values that draws 0..j-1 left over. Put those back, last first.
    def put_back(step: Array, draws: Array) -> Array:
        taken = count - 2 - step
        return draws + ((position > taken) & (draws >= draws[taken]))

    return lax.fori_loop(0, count - 1, put_back, draws, unroll=count <= 5)


def weighted(key: Array, shape: Shape, weights: Array) -> Array:
    """Indices drawn in proportion to non-negative `weights`; a zero weight is never drawn."""
    shares = weights / weights.max()
    # Integer sums are exact, so a zero weight owns an empty interval.
    ends = jnp.cumsum(jnp.round(shares / shares.sum() * 2.0**30).astype(jnp.int32))
    return jnp.searchsorted(ends, integers(key, shape, ends[-1]), side="right")


def power_law(key: Array, shape: Shape, beta: Any, most: Any) -> Array:
    """Whole float32 numbers a in 1..most, in proportion to a^-beta, for beta > 1.

    1 is proposed with its own weight, and a larger a with the area under x^-beta from a - 1/2 to
    a + 1/2. That is a little too much, so a few proposals are drawn again.
    """
    slope, most = jnp.float32(1 - beta), jnp.float32(most)
    first, last = (jnp.exp(slope * jnp.log(edge)) for edge in (jnp.float32(1.5), most + 0.5))

    def propose(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        found, draw = carry
        place, test = unit_interval(bits(key, (1, 2, *shape), draw), jnp.float32)
        height = last + place * (first - last - slope)
        value = jnp.clip(jnp.round(jnp.exp(jnp.log(height) / slope)), 2, most)
        width = -jnp.log1p(-0.5 / value), jnp.log1p(0.5 / value)
        area = value * (jnp.expm1(slope * width[1]) - jnp.expm1(-slope * width[0])) / slope
        value = jnp.where(height >= first, 1, jnp.where(test * area <= 1, value, 0))
        return jnp.where(found > 0, found, value), draw + 1

    start = jnp.zeros(shape, jnp.float32), jnp.int32(0)
    return lax.while_loop(lambda carry: any_run(carry[0] == 0), propose, start)[0]
