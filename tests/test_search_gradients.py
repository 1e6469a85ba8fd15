"""PGPE, ClipUp, ARS and SNES against their definitions, and the noise that they never store."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import assert_distribution, assert_frequencies, assert_mean, key
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core import problems
from evojax_core.core import chunks
from evojax_core.running.footprint import largest_array
from evojax_core.testing.harness import assert_close, bowl

X0, SIGMA = np.array([1.0, -2, 3], np.float32), np.array([0.5, 1, 2], np.float32)
TREE = {"a": jnp.ones((3, 4)), "b": jnp.ones(2), "c": jnp.ones((3, 4))}


def one_step(algorithm):
    """The noise, the costs and the next state."""
    state = algorithm.init(0)
    batch = algorithm.ask(1, state)
    costs = np.square(np.asarray(batch.x, float) - 1).sum(1)
    return (batch.x - X0) / SIGMA, costs, algorithm.tell(2, state, batch, costs)


def test_pgpe_equals_its_formula():
    pgpe = ec.PGPE(ec.Real(X0), population=12, sigma=SIGMA, sigma_rate=2, sigma_change=0.25)
    noise, costs, state = one_step(pgpe)
    rewards, steps = 0.5 - (stats.rankdata(costs) - 1) / 11, (SIGMA * noise)[::2]
    ascent = ((rewards[::2] - rewards[1::2]) / 2) @ steps / 6
    widening = ((rewards[::2] + rewards[1::2]) / 2) @ ((steps**2 - SIGMA**2) / SIGMA) / 6
    stride = np.linalg.norm(SIGMA) / 30
    np.testing.assert_allclose(state.mean, X0 + stride * ascent / np.linalg.norm(ascent), 1e-5)
    change = np.clip(2 * widening, -SIGMA / 4, SIGMA / 4)
    np.testing.assert_allclose(state.sigma, SIGMA + change, 1e-5)
    assert 0 < np.sum(change == 2 * widening) < 3, "the limit should act on some coordinates"


@given(st.integers(0, 2**32 - 1), st.sampled_from([1e-30, 1, 1e30]))
def test_clipup_equals_its_formula_at_any_scale(seed, scale):
    optimizer, velocity = ops.clipup(0.1, max_speed=0.15, momentum=0.8), np.zeros(3)
    state = optimizer.init([jnp.zeros(2), jnp.zeros(1)])
    for gradient in np.random.default_rng(seed).normal(1, 1, (4, 3)):
        step, state = optimizer.update(jnp.split(jnp.asarray(scale * gradient), [2]), state)
        velocity = 0.8 * velocity - 0.1 * gradient / np.linalg.norm(gradient)
        velocity *= min(1, 0.15 / np.linalg.norm(velocity))
        np.testing.assert_allclose(np.concatenate(step), velocity, atol=1e-6)


def test_ars_equals_its_formula():
    ars = ec.ARS(ec.Real(X0), population=16, sigma=SIGMA, fraction=3 / 8, learning_rate=0.3)
    noise, costs, state = one_step(ars)
    rewards = -costs.reshape(8, 2)
    top = np.argsort(-rewards.max(1))[:3]
    step = (rewards[top, 0] - rewards[top, 1]) @ noise[::2][top] / (3 * rewards[top].std())
    np.testing.assert_allclose(state.mean, X0 + 0.3 * step, 1e-5)


def test_snes_equals_its_formula():
    noise, costs, state = one_step(ec.SNES(ec.Real(X0), sigma=SIGMA))
    merit = np.maximum(0, np.log(7 / 2 + 1) - np.log(stats.rankdata(costs)))
    utilities, rate = merit / merit.sum() - 1 / 7, (3 + np.log(3)) / (5 * np.sqrt(3))
    np.testing.assert_allclose(state.mean, X0 + SIGMA * (utilities @ noise), 1e-5)
    growth = np.exp(rate / 2 * utilities @ (noise**2 - 1))
    np.testing.assert_allclose(state.sigma, SIGMA * growth, 1e-5)


def test_snes_learns_the_axes_of_an_ellipsoid():
    snes = ec.SNES(ec.Real(jnp.ones(10)))
    study = ec.study(snes, problems.Ellipsoid(10), 0, runs=10, budget=10_000, target=1e-8)
    assert study.hit.all()
    slope = np.polyfit(np.linspace(0, 1, 10), np.log10(study.state.sigma).mean(0), 1)[0]
    assert slope == pytest.approx(-3, abs=0.3)  # the inverse root of a condition of 1e6


@pytest.mark.parametrize("rank", [None, 1, 2])
def test_noise_has_unit_covariance_and_is_independent_between_members(rank):
    es = ec.OpenAIES(ec.Real(TREE), population=40_000, sigma=1, rank=rank, antithetic=False)
    batch = es.ask(0, es.init(0))
    noise = np.asarray(batch.genomes, float) - 1
    pairs = np.hstack([noise[::2], noise[1::2]])
    # A product of two entries has a variance of at most 8, which rank 1 has on the diagonal.
    error = pairs.T @ pairs / len(pairs) - np.eye(pairs.shape[1])
    assert np.abs(error).max() < 5 * np.sqrt(8 / len(pairs))
    assert_mean(noise[:, [0, 12, 14]], 0)
    assert_distribution(batch.x["b"] - 1, stats.norm.cdf)
    assert np.linalg.matrix_rank(batch.x["a"][0] - 1, tol=1e-4) == (rank or 3)


@pytest.mark.parametrize("rank", [None, 1, 2])
@pytest.mark.long
def test_the_estimated_gradient_converges_to_the_true_one(rank):
    inputs = jax.random.normal(key(), (8, 3))

    def loss(x):
        return jnp.mean(jnp.sin(jnp.tanh(inputs @ x["a"]) @ x["c"].T + x["b"].sum()))

    x0 = jax.tree.map(lambda leaf: 0.5 * jax.random.normal(key(1), leaf.shape), TREE)
    space = ec.Real(x0)
    true = space.encode(jax.grad(loss)(x0))
    for population in (200, 20_000):
        settings = {"sigma": 0.01, "optimizer": optax.sgd(1.0), "shaping": "center"}
        es = ec.OpenAIES(space, population=population, rank=rank, **settings)
        estimates = space.start - ec.study(es, loss, 0, runs=20, budget=population).state.mean
        error = np.sqrt(np.square(estimates - true).sum(1).mean()) / np.linalg.norm(true)
        # Normal noise has an error of sqrt((n + 1) / pairs), and low ranks have heavier tails.
        assert 0.7 < error / np.sqrt((space.size + 1) / (population / 2)) < 1.6


@pytest.mark.parametrize(
    "algorithm",
    [
        ec.OpenAIES(ec.Real(TREE), population=102, rank=2),
        pytest.param(ec.ARS(ec.Real(TREE), population=102), marks=pytest.mark.long),
        pytest.param(ec.PGPE(ec.Real(TREE), population=102), marks=pytest.mark.long),
        ec.SNES(ec.Real(TREE), population=103),
    ],
    ids=lambda algorithm: type(algorithm).__name__,
)
def test_chunks_of_ten_give_the_unchunked_result(algorithm):
    whole, chunked = (ec.run(algorithm.replace(chunk=c), bowl, 0, budget=250) for c in (None, 10))
    assert_close(whole, chunked, "whole and chunked")


def megabytes(algorithm, problem):
    program = jax.jit(lambda k: ec.run(algorithm, problem, k, budget=10**4)).lower(key())
    return program.compile().memory_analysis().temp_size_in_bytes / 1e6


@pytest.mark.parametrize("rank", [None, 1])
def test_a_million_parameters_at_population_1024_are_not_stored(rank):
    es = ec.OpenAIES(ec.Real(jnp.ones((1000, 1000))), population=1024, rank=rank)
    # The penalty needs each candidate's explicit weights.
    used = megabytes(es, lambda w: jnp.tanh(jnp.ones((16, 1000)) @ w).sum() + jnp.std(w))
    assert used < 100 + 4 * chunks.chunk_bytes() / 1e6


def test_large_activations_are_evaluated_in_chunks():
    def cost(x):
        return jnp.sort(jnp.sin(x[0] * jnp.arange(2.0**17)))[9]

    de = ec.DE(ec.Real(jnp.ones(2)), population=8192)
    assert megabytes(de, cost) < 10 + 8 * chunks.chunk_bytes() / 1e6


def test_data_that_all_rows_share_is_not_read_for_every_few():
    data, de = jnp.ones((20_000, 100)), ec.DE(ec.Real(jnp.ones(100)), population=200)

    def run(key):
        return ec.run(de, lambda x: jnp.square(data @ x).mean(), key, budget=400)

    assert largest_array(jax.make_jaxpr(run)(key())) == 4 * 20_000 * 200


def test_long_genomes_get_independent_gaussian_steps():
    steps = ops.Gaussian(2)(key(), ec.Real(jnp.zeros(10_000)), jnp.ones((60, 10_000))) - 1
    assert_distribution(steps, stats.norm(0, 2).cdf)
    assert np.abs(np.corrcoef(steps) - np.eye(60)).max() < 5 / np.sqrt(10_000)


def test_the_truncation_ga_mutates_its_best_and_keeps_no_old_score():
    ga = ec.neuro.truncation_ga(ec.Real(jnp.zeros(400)), population=300, parents=3, sigma=0.5)
    first = ga.ask(0, ga.init(0))
    state = ga.tell(0, ga.init(0), first, np.arange(303.0))
    batch = ga.ask(1, state)
    distances = np.square(batch.x[:300, None] - first.x[:3]).mean(-1)
    assert_frequencies(distances.argmin(1), np.full(3, 1 / 3))
    assert_mean(distances.min(1), 0.25)
    state = ga.tell(1, state, batch, np.r_[np.arange(5.0, 305), 999, 4, 999])
    np.testing.assert_array_equal(ga.algorithm.genomes(state), [first.x[1], *batch.x[:2]])
