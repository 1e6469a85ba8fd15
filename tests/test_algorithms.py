"""GA, ES, DE and OpenAI-ES against their definitions, theory and scipy."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import assert_distribution, assert_frequencies, assert_mean, key, keys, loop
from scipy import stats

import evojax_core as ec
from benchmarks import quality
from evojax_core import operators as ops
from evojax_core import problems


def sphere(x):
    return (x**2).sum(-1)


def holding(algorithm, members):
    """A started state whose population is `members`, best first."""
    state = loop(algorithm, lambda x: np.arange(len(x)), 1)
    return state.replace(population=state.population.replace(members=members))


def many_batches(algorithm, state, count=20_000):
    return np.asarray(jax.vmap(algorithm.ask, (0, None))(keys(count), state).x)


@pytest.mark.parametrize(
    ("mutation", "formula", "donors"),
    [
        ("rand/1", lambda x, best, a, b, c: a + (b - c) / 2, 3),
        ("rand/2", lambda x, best, a, b, c, d, e: a + (b - c + d - e) / 2, 5),
        ("best/1", lambda x, best, a, b: best + (a - b) / 2, 2),
        ("best/2", lambda x, best, a, b, c, d: best + (a - b + c - d) / 2, 4),
        ("current-to-best/1", lambda x, best, a, b: x + (best - x + a - b) / 2, 2),
    ],
)
def test_de_donors_are_distinct_and_uniform(mutation, formula, donors):
    size = max(4, donors + 1)
    members = 8.0 ** np.arange(size)
    de = ec.DE(ec.Real(0.0), population=size, strategy=f"{mutation}/bin")
    trials = many_batches(de, holding(de, jnp.asarray(members)[:, None]))
    for target in range(size):
        choices = itertools.permutations(np.delete(members, target), donors)
        possible, ways = np.unique(
            [formula(members[target], 1, *c) for c in choices], return_counts=True
        )
        assert np.isin(trials[:, target], possible).all()
        assert_frequencies(np.searchsorted(possible, trials[:, target]), ways / ways.sum())


@pytest.mark.parametrize("rate", [0.0, 0.6, 1.0])
def test_de_crossovers(rate):
    def changed(crossover):
        de = ec.DE(
            ec.Real(jnp.zeros(5)), population=4, strategy=f"rand/1/{crossover}", crossover_rate=rate
        )
        return many_batches(de, holding(de, 8.0 ** jnp.arange(4)[:, None] * jnp.ones(5)))[:, 0] != 1

    assert_frequencies(changed("bin").sum(1) - 1, stats.binom.pmf(np.arange(5), 4, rate))
    run = changed("exp")
    assert_frequencies(run.sum(1) - 1, rate ** np.arange(5) * np.array([1 - rate] * 4 + [1]))
    assert ((run != np.roll(run, 1, 1)).sum(1) <= 2).all()
    assert np.abs(run.mean(0) - run.mean()).max() < 5 * 0.5 / np.sqrt(len(run))


def test_de_dither_draws_one_weight_per_generation():
    de = ec.DE(ec.Real(0.0), population=4, strategy="best/1/bin", weight=0.75, dither=0.25)
    steps = np.abs(many_batches(de, holding(de, jnp.array([[0.0], [0.0], [0.0], [1.0]]))))
    weights = steps.max(1)
    assert ((steps == 0) | (steps == weights[:, None])).all()
    assert_distribution(weights[weights > 0], stats.uniform(0.5, 0.5).cdf)


@pytest.mark.parametrize("strategy", ["rand/1/bin", "best/2/exp"])
def test_de_matches_scipy(strategy):
    assert abs(quality.de_beside_scipy(strategy, 5, runs=30)["standard errors apart"]) < 5


def test_ga_keeps_its_elites_and_charges_only_children():
    ga = ec.GA(ec.Real(jnp.zeros(3)), population=7, replacement=ops.Generational(elites=2))
    before = loop(ga, sphere, 1)
    batch = ga.ask(key(), before)
    after = ga.tell(key(), before, batch, 100 + np.arange(7))
    assert batch.active.sum() == 5
    expected = np.concatenate([before.population.members[:2], batch.x[:5]])
    np.testing.assert_array_equal(after.population.members, expected)


def test_ga_crosses_at_its_rate():
    space = ec.Bits(32)
    ga = ec.GA(
        space,
        population=2,
        selection=ops.Tournament(1),
        crossover_rate=0.6,
        mutation=ops.BitFlip(0),
    )
    ones = many_batches(ga, holding(ga, space.encode(np.repeat([[0], [1]], 32, 1)))).sum(-1)
    assert_frequencies(ones % 32 > 0, [0.7, 0.3])


@pytest.mark.parametrize("population", [2, 3, 5, 7])
@pytest.mark.parametrize("space", [ec.Bits(1), ec.Box(0, 1, 1)], ids=["bit", "real"])
def test_tiny_genomes_and_odd_populations(space, population):
    ga = ec.GA(space, population=population, crossover=ops.OnePoint())
    batch = ga.ask(key(), loop(ga, lambda x: x.sum(1), 2))
    assert batch.x.shape == (population, 1)
    assert space.contains(batch.genomes).all()


def test_a_first_population_larger_than_the_batch_comes_in_rounds():
    ga = ec.GA(ec.Real(jnp.zeros(2)), population=7, offspring=3, replacement=ops.Plus())
    state, handed_out = ga.init(key()), []
    while not ga.started(state):
        batch = ga.ask(key(len(handed_out)), state)
        state = ga.tell(key(), state, batch, sphere(batch.x))
        handed_out.append(np.asarray(batch.x)[np.asarray(batch.active)].tolist())
    assert list(map(len, handed_out)) == [3, 3, 1]
    assert handed_out[0][0] == [0, 0]
    assert sorted(itertools.chain(*handed_out)) == sorted(state.population.members.tolist())


def test_comma_es_has_the_progress_coefficient_of_theory():
    """On a slope, a (3/3, 10)-ES moves by sigma times the mean of the top 3 of 10 normals."""
    top_three = (1.53875 + 1.00136 + 0.65606) / 3
    es = ec.ES(ec.Real(jnp.zeros(2)), population=10, parents=3, sigma=0.5, adaptation="fixed")
    study = ec.study(es, lambda x: x[0], 0, runs=4000, budget=3 + 20 * 10)
    assert_mean(study.state.population.members.point[..., 0].mean(1), -20 * 0.5 * top_three)


@pytest.mark.parametrize(
    ("recombination", "law"),
    [
        ("intermediate", {(0.5, 0.5): 1 / 3, (2, 2): 1 / 3, (2.5, 2.5): 1 / 3}),
        ("discrete", {(a, b): (1 + (a == b)) / 12 for a in (0, 1, 4) for b in (0, 1, 4)}),
    ],
)
def test_es_mixes_two_distinct_parents(recombination, law):
    es = ec.ES(
        ec.Real(jnp.zeros(2)),
        population=3,
        parents=3,
        mixing=2,
        sigma=1e-6,
        recombination=recombination,
    )
    members = es.init(key()).population.members.replace(
        point=jnp.array([[0.0] * 2, [1] * 2, [4] * 2])
    )
    children = many_batches(es, holding(es, members), 5000).reshape(-1, 2).round(2).tolist()
    assert_frequencies([list(law).index(tuple(child)) for child in children], list(law.values()))


def test_es_step_sizes_are_log_normal():
    def exponents(adaptation):
        es = ec.ES(ec.Real(jnp.zeros(16)), population=20_000, parents=1, adaptation=adaptation)
        return np.log(es.ask(key(5), loop(es, sphere, 1)).extra[0].stretch)

    assert_distribution(exponents("self"), stats.norm(0, 1 / 4).cdf)
    each = exponents("self-per-coordinate")
    assert_distribution(each[:, 0], stats.norm(0, np.sqrt(1 / 32 + 1 / 8)).cdf)
    assert_mean(each[:, 0] * each[:, 1], 1 / 32)


def test_one_fifth_rule_balances_one_success_against_four_failures():
    es = ec.ES(ec.Real(jnp.zeros(3)), population=1, replacement=ops.Plus(), adaptation="one-fifth")
    state, sigmas = es.init(key()), []
    for cost in (5, 4, 9, 9, 9, 9, 4):
        state = es.tell(key(), state, es.ask(key(), state), [cost])
        sigmas.append(es.step_size(state))
    np.testing.assert_allclose(np.log(sigmas), [0, 0.4, 0.3, 0.2, 0.1, 0, 0], atol=1e-6)


def test_n_step_sizes_learn_an_ellipsoid():
    es = ec.ES(ec.Real(jnp.ones(10)), adaptation="self-per-coordinate")
    assert ec.study(es, problems.Ellipsoid(10), 0, runs=10, budget=50_000, target=1e-8).hit.all()


@pytest.mark.parametrize("antithetic", [True, False])
@pytest.mark.parametrize("shaping", ["ranks", "standardize"])
def test_openai_update_equals_its_formula(antithetic, shaping):
    x0 = np.array([1.0, -2, 3], np.float32)
    es = ec.OpenAIES(
        ec.Real(x0),
        population=10,
        sigma=0.5,
        optimizer=optax.sgd(0.3),
        shaping=shaping,
        antithetic=antithetic,
        weight_decay=0.1,
    )
    batch = es.ask(key(), es.init(key()))
    costs, noise = np.asarray(sphere(batch.x)), (batch.x - x0) / 0.5
    weights = (stats.rankdata(costs) - 1) / 9 - 0.5 if shaping == "ranks" else stats.zscore(costs)
    expected = x0 - 0.3 * (weights @ noise / (10 * 0.5) + 0.1 * x0)
    np.testing.assert_allclose(
        es.solution(es.tell(key(), es.init(key()), batch, costs)), expected, rtol=1e-5
    )
    assert np.allclose(noise[::2], -noise[1::2], atol=1e-5) == antithetic


def test_a_schedule_starts_at_generation_zero():
    es = ec.OpenAIES(ec.Real(jnp.zeros(2)), population=4, sigma=lambda t: 10 - t)
    state, used = es.init(key()), []
    for _ in range(3):
        batch = es.ask(key(), state)
        used.append(batch.x[0, 0] - batch.x[1, 0])
        state = es.tell(key(), state, batch, np.arange(4))
    np.testing.assert_allclose(10 * np.array(used) / used[0], [10, 9, 8], rtol=1e-5)


@pytest.mark.parametrize(("population", "antithetic"), [(103, False), (102, True)])
def test_chunks_of_ten_give_the_unchunked_result(population, antithetic):
    noisy = ec.Objective(lambda k, x: sphere(x) + jax.random.normal(k), stochastic=True)
    es = ec.OpenAIES(ec.Real(jnp.ones(5)), population=population, antithetic=antithetic)
    whole, chunked = (ec.run(es.replace(chunk=chunk), noisy, 0, budget=400) for chunk in (None, 10))
    for a, b in zip(jax.tree.leaves(whole), jax.tree.leaves(chunked), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4)


def test_a_large_population_is_never_stored():
    es = ec.OpenAIES(ec.Real(jnp.ones(100_000)), population=1000, chunk=4)
    compiled = jax.jit(lambda k: ec.run(es, sphere, k, budget=2000)).lower(key()).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 4 * 100_000 * 1000 / 20


def test_the_optimizer_sees_the_users_pytree():
    optimizer = optax.adamw(0.1, weight_decay=1, mask={"bias": False, "kernel": True})
    es = ec.OpenAIES(
        ec.Real({"bias": jnp.ones(2), "kernel": jnp.ones((2, 2))}), optimizer=optimizer
    )
    answer = es.solution(ec.run(es, lambda x: 0, 0, budget=2 * es.batch_size).state)
    np.testing.assert_allclose(answer["bias"], 1)
    np.testing.assert_allclose(answer["kernel"], 0.81, rtol=1e-6)
