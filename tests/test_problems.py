"""Discrete problems against ioh and their definitions, and runs under noise and change."""

import itertools
import math

import ioh
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_distribution, assert_frequencies, assert_mean, keys, replay
from scipy import stats

import evojax_core as ec
from evojax_core import analysis, potentials, problems
from evojax_core import operators as ops

N = 70


def strings(n=N):
    """Random ones of every density, with prefixes of ones of every length."""
    generator = np.random.default_rng(0)
    noise = generator.random((3, n + 1, n)) < generator.random((3, n + 1, 1))
    prefixes = np.arange(n) < np.arange(n + 1)[:, None]
    return np.concatenate([prefixes, noise[0], *(noise[1:] | prefixes)])


def values(problem, x):
    return np.asarray(jax.jit(jax.vmap(problem.__call__))(x))


@pytest.mark.parametrize(
    ("problem", "name", "scale"),
    [
        (problems.OneMax(N), "OneMax", 1),
        (problems.LeadingOnes(N), "LeadingOnes", 1),
        (problems.Linear(N), "Linear", 1),
        (problems.ConcatenatedTrap(N), "ConcatenatedTrap", 5),
    ],
)
def test_ioh_agrees(problem, name, scale):
    theirs = ioh.get_problem(name, 1, N, ioh.ProblemClass.PBO)
    expected = theirs(strings().astype(int).tolist())
    np.testing.assert_allclose(values(problem, strings()), scale * np.array(expected))
    assert problem.optimum == scale * theirs.optimum.y


def dlb(x):
    pairs = x.reshape(-1, 2).sum(1).tolist()
    solved = len(list(itertools.takewhile((2).__eq__, pairs)))
    return 2 * solved + (pairs[solved : solved + 1] == [0])


WEIGHTS = np.linspace(-2, 4.9, N).round(1)


@pytest.mark.parametrize(
    ("problem", "definition"),
    [
        (problems.DLB(N), dlb),
        (problems.DLB(64), dlb),
        (problems.Trap(N), lambda x: x.sum() or N + 1),
        (problems.Hurdle(N, 3), lambda x: -math.ceil((~x).sum() / 3) - (~x).sum() % 3 / 3),
        (problems.Linear(N, WEIGHTS), lambda x: x @ WEIGHTS),
        (problems.BinVal(31), lambda x: x @ 2 ** np.arange(31)[::-1]),
        (problems.Neutral(problems.LeadingOnes(33), 37), lambda x: np.cumprod(x[:33]).sum()),
    ],
)
def test_definitions_and_instances(problem, definition):
    x, instance = strings(problem.space.n), problems.Instance(problem, 3)
    space, order = problem.space, np.asarray(instance.order)
    np.testing.assert_allclose(values(problem, x), list(map(definition, x)), rtol=1e-9, atol=1e-4)
    moved = x[:, order] ^ np.asarray(space.decode(instance.mask))
    np.testing.assert_array_equal(values(instance, x), values(problem, moved))
    assert sorted(order) == list(range(space.n)) != order.tolist()
    best = space.decode(instance.optimal(space)[0])
    assert values(instance, best[None]) == problem.optimum >= values(problem, x).max()


def test_instances_are_swept_and_change_no_running_time():
    instance = problems.Instance(problems.LeadingOnes(20))
    options = {"runs": 500, "budget": 10**4, "target": 20, "sweep": {"problem.seed": range(4)}}
    study = ec.study(ec.OnePlusOne(instance.space), instance, 0, **options)
    assert_mean(study.hitting_time - 1, 340.0068653, 135.982801)
    assert len(np.unique(study.best_x.reshape(-1, 20), axis=0)) == 4


@pytest.mark.parametrize(
    "make",
    [
        ec.OnePlusOne,
        lambda space: ec.OnePlusLambda(space, control=ops.SuccessBasedOffspring(batch=2)),
        lambda space: ec.MuPlusLambda(space, parents=3, offspring=40),
    ],
)
def test_binval_compares_a_hundred_bits_exactly(make):
    """The same search as on Python's integers, made comparable by their ranks."""
    binval = problems.BinVal(100)
    algorithm, traces = make(binval.space), {"t": ec.Trace("candidates", length=200)}
    result = ec.run(algorithm, binval, 0, stop=ec.stopping.Generations(30), monitors=traces)
    rows = np.asarray(result.logs["t"]["candidates"]).reshape(-1, 100)
    best = max(binval(x) for x in rows[~np.isnan(rows[:, 0])])
    assert binval(algorithm.solution(result.state)) == binval(result.best_x) == best
    assert best == int("".join(str(int(bit)) for bit in result.best_x), 2)
    assert result.best_fitness == np.cumprod(result.best_x).sum()


def test_rls_takes_as_long_on_binval_as_on_onemax():
    binval = problems.Instance(problems.BinVal(100))
    rls = ec.OnePlusOne(binval.space, mutation=ops.OneBit())
    study = ec.study(rls, binval, 0, runs=1000, budget=10**4, target=binval.optimum)
    assert_mean(study.hitting_time - 1, 449.4230337, 126.0968515)


def test_rls_with_uniform_steps_collects_coupons():
    """With two values a gene is a bit."""
    problem = problems.IntegerOneMax(20, 2)
    rls = ec.OnePlusOne(problem.space, mutation=ops.UniformStep(ops.OneBit()))
    study = ec.study(rls, problem, 0, runs=4000, budget=10**4, target=problem.optimum)
    assert_mean(study.hitting_time - 1, 58.0918504, 24.09093906)


def test_the_laws_of_noise():
    onemax, x = problems.OneMax(4), np.array([1, 1, 1, 0], bool)

    def draws(problem):
        return jax.jit(jax.vmap(lambda k: problem(k, x)))(keys(50_000))

    assert_frequencies(draws(problems.PriorNoise(onemax, 0.4)), [0, 0, 0.3, 0.6, 0.1])
    bitwise = np.convolve(stats.binom.pmf(range(4), 3, 0.8), [0.8, 0.2])
    noisy = problems.PriorNoise(onemax, 0.5, mutation=ops.BitFlip(0.2))
    assert_frequencies(draws(noisy), bitwise / 2 + [0, 0, 0, 0.5, 0])
    twice = problems.PosteriorNoise(problems.PosteriorNoise(onemax, 3), 4)
    assert_distribution(draws(twice), stats.norm(3, 5).cdf)


def test_success_is_judged_by_the_true_fitness():
    noisy = problems.PosteriorNoise(problems.OneMax(8), 3)
    monitors = {
        "x": ec.Trace("candidates", length=200),
        "i": ec.Improvements(),
        "d": ec.Drift(levels=9),
    }
    ea = ec.Reevaluated(ec.OnePlusOne(noisy.space))
    study = ec.study(ea, noisy, 0, runs=200, budget=99, target=8, monitors=monitors)
    truth = np.asarray(study.logs["x"]["candidates"]).sum(-1).reshape(200, -1)
    assert 20 < study.hit.sum() < 180
    np.testing.assert_array_equal(study.best_fitness, np.nanmax(truth, 1))
    np.testing.assert_array_equal(study.hit, (truth == 8).any(1))
    np.testing.assert_array_equal(analysis.fitness_at(study, 1), truth[:, 0])
    assert (study.evaluations == 2 * study.state.generation - 1).all()
    table = study.logs["d"].per_run()
    gained = np.asarray(noisy.space.decode(study.state.parent)).sum(1) - truth[:, 0]
    np.testing.assert_allclose(np.nansum(table.mean * table.count, 1), gained, atol=1e-9)


@pytest.mark.parametrize(
    "algorithm",
    [ec.MuPlusLambda(ec.Bits(9), parents=3, offspring=2), ec.DE(ec.Box(0, 1, 9), population=4)],
)
def test_reevaluated_parents_compete_with_their_new_values(algorithm):
    wrapped, generator = ec.Reevaluated(algorithm), np.random.default_rng(0)
    children = algorithm.batch_size
    for step in replay(wrapped, lambda x: generator.permutation(len(x)), 12)[2:]:
        np.testing.assert_array_equal(
            step.x[children:], algorithm.space.decode(algorithm.genomes(step.before))
        )
        told = {(x.tobytes(), cost) for x, cost in zip(step.x, step.costs, strict=True)}
        members = np.asarray(algorithm.space.decode(algorithm.genomes(step.after)))
        costs = step.after.population.costs.value.tolist()
        assert {(x.tobytes(), cost) for x, cost in zip(members, costs, strict=True)} <= told
        assert step.after.cost.value == 0


def test_rls_chases_a_moving_optimum_as_its_markov_chain_says():
    n, chance = 8, 0.3
    zeros = np.arange(n + 1)
    move = (1 - chance) * np.eye(n + 1) + chance * (
        np.diag(zeros[1:] / n, -1) + np.diag(1 - zeros[:-1] / n, 1)
    )
    select = np.diag(zeros[1:] / n, -1) + np.diag(1 - zeros / n)
    times = np.linalg.solve(np.eye(n) - (move @ select)[1:, 1:], np.ones(n))
    moving = problems.MovingOptimum(problems.OneMax(n), chance)
    rls = ec.Reevaluated(ec.OnePlusOne(moving.space, mutation=ops.OneBit()))
    monitors = {
        "gap": ec.Drift(levels=n + 1),
        "hamming": ec.Drift(potentials.Hamming(), levels=n + 1),
    }
    study = ec.study(rls, moving, 0, runs=20_000, budget=10**4, target=n, monitors=monitors)
    assert_mean(study.state.generation - 1, stats.binom.pmf(zeros[1:], n, 0.5) @ times)
    table, exact = study.logs["gap"].pooled(), zeros - select @ move @ zeros
    assert (np.abs(table.mean - exact) < 5 * table.stderr)[2:7].all()
    np.testing.assert_array_equal(study.logs["hamming"].pooled().mean, table.mean)


def test_a_wrapped_function_is_read_anew_at_each_call():
    offset = [0.0]
    noisy, es = problems.PosteriorNoise(lambda x: jnp.sum(0 * x) + offset[0]), ec.ES(ec.Real([0.0]))
    assert ec.run(es, noisy, 0, budget=3).best_fitness == 0
    offset[0] = 5.0
    assert ec.run(es, noisy, 0, budget=3).best_fitness == 5
