"""PSO, JADE, SHADE, L-SHADE and evolutionary programming against their definitions."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_distribution, assert_frequencies, assert_mean, key, keys, loop, replay
from scipy import stats

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core import problems
from evojax_core.core import random
from evojax_core.core.cost import Cost
from evojax_core.operators.replacement import Population

REAL, BOX = ec.Real(jnp.zeros(3)), ec.Box(-5, 5, 3)


def sphere(x):
    return np.square(x).sum(-1)


def many_batches(algorithm, state, count=4000):
    return jax.vmap(algorithm.ask, (0, None))(keys(count), state)


def test_the_first_swarm_is_uniform_in_the_box():
    pso = ec.PSO(ec.Box([0, 100], [1, 200]), population=2000)
    assert_distribution(
        (pso.ask(0, pso.init(0)).x - np.array([0, 100])) / np.array([1, 100]), stats.uniform.cdf
    )


@pytest.mark.parametrize("topology", ["global", "ring"])
def test_particles_are_pulled_to_their_best_neighbour_by_a_share_for_each_coordinate(topology):
    pso = ec.PSO(REAL, population=5, topology=topology, inertia=0.5, cognitive=1, social=2)
    state = loop(pso, lambda x: np.array([3, 4, 2, 0, 1]), 1)
    leaders = np.array([3] * 5 if topology == "global" else [4, 2, 3, 3, 3])
    steps = many_batches(pso, state).x - state.positions
    assert not steps[:, 3].any()
    rows = np.array([0, 1, 2, 4])
    shares = steps[:, rows] / (2 * (state.positions[leaders] - state.positions)[rows])
    assert_distribution(shares, stats.uniform.cdf)
    assert_mean((shares[..., 0] - 0.5) * (shares[..., 1] - 0.5), 0)


def test_a_particle_keeps_its_momentum_and_its_own_best():
    pso = ec.PSO(REAL, population=2, inertia=lambda t: 1 / t, cognitive=1.5, social=0)
    first = loop(pso, sphere, 1).replace(velocities=jnp.ones((2, 3)))
    state = loop(pso, lambda x: np.full(2, 99), 1, first)
    np.testing.assert_allclose(state.positions, first.positions + 1, atol=1e-6)
    np.testing.assert_array_equal(state.population.members, first.positions)
    steps = many_batches(pso, state).x - state.positions
    assert_distribution((1 / 2 - steps) / 1.5, stats.uniform.cdf)


def test_constriction_equals_the_published_inertia_and_particles_bounce():
    a, b = (loop(ec.PSO(BOX, **own), lambda x: x.sum(1), 4) for own in ({}, {"inertia": 0.729844}))
    np.testing.assert_allclose(a.positions, b.positions, atol=1e-3)
    on_bound = np.abs(a.positions) == 5
    assert on_bound.any()
    assert (a.velocities * a.positions)[on_bound].max() < 0
    with pytest.raises(ValueError, match=r"cognitive \+ social=3.05 .*inertia"):
        ec.PSO(BOX, social=1)


def test_f_is_cauchy_above_zero_and_cr_is_normal():
    jade = ec.JADE(BOX, population=10)
    state = loop(jade, sphere, 1).replace(centers=jnp.array([[0.2, 0.9]]))
    weight, rate = map(np.ravel, many_batches(jade, state).extra)
    for values, law, least in (weight, stats.cauchy(0.2, 0.1), 0), (rate, stats.norm(0.9, 0.1), -9):
        edges = np.r_[least, np.linspace(0.05, 0.999999, 20), np.inf]
        assert_frequencies(np.digitize(values, edges) - 1, np.diff(law.cdf(edges)) / law.sf(least))
        assert values.max() == 1


def test_mutants_come_from_one_of_the_best_and_two_distinct_donors():
    jade = ec.JADE(ec.Real(jnp.zeros(1)), population=4, archive=3, fraction=0.5)
    points, state = 10.0 ** np.arange(7), loop(jade, sphere, 1)
    population = state.population.replace(members=jnp.asarray(points[:4, None]))
    archive = jnp.asarray(points[4:, None])
    batch = many_batches(jade, state.replace(population=population, archive=archive, archived=2))
    steps = (batch.x[:, 2, 0] - points[2]) / batch.extra[0][:, 2]
    allowed = [
        points[best] - points[2] + points[first] - points[second]
        for best, first, second in itertools.product(range(2), range(4), range(6))
        if len({2, first, second}) == 3
    ]
    values, counts = np.unique(allowed, return_counts=True)
    nearest = np.abs(steps[:, None] - values).argmin(1)
    np.testing.assert_allclose(steps, values[nearest], atol=0.3)
    assert_frequencies(nearest, counts / counts.sum())


@pytest.mark.parametrize("kind", [ec.JADE, ec.SHADE, ec.LSHADE])
def test_centres_and_the_archive_learn_from_successes(kind):
    algorithm = kind(BOX, population=20, **{"budget": 1e9} if kind is ec.LSHADE else {})
    state = loop(algorithm, sphere, 1)
    batch = algorithm.ask(key(), state)
    after = algorithm.tell(key(), state, batch, sphere(batch.x))
    gains = sphere(state.population.members) - sphere(batch.x)
    weight, rate, gain = (np.asarray(values)[gains > 0] for values in (*batch.extra, gains))
    expected = {
        ec.JADE: [0.45 + 0.1 * (weight @ weight) / weight.sum(), 0.45 + 0.1 * rate.mean()],
        ec.SHADE: [gain @ weight**2 / (gain @ weight), gain @ rate / gain.sum()],
        ec.LSHADE: [gain @ weight**2 / (gain @ weight), gain @ rate**2 / (gain @ rate)],
    }
    np.testing.assert_allclose(after.centers[0], expected[kind], 1e-4)
    np.testing.assert_array_equal(after.centers[1:], 0.5)
    np.testing.assert_array_equal(
        after.archive[: after.archived], state.population.members[gains > 0]
    )


def test_a_swept_budget_reaches_lshade():
    study = ec.study(
        ec.LSHADE(BOX, budget=10**6), problems.Sphere(3), 0, runs=1, sweep={"budget": [500, 900]}
    )
    np.testing.assert_array_equal(study.state.population.size, 4)


def test_lshade_shrinks_linearly_and_keeps_its_best():
    steps, spent = replay(ec.LSHADE(BOX, budget=997), sphere, 70), 0
    for step in steps:
        assert len(step.x) == (round(4 + 50 * max(1 - spent / 997, 0)) if spent else 54)
        spent += len(step.x)
        assert step.after.archived <= round(int(step.after.population.size) * 140 / 54)
    assert steps[-1].after.cost.value == min(step.costs.min() for step in steps)


@pytest.mark.long
@pytest.mark.parametrize("kind", [ec.JADE, ec.SHADE, ec.LSHADE])
def test_adaptive_de_solves_rastrigin_in_30_dimensions(kind):
    problem = problems.Rastrigin(30)
    algorithm = kind(problem.space, **{"budget": 300_000} if kind is ec.LSHADE else {})
    assert ec.study(algorithm, problem, 0, runs=10, budget=300_000, target=1e-8).hit.all()


@pytest.mark.parametrize(("steps", "law"), [("gaussian", stats.norm), ("cauchy", stats.cauchy)])
def test_each_ep_parent_has_one_child_that_steps_with_the_parents_sizes(steps, law):
    ep = ec.EP(REAL, population=5, steps=steps, sigma=3)
    state = loop(ep, sphere, 4)
    parents, children = state.population.members, many_batches(ep, state).extra[0]
    assert_distribution((children.point - parents.point) / (3 * parents.stretch), law.cdf)
    spread = np.sqrt(1 / (2 * 3) + 1 / (2 * np.sqrt(3)))
    assert_distribution(
        np.log(children.stretch / parents.stretch)[..., 0], stats.norm(0, spread).cdf
    )


@pytest.mark.long
@pytest.mark.parametrize("steps", ["gaussian", "cauchy"])
def test_ep_does_not_stall_on_the_sphere(steps):
    ep = ec.EP(ec.Box(-100, 100, 30), steps=steps)
    assert (
        np.median(ec.study(ep, problems.Sphere(30), 0, runs=5, budget=150_000).best_fitness) < 0.01
    )


@pytest.mark.long
def test_a_swarm_leaves_a_bound_again():
    problem = problems.BBOB(20, function=2)
    assert ec.study(ec.PSO(problem.space), problem, 0, runs=10, budget=10**5, target=1e-3).hit.all()


def test_cauchy_numbers_have_their_tails():
    sizes = np.abs(random.cauchy(key(), (10**6,)))
    edges = np.r_[0, 10.0 ** np.arange(-4, 5), np.inf]
    assert_frequencies(np.digitize(sizes, edges) - 1, 2 * np.diff(stats.cauchy.cdf(edges)))


@pytest.mark.long
def test_round_robin_survival_equals_enumeration():
    # Members 0 to 3 have those costs, and each meets one opponent. The best always survives.
    expected = np.zeros(4)
    for rivals in itertools.product(range(4), repeat=3):
        wins = np.array(rivals) >= np.arange(1, 4)
        expected[1:] += (wins == wins.max()) / np.sum(wins == wins.max()) / 4**3
    parents = Population(jnp.array([1, 2]), Cost.of(jnp.array([1.0, 2])), jnp.int32(2))
    children = jnp.array([3, 9, 0]), Cost.of(jnp.array([3.0, -9, 0])), jnp.array([1, 0, 1], bool)
    survivors = jax.vmap(lambda key: ops.RoundRobin(1)(key, parents, *children).members)(keys(9000))
    assert not survivors[:, 0].any()
    assert_frequencies(survivors[:, 1], expected)
