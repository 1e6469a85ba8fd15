"""Separable CMA-ES, LM-MA-ES, xNES and the cross-entropy method."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import key, keys, loop
from scipy import linalg, stats

import evojax_core as ec
from benchmarks import quality
from evojax_core import problems


def ellipsoid(x):
    return (10 ** np.linspace(0, 6, x.shape[-1]) * x**2).sum(-1)


def next_step(algorithm, generations):
    """A state some generations in, its z and candidates from the best down, and the next state."""
    state = loop(algorithm, ellipsoid, generations)
    batch = algorithm.ask(key(9), state)
    costs = ellipsoid(np.asarray(batch.x))
    z, x = (np.asarray(rows, float)[costs.argsort()] for rows in (batch.extra[0], batch.x))
    return state, z, x, algorithm.tell(key(), state, batch, costs)


@pytest.mark.parametrize("generations", [3, 60])
def test_lm_maes_equals_its_formulas(generations):
    n, size = 40, 15
    state, z, x, after = next_step(ec.LMMAES(ec.Real(jnp.ones(n))), generations)
    y, directions = z.copy(), np.asarray(state.directions, float)
    for j, direction in enumerate(directions[:generations]):
        rate = 1 / (1.5**j * n)
        y = (1 - rate) * y + rate * np.outer(y @ direction, direction)
    np.testing.assert_allclose(x, state.mean + state.sigma * y, atol=1e-5)

    algorithm = ec.LMMAES(ec.Real(jnp.ones(n)))
    spread = jax.vmap(algorithm.ask, (0, None))(keys(1000), state).x.std((0, 1))
    assert algorithm.step_size(state) == pytest.approx(float(spread.max()), 5 / np.sqrt(30_000))

    weights = np.log(size // 2 + 0.5) - np.log(np.arange(1, size // 2 + 1))
    weights /= weights.sum()
    step = weights @ z[: size // 2] / np.linalg.norm(weights)
    np.testing.assert_allclose(after.mean, weights @ x[: size // 2], atol=1e-5)
    rates = size / (4.0 ** np.arange(size)[:, None] * n)
    expected = (1 - rates) * directions + np.sqrt(rates * (2 - rates)) * step
    np.testing.assert_allclose(after.directions, expected, atol=1e-5)
    rate = 2 * size / n
    path = (1 - rate) * state.path_sigma + np.sqrt(rate * (2 - rate)) * step
    growth = np.exp(rate / 2 * (np.square(path).sum() / n - 1))
    np.testing.assert_allclose(after.sigma, state.sigma * growth, 1e-5)


@pytest.mark.parametrize("name", ["sphere", "cigar"])
@pytest.mark.long
def test_lm_maes_solves_the_sphere_and_an_oblique_cigar(name):
    assert quality.lm_maes(name, 128, runs=1)["our misses"] == 0


@pytest.mark.parametrize(("n", "population"), [(2, 40), (12, 6)])
def test_xnes_equals_its_formulas(n, population):
    state, z, _, after = next_step(ec.XNES(ec.Real(jnp.ones(n)), population=population), 5)
    merit = np.maximum(0, np.log(population / 2 + 1) - np.log(np.arange(1, population + 1)))
    utilities, rate = merit / merit.sum() - 1 / population, 3 * (3 + np.log(n)) / (5 * n**1.5)
    root = state.sigma[:, None] * state.factor
    gradient = sum(
        u * (np.outer(row, row) - np.eye(n)) for u, row in zip(utilities, z, strict=True)
    )
    np.testing.assert_allclose(after.mean, state.mean + root @ (utilities @ z), atol=1e-3)
    expected = np.asarray(root) @ linalg.expm(rate / 2 * gradient)
    np.testing.assert_allclose(after.sigma[:, None] * after.factor, expected, atol=1e-5)


@pytest.mark.long
def test_xnes_solves_a_rotated_ellipsoid():
    rotation = stats.ortho_group.rvs(5, random_state=0)
    xnes, options = (
        ec.XNES(ec.Real(jnp.full(5, 3.0))),
        {"runs": 10, "budget": 10_000, "target": 1e-8},
    )
    assert ec.study(xnes, lambda x: ellipsoid((rotation * x).sum(1)), 0, **options).hit.all()


def test_the_cross_entropy_method_equals_its_formulas():
    state, _, x, after = next_step(ec.CEM(ec.Real(jnp.ones(3))), 2)
    np.testing.assert_allclose(after.mean, 0.3 * state.mean + 0.7 * x[:10].mean(0), atol=1e-5)
    variance = 0.3 * state.sigma**2 + 0.7 * np.square(x[:10] - state.mean).mean(0)
    np.testing.assert_allclose(after.sigma**2, variance, 1e-4)


@pytest.mark.parametrize(("n", "start"), [(10, 100.0), (100, 3.0)])
@pytest.mark.long
def test_the_cross_entropy_method_does_not_stall(n, start):
    cem = ec.CEM(ec.Real(jnp.full(n, start)))
    assert ec.study(cem, problems.Sphere(n), 0, runs=5, budget=150_000, target=1e-8).hit.all()


@pytest.mark.parametrize("n", [10, pytest.param(100, marks=pytest.mark.long)])
def test_separable_cmaes_needs_no_more_evaluations_than_pycma(n):
    result = quality.cma_beside_pycma("axis-ellipsoid", n, runs=11, diagonal=True)
    assert (result["ratio"] <= 1.15, result["our misses"]) == (True, 0)


@pytest.mark.parametrize("kind", [ec.SepCMAES, ec.LMMAES])
def test_memory_is_linear_in_the_dimension(kind):
    algorithm = kind(ec.Real(jnp.zeros(100_000)))
    program = jax.jit(lambda key: ec.run(algorithm, jnp.sum, key, budget=100)).lower(key())
    population = 4 * 100_000 * algorithm.batch_size
    assert program.compile().memory_analysis().temp_size_in_bytes < 10 * population
