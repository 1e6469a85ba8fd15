"""CMA-ES against the tutorial's equations and pycma, and its stopping rules."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_mean, key, keys, loop

import evojax_core as ec
from benchmarks import quality
from evojax_core import problems


def test_factored_update_equals_the_tutorial_on_c(x64):
    n = 12
    cma = ec.CMAES(ec.Real(jnp.ones(n)), sigma=0.01)
    p, state = cma.parameters, cma.init(key())
    assert p.refresh_gap > 1
    mu_eff = 1 / np.sum(p.weights[p.weights > 0] ** 2)
    mean, sigma, covariance = np.ones(n), 0.01, np.eye(n)
    path_sigma, path_c, stalls = np.zeros(n), np.zeros(n), 0
    for generation in range(60):
        if generation % p.refresh_gap == 0:
            root = np.linalg.cholesky(covariance)
        batch = cma.ask(key(generation), state)
        costs = problems.Ellipsoid(n)(batch.x)
        state = cma.tell(key(), state, batch, costs)

        y = (np.asarray(batch.x)[np.argsort(costs)] - mean) / sigma
        z = np.linalg.solve(root, y.T).T
        good = np.maximum(p.weights, 0)
        mean = mean + sigma * good @ y
        path_sigma = (1 - p.c_sigma) * path_sigma + np.sqrt(
            p.c_sigma * (2 - p.c_sigma) * mu_eff
        ) * good @ z
        length = np.linalg.norm(path_sigma) / p.expected_norm
        h = length / np.sqrt(1 - (1 - p.c_sigma) ** (2 * generation + 2)) < 1.4 + 2 / (n + 1)
        stalls += not h
        path_c = (1 - p.c_c) * path_c + h * np.sqrt(p.c_c * (2 - p.c_c) * mu_eff) * good @ y
        weights = p.weights * np.where(p.weights < 0, n / (z**2).sum(1), 1)
        covariance = (
            (1 + p.c_1 * (1 - h) * p.c_c * (2 - p.c_c) - p.c_1 - p.c_mu * p.weights.sum())
            * covariance
            + p.c_1 * np.outer(path_c, path_c)
            + p.c_mu * (y.T * weights) @ y
        )
        sigma *= np.exp(p.c_sigma / p.d_sigma * (length - 1))
        np.testing.assert_allclose(state.mean, mean, atol=1e-10)
        np.testing.assert_allclose(cma.covariance(state) / sigma**2, covariance, atol=1e-9)
    assert stalls > 0


@pytest.mark.parametrize("name", ["sphere", "ellipsoid", "rosenbrock"])
def test_needs_no_more_evaluations_than_pycma(name):
    assert quality.cma_beside_pycma(name, 10, runs=21)["ratio"] <= 1.1


def test_condition_1e14(x64):
    """pycma needs about 9100 evaluations."""
    cma = ec.CMAES(ec.Real(jnp.ones(10)), sigma=1)
    study = ec.study(cma, problems.Ellipsoid(10, 1e14), 0, runs=21, budget=30_000, target=1e-8)
    assert study.hit.all()
    assert np.median(study.hitting_time) <= 1.15 * 9100


def test_float32_solves_a_rotated_condition_of_1e10():
    rotation = quality.rotation(10).astype(np.float32)
    cma, ellipsoid = ec.CMAES(ec.Real(jnp.ones(10))), problems.Ellipsoid(10, 1e10)
    assert ec.study(
        cma, lambda x: ellipsoid(rotation @ x), 0, runs=10, budget=20_000, target=1e-8
    ).hit.all()


def test_optimum_on_five_bounds(x64):
    optimum = np.array([-1, -1, -1, 2, 2, 0.3, 0.4, 0.5, 0.6, 0.7])
    study = ec.study(
        ec.CMAES(ec.Box(0, 1, 10)), lambda x: jnp.sum((x - optimum) ** 2), 0, runs=20, budget=4000
    )
    assert (study.best_fitness - 5 < 1e-10).all()


def test_6000_generations_in_float32_by_hand():
    state = loop(ec.CMAES(ec.Real(jnp.ones(10))), lambda x: (x**2).sum(1), 6000)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state))
    assert np.abs(state.mean).max() < 1e-15


def test_a_flat_function_moves_nothing_on_average():
    cma = ec.CMAES(ec.Real(jnp.zeros(5)))

    def wander(run_key):
        def generation(state, k):
            ask_key, tell_key = jax.random.split(k)
            return cma.tell(tell_key, state, cma.ask(ask_key, state), jnp.zeros(8)), None

        return jax.lax.scan(generation, cma.init(run_key), jax.random.split(run_key, 100))[0]

    states = jax.vmap(wander)(keys(1000))
    assert_mean((states.path_sigma**2).sum(1), 5)
    assert 0.3 < np.median(states.sigma) < 3


@pytest.mark.parametrize(
    ("status", "fn", "options"),
    [
        ("FLAT_FITNESS", lambda x: 0.0, {}),
        ("FLAT_FITNESS", lambda x: jnp.floor(jnp.abs(x[:2])).sum(), {}),
        ("FLAT_FITNESS", lambda x: x @ x, {"tol_fun": 1e-3}),
        ("SMALL_STEP", lambda x: x @ x, {"tol_x": 1e-12}),
        ("NO_EFFECT", lambda x: jnp.sum((x - 0.7) ** 2), {}),
        ("ILL_CONDITIONED", lambda x: x[0] ** 2 + 1e-25 * x[1:] @ x[1:], {}),
        ("DIVERGED", lambda x: -jnp.abs(x).min(), {}),
        ("STAGNATED", ec.Objective(lambda k, x: x @ x + jax.random.normal(k), stochastic=True), {}),
    ],
)
def test_stopping_rules_say_why(status, fn, options):
    result = ec.run(ec.CMAES(ec.Real(jnp.ones(3)), **options), fn, 0, budget=10**5)
    assert ec.Status(int(result.status)).name == status
    assert result.reason == ec.Status[status].reason
    assert result.evaluations < 10**4


def test_coordinates_of_very_different_scales():
    units = np.array([1e-12, 1e12, 1, 1])
    cma = ec.CMAES(ec.Box(-5 * units, 5 * units))
    study = ec.study(
        cma, lambda x: jnp.sum((x / units - 1) ** 2), 0, runs=10, budget=3000, target=1e-8
    )
    assert study.hit.all()
