"""Spaces and problems."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_distribution, key
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, spatial, stats

import evojax_core as ec
from evojax_core import problems

BITS = (
    st.sampled_from([1, 31, 32, 33, 70])
    .flatmap(
        lambda n: st.tuples(st.integers(0, n), st.lists(st.booleans(), min_size=n, max_size=n))
    )
    .map(lambda pair: np.array([True] * pair[0] + pair[1][pair[0] :]))
)


@given(BITS)
def test_bit_problems_equal_their_definitions(x):
    n, ones, space = len(x), x.sum(), ec.Bits(len(x))
    np.testing.assert_array_equal(space.decode(space.encode(x)), x)
    assert problems.OneMax(n)(x) == ones
    assert problems.LeadingOnes(n)(x) == np.cumprod(x).sum()
    k = min(n, 3)
    assert problems.Jump(n, k)(x) == (k + ones if ones <= n - k or ones == n else n - ones)


def test_real_problems_equal_their_definitions(x64):
    x = np.array([0.3, -1.2, 2.5])
    squares = x[:-1] ** 2 + x[1:] ** 2
    expected = {
        problems.Sphere: x @ x,
        problems.Ellipsoid: [1, 1e3, 1e6] @ x**2,
        problems.Rosenbrock: optimize.rosen(x),
        problems.Rastrigin: 30 + np.sum(x**2 - 10 * np.cos(2 * np.pi * x)),
        problems.Schaffer: np.sum(squares**0.25 * (np.sin(50 * squares**0.1) ** 2 + 1)),
    }
    for problem, value in expected.items():
        np.testing.assert_allclose(problem(3)(x), value, rtol=1e-12)
        assert problem(3)([int(problem is problems.Rosenbrock)] * 3) == problem(3).optimum


def test_whole_numbers_in_lists_are_floats():
    space = ec.Real({"a": [0, 0], "b": [[1, 2], [3, 4]]})
    x = space.decode(space.start)
    assert (x["a"].dtype, x["a"].shape, x["b"].tolist()) == (jnp.float32, (2,), [[1, 2], [3, 4]])


def test_leaves_keep_their_dtypes_under_x64(x64):
    x0 = {
        "half": jnp.ones(2, jnp.bfloat16),
        "single": jnp.ones(2, jnp.float32),
        "double": jnp.ones(2),
    }
    algorithm = ec.ES(ec.Real(x0))
    x = algorithm.ask(key(), algorithm.init(key())).x
    assert jax.tree.map(jnp.result_type, x) == jax.tree.map(jnp.result_type, x0)


def test_steps_below_bfloat16_resolution_add_up():
    algorithm = ec.OpenAIES(ec.Real(jnp.ones(2, jnp.bfloat16)), population=16, learning_rate=1e-3)
    result = ec.run(algorithm, lambda x: x.astype(jnp.float32).sum(), 0, budget=16 * 100)
    assert (algorithm.solution(result.state) < 0.95).all()


def test_bfloat16_candidates_stay_inside_bounds_it_cannot_hold():
    space = ec.Box(0.1, 0.3, start=jnp.full(4, 0.2, jnp.bfloat16))
    x = np.asarray(space.decode(space.clip(jnp.array([[-1.0] * 4, [1.0] * 4]))), float)
    assert 0.1 <= x.min() < x.max() <= 0.3


@pytest.mark.parametrize(
    ("arguments", "shapes"),
    [
        ((0, 1), ()),
        ((0, 1, 3), (3,)),
        ((0, [1, 2], (3, 2)), (3, 2)),
        ((np.zeros(2, int), 5), (2,)),
        (({"a": 0, "b": [0, 0]}, 1), {"a": (), "b": (2,)}),
        (({"a": 0}, {"a": [1, 2]}), {"a": (2,)}),
        ((-1, 1, None, {"w": np.zeros((2, 3))}), {"w": (2, 3)}),
    ],
)
def test_box_shapes(arguments, shapes):
    space = ec.Box(*arguments)
    assert jax.tree.map(jnp.shape, space.decode(space.placeholder())) == shapes


def test_box_starts_uniformly():
    x = ec.Box([0, 100], [1, 200]).sample(key(), 10_000)
    assert_distribution(x[:, 0], stats.uniform(0, 1).cdf)
    assert_distribution(x[:, 1], stats.uniform(100, 100).cdf)


def test_fold_is_smooth_onto_the_box_and_undoes_unfold(x64):
    space = ec.Box([0, 2, 3, -np.inf], [1, np.inf, 3, 0], start=[0, 2, 3, 0])
    points = np.linspace(-20, 20, 40_001)[:, None] * np.ones(4)
    folding = space.folding(None)
    genomes = folding.fold(points)
    assert space.contains(genomes).all()
    slopes = np.diff(genomes, axis=0) / 1e-3
    assert np.abs(np.diff(slopes, axis=0)).max() < 0.011
    np.testing.assert_allclose(folding.fold(folding.unfold(genomes)), genomes, atol=1e-12)
    mirrored, signs = folding.mirror(points[:, :1] + 1e-4)
    moves = np.diff(mirrored[:, 0]) / 1e-3
    np.testing.assert_allclose(
        moves[np.diff(signs[:, 0]) == 0], signs[1:, 0][np.diff(signs[:, 0]) == 0]
    )
    np.testing.assert_array_equal(genomes[20_100:20_900, 0], points[20_100:20_900, 0])


def test_diversity_ignores_inactive_rows():
    active = jnp.arange(6) < 5
    bits, real = ec.Bits(40), ec.Real(jnp.zeros(3))
    genomes = bits.sample(key(), 6)
    hamming = spatial.distance.pdist(bits.decode(genomes)[:5], "cityblock").mean()
    np.testing.assert_allclose(bits.diversity(genomes, active), hamming, rtol=1e-6)
    x = real.sample(key(), 6)
    np.testing.assert_allclose(real.diversity(x, active), np.sqrt(x[:5].var(0).sum()), rtol=1e-5)


def test_a_problem_sees_the_rounded_candidate():
    space, sphere = ec.Real(jnp.ones(3, jnp.bfloat16)), problems.Sphere(3)
    result = ec.run(ec.CMAES(space), sphere, 0, budget=20)
    np.testing.assert_allclose(result.best_fitness, sphere(result.best_x.astype(float)), rtol=1e-6)
