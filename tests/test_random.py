"""The generator against published vectors, and the samplers against their exact laws."""

import itertools
import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_distribution, assert_frequencies, assert_mean, key, keys
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evojax_core.core import random
from evojax_core.core.threefry import encrypt


@pytest.mark.parametrize(
    ("counter_and_key", "expected"),
    [  # "threefry4x32 13" in the known-answer file of Random123 (D. E. Shaw Research)
        ("0 0 0 0 0 0 0 0", "531c7e4f 39491ee5 2c855a92 3d6abf9a"),
        ("ffffffff " * 8, "c4189358 1c9cc83a d5881c67 6a0a89e0"),
        (
            "243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 082efa98 ec4e6c89",
            "4aa71d8f 734738c2 431fc6a8 ae6debf1",
        ),
    ],
)
def test_known_answers(counter_and_key, expected):
    words = [np.uint32(int(word, 16)) for word in counter_and_key.split()]
    assert encrypt(words[4:], words[:4]).tolist() == [int(word, 16) for word in expected.split()]


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.float64])
def test_normal_and_uniform_laws(x64, dtype):
    z = np.asarray(random.normal(key(), (2, 500_000), dtype), float)
    assert_distribution(z, stats.norm.cdf)
    assert_frequencies(np.abs(z) > 4, [1 - 2 * stats.norm.sf(4), 2 * stats.norm.sf(4)])
    # The rows are the two coordinates of each Box-Muller pair.
    assert_mean(z[0] * z[1], 0)
    assert_mean(z[0] ** 2 * z[1] ** 2, 1)
    assert_distribution(random.uniform(key(), (10**6,), dtype), stats.uniform.cdf)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.float64])
def test_sine_series_is_exact_to_rounding(x64, dtype):
    x = jnp.linspace(-1, 1, 10_001, dtype=dtype)
    exact = np.sin(np.pi / 2 * np.asarray(x, float))
    np.testing.assert_allclose(random._quarter_sine(x), exact, rtol=4 * jnp.finfo(dtype).eps)


def test_runs_steps_streams_rows_and_seeds_are_independent():
    def draws(seed, run, step):
        step_key = random.at_step(random.for_run(jax.random.key(seed), run), step)
        streams = random.streams(step_key, 2)
        streams += random.streams(streams[0], 2)
        return jnp.stack([random.normal(s, (4000,), row=row) for s in streams for row in (0, 1)])

    grid = jnp.array(list(itertools.product(range(3), repeat=3))).T
    z = np.asarray(jax.vmap(draws)(*grid)).reshape(-1, 4000)
    correlations = (z @ z.T)[np.triu_indices(len(z), 1)] / np.sqrt(4000)
    assert_distribution(correlations, stats.norm.cdf)
    assert np.abs(correlations).max() < 6


def test_small_probabilities_are_not_rounded_to_the_float_grid():
    assert abs(int(random.threshold(1e-6)) / 2**32 / 1e-6 - 1) < 2e-4
    assert random.bernoulli(key(), 1.0, (1000,)).all()
    assert not random.bernoulli(key(), 0.0, (1000,)).any()


@given(st.integers(1, 2**31 - 1))
def test_integers_equal_exact_arithmetic(end):
    high, low = random.bits(key(end), (2, 50)).tolist()
    expected = [((a << 32) + b) * end >> 64 for a, b in zip(high, low, strict=True)]
    assert random.integers(key(end), (50,), end).tolist() == expected


@pytest.mark.parametrize(("count", "end"), [(3, 4), (6, 6)])
def test_distinct_draws_are_uniform_over_arrangements(count, end):
    number = {row: i for i, row in enumerate(itertools.permutations(range(end), count))}
    draws = random.distinct(key(), 100_000, count, end).T.tolist()
    assert_frequencies([number[tuple(row)] for row in draws], np.full(len(number), 1 / len(number)))


def test_zero_weights_are_never_drawn():
    weights = np.array([0, 1e30, 0, 0, 3e30, 0], np.float32)
    assert_frequencies(
        random.weighted(key(), (10**6,), jnp.asarray(weights)), [0, 0.25, 0, 0, 0.75, 0]
    )


def test_vmap_gives_each_key_its_own_numbers():
    together = jax.vmap(lambda k: random.bits(k, (7,)))(keys(3))
    np.testing.assert_array_equal(together, [random.bits(k, (7,)) for k in keys(3)])


def test_sharded_runs_equal_unsharded_ones():
    program = """
import jax, numpy as np, evojax_core as ec
mesh = jax.make_mesh((2,), ("runs",), axis_types=(jax.sharding.AxisType.Auto,))
problem = ec.problems.OneMax(40)
ga = ec.GA(problem.space, population=6)
runs = jax.jit(jax.vmap(lambda key: ec.run(ga, problem, key, budget=60).best_x))
keys = jax.random.split(jax.random.key(0), 4)
sharded = runs(jax.device_put(keys, jax.NamedSharding(mesh, jax.P("runs"))))
assert len(sharded.devices()) == 2
np.testing.assert_array_equal(sharded, runs(keys))
"""
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
