"""Running times and drifts against exact values.

The constants are means and standard deviations of absorbing Markov chains, solved in float64:
on the number of ones for OneMax and Jump, and on a neutral bit's frequency for the cGA.
LeadingOnes has a closed form (Boettcher, Doerr and Neumann 2010).
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_frequencies, assert_mean, key, keys
from scipy import stats

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core import problems


@pytest.mark.parametrize(
    ("problem", "mutation", "mean", "sd"),
    [
        (problems.OneMax(100), ops.OneBit(), 449.4230337, 126.0968515),
        (problems.OneMax(100), ops.BitFlip(), 1069.538497, 338.3291402),
        (problems.OneMax(100), ops.Resampling(), 678.052817, 213.910393),
        (
            problems.LeadingOnes(50),
            ops.FitnessDependentRate(lambda f: 1 / (f + 1), maximize=True),
            1698.525773,
            478.7098365,
        ),
        (problems.Jump(20, 2), ops.HeavyTailed(), 1112.368869, 1054.941825),
        (problems.LeadingOnes(50), ops.OneBit(), 1250.0, 304.1381265),
        (problems.LeadingOnes(50), ops.BitFlip(), 2138.816559, 543.3915908),
        (problems.Jump(20, 2), ops.BitFlip(1 / 20), 1061.356522, 1006.814631),
        (problems.Jump(20, 2), ops.BitFlip(2 / 20), 715.282969, 666.2503122),
    ],
)
def test_expected_iterations(problem, mutation, mean, sd):
    algorithm = ec.OnePlusOne(problem.space, mutation=mutation)
    study = ec.study(algorithm, problem, 0, runs=4000, budget=10**5, target=problem.optimum)
    assert study.hit.all()
    assert_mean(study.hitting_time - 1, mean, sd)


def test_rls_crosses_no_gap_and_is_censored():
    """It succeeds only from the optimum, or from one zero by flipping that zero at once."""
    jump = problems.Jump(5, 2)
    algorithm = ec.OnePlusOne(jump.space, mutation=ops.OneBit())
    study = ec.study(algorithm, jump, 0, runs=20_000, budget=200, target=jump.optimum)
    assert_frequencies(study.hit, [15 / 16, 1 / 32 + 5 / 32 / 5])
    assert (study.hitting_time[~study.hit] == 200).all()


@pytest.mark.parametrize(
    "algorithm",
    [
        ec.OnePlusLambda(ec.Bits(100), offspring=10),
        ec.MuPlusLambda(ec.Bits(100), parents=1, offspring=10),
        ec.GA(ec.Bits(100), population=1, offspring=10, replacement=ops.Plus()),
    ],
)
def test_one_plus_lambda(algorithm):
    onemax = problems.OneMax(100)
    study = ec.study(algorithm, onemax, 0, runs=2000, budget=10**5, target=100)
    assert_mean((study.evaluations - 1) / 10, 127.5206754, 34.00127925)


def exact_gain(n, zeros):
    """The mean and standard deviation of one step's gain, for the (1+1) EA on OneMax."""
    repaired, broken = np.arange(zeros + 1)[:, None], np.arange(n - zeros + 1)
    chance = stats.binom.pmf(repaired, zeros, 1 / n) * stats.binom.pmf(broken, n - zeros, 1 / n)
    gain = np.maximum(repaired - broken, 0)
    mean = (chance * gain).sum()
    return mean, np.sqrt((chance * gain**2).sum() - mean**2)


def test_onemax_drift_table_and_its_predictions():
    onemax, monitors = problems.OneMax(20), {"gap": ec.Drift(levels=21)}
    study = ec.study(
        ec.OnePlusOne(onemax.space),
        onemax,
        0,
        runs=40_000,
        budget=10**4,
        target=20,
        monitors=monitors,
    )
    table = study.logs["gap"].pooled()
    assert table.count.sum() == (study.hitting_time - 1).sum()
    for zeros in range(1, 16):
        mean, sd = exact_gain(20, zeros)
        stderr = sd / np.sqrt(table.count[zeros])
        assert abs(table.mean[zeros] - mean) < 5 * stderr
        assert table.stderr[zeros] == pytest.approx(stderr, rel=0.1)
    # The theorems on the exact drift, from 10 zeros; the true time is 131.14.
    exact = {
        "additive": 530.01,
        "additive_lower": 30.17,
        "multiplicative": 175.04,
        "variable": 133.68,
    }
    tolerance = 5 * (table.stderr / table.mean)[1:11].max()
    for theorem, value in exact.items():
        assert table.bound(theorem, start=10) == pytest.approx(value, rel=tolerance)


@pytest.mark.parametrize(
    ("k", "leave", "absorb", "left_by_k_squared_over_32"),
    [
        (16, (33.37835498, 26.89106213), (169.6951937, 129.5303055), 0.08602649602),
        (32, (133.84082, 108.1490393), (694.0325911, 520.1002526), 0.07909711863),
    ],
)
def test_neutral_bits(k, leave, absorb, left_by_k_squared_over_32):
    algorithm = ec.CompactGA(ec.Bits(2), k=k, margins=False)
    monitors = {"drift": ec.GeneticDrift()}
    # The first bit decides the contests, and the second is neutral.
    log = ec.study(
        algorithm, lambda x: x[0], 0, runs=4000, budget=20 * k * k, monitors=monitors
    ).logs["drift"]
    assert log.reached_border.all()
    assert (log.excursion == 0.5).all()
    assert_mean(log.exit_time[:, 1], *leave)
    assert_mean(log.border_time[:, 1], *absorb)
    tail = left_by_k_squared_over_32
    assert_frequencies(log.exit_time[:, 1] <= k * k // 32, [1 - tail, tail])


def test_cga_samples_two_independent_strings_and_follows_the_textbook_update():
    algorithm = ec.CompactGA(ec.Bits(5), k=7)
    state, p = algorithm.init(key()), np.full(5, 0.5)
    for number in range(60):
        batch = algorithm.ask(key(number), state)
        x = np.asarray(batch.x, float)
        costs = x @ [-16, 8, 0, 0, 0] + [0, 0.5]
        state = algorithm.tell(key(), state, batch, costs)
        p = np.clip(p + (x[costs.argmin()] - x[costs.argmax()]) / 7, 0.2, 0.8)
        np.testing.assert_allclose(algorithm.frequencies(state), p, rtol=1e-5)
    x = jax.vmap(algorithm.ask, (0, None))(keys(100_000), state).x.astype(jnp.int32)
    for position, one in enumerate(p):
        law = np.outer([1 - one, one], [1 - one, one]).ravel()
        assert_frequencies(2 * x[:, 0, position] + x[:, 1, position], law)
