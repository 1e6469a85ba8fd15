"""Estimation-of-distribution algorithms against replays of their definitions."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_frequencies, assert_mean, keys, replay
from scipy import stats

import evojax_core as ec
from evojax_core import analysis, problems

N = 10
BITS = ec.Bits(N)


def value(x):
    """Different strings never tie, and neither do different rows."""
    return x @ (-1.5) ** np.arange(N) + 1e-4 * np.arange(len(x))


@pytest.mark.parametrize(
    ("model", "rate"),
    [(ec.UMDA(BITS, population=7, parents=3), 1), (ec.PBIL(BITS, population=7, parents=3), 0.1)],
)
def test_frequencies_move_towards_the_best(model, rate):
    p = np.full(N, 0.5)
    for step in replay(model, value, 40):
        best = step.x[step.costs.argsort()[:3]]
        p = np.clip((1 - rate) * p + rate * best.mean(0), 1 / N, 1 - 1 / N)
        np.testing.assert_allclose(model.frequencies(step.after), p, rtol=1e-5)
    x = np.asarray(jax.vmap(model.ask, (0, None))(keys(20_000), step.after).x)
    for position, one in enumerate(p):
        assert_frequencies(x[:, :, position].sum(1), stats.binom.pmf(range(8), 7, one))


def test_a_neutral_bit_of_the_umda_and_its_bound():
    """The times are those of the Markov chain on the number of ones among the selected."""
    problem = problems.Neutral(problems.OneMax(5), 1)
    umda, monitors = ec.UMDA(problem.space, parents=32, margins=False), {"g": ec.GeneticDrift()}
    options = {"monitors": monitors, "stop": lambda run: run.logs["g"].reached_border[-1]}
    log = ec.study(umda, problem, 0, runs=4000, **options).logs["g"]
    assert_mean(log.exit_time[:, -1], 10.80038423, 8.566700648)
    assert_mean(log.border_time[:, -1], 42.71102513, 32.00724785)
    assert np.mean(log.exit_time[:, -1] <= 1) < analysis.wander_probability(umda, 1) < 1


def test_safe_sizes_and_lengths():
    space = ec.Bits(100)
    assert analysis.safe_size(ec.CompactGA(space), 1000) == 563  # sqrt(32 T ln(2 n^2)) = 562.95
    assert analysis.safe_generations(ec.CompactGA(space, k=1000)) == 3155
    assert analysis.wander_probability(ec.CompactGA(space, k=64), 128) == pytest.approx(2 / math.e)
    pbil = ec.PBIL(space, learning_rate=0.2)
    parents = analysis.safe_size(pbil, 50, risk=0.1)
    assert parents == math.ceil(32 * 0.2**2 * 50 * math.log(2000))
    risks = [
        analysis.wander_probability(pbil.replace(parents=mu), 50, bits=100)
        for mu in (parents, parents - 1)
    ]
    assert risks[0] <= 0.1 < risks[1]
    assert analysis.safe_generations(pbil.replace(parents=parents), risk=0.1) == 50


def test_mmas_without_memory_is_the_one_plus_one_ea():
    onemax = problems.OneMax(20)
    study = ec.study(
        ec.MMAS(onemax.space, learning_rate=1), onemax, 0, runs=4000, budget=10**4, target=20
    )
    assert_mean(study.hitting_time - 1, 130.0652726, 62.81152632)


@pytest.mark.parametrize("strict", [False, True])
def test_mmas_on_a_plateau(strict):
    mmas, p = ec.MMAS(BITS, learning_rate=0.3, strict=strict), np.full(N, 0.5)
    steps = replay(mmas, lambda x: np.zeros(1), 12)
    for step in steps:
        p = np.clip(0.7 * p + 0.3 * (steps[0] if strict else step).x[0], 0.1, 0.9)
        np.testing.assert_allclose(mmas.frequencies(step.after), p, rtol=1e-5)


def test_sig_cga_follows_its_definition_until_it_says_that_its_history_is_full():
    epsilon, changes = 0.7, 0
    model = ec.SigCGA(BITS, epsilon=epsilon, history=64)
    p, histories = np.full(N, 0.5), [[] for _ in range(N)]

    def is_significant(count, expected):
        return count >= expected + epsilon * max(math.sqrt(expected * math.log(N)), math.log(N))

    for step in replay(model, value, 2000):
        for i, bit in enumerate(step.x[step.costs.argmin()]):
            histories[i].append(bit)
            for window in 2 ** np.arange(len(histories[i]).bit_length()):
                ones = sum(histories[i][-window:])
                rises = p[i] != 0.9 and is_significant(ones, window * p[i])
                if rises or (p[i] != 0.1 and is_significant(window - ones, window * (1 - p[i]))):
                    p[i], histories[i], changes = 0.9 if rises else 0.1, [], changes + 1
                    break
        np.testing.assert_allclose(model.frequencies(step.after), p, rtol=1e-6)
        if model.status(step.after) == ec.Status.HISTORY_FULL:
            break
    assert changes > 2 * N
    assert max(map(len, histories)) == 127


def follow_turns(model, turns, forgets):
    """`turns` gives k and the number of generations."""
    ks = [k for k, length in turns for _ in range(length)]
    p, best = {}, np.inf
    steps = replay(model, lambda x: value(x).round(2), len(ks))
    for k, next_k, step in zip(ks, [*ks[1:], None], steps, strict=True):
        np.testing.assert_allclose(model.frequencies(step.before), p.setdefault(k, 0.5), rtol=1e-5)
        winner, loser = step.x[step.costs.argsort()]
        p = (
            {}
            if forgets and next_k != k
            else p | {k: np.clip(p[k] + (1.0 * winner - loser) / k, 0.1, 0.9)}
        )
        best = min(best, *step.costs)
        assert value(np.asarray(model.solution(step.after))[None]).round(2) == best


def test_smart_restarts():
    turns = [(2, 3), (6, 26), (18, 50)]  # 0.7 k^2, rounded up
    model = ec.SmartRestartCGA(BITS, factor=3, patience=0.7)
    follow_turns(model, turns, forgets=True)
    monitors = {"d": ec.Drift(lambda state: 0, levels=1)}
    result = ec.run(model, jnp.sum, 0, budget=2 * 79, monitors=monitors)
    assert result.logs["d"].steps == 79 - 1 - 2  # neither the first step nor the restarts


def test_parallel_runs():
    turns = []
    for j in range(1, 6):
        turns += [(2**i, 2 ** (j - 1)) for i in range(j - 1)] + [(2 ** (j - 1), 2**j - 1)]
    assert sum(length for _, length in turns) == 5 * 31
    follow_turns(ec.ParallelRunCGA(BITS), turns, forgets=False)


def entropy(*columns):
    return stats.entropy(np.unique(np.stack(columns, 1), axis=0, return_counts=True)[1])


def test_mimic_fits_a_greedy_chain_and_samples_along_it():
    model = ec.MIMIC(BITS, population=90, parents=40)
    for step in replay(model, value, 3):
        best, order = step.x[step.costs.argsort()[:40]], np.asarray(step.after.order)
        assert sorted(order) == list(range(N))
        befores = [np.zeros(40, bool), *best.T[order]]
        for link, (position, before) in enumerate(zip(order, befores, strict=False)):
            least = min(entropy(before, best[:, other]) for other in order[link:])
            assert entropy(before, best[:, position]) == pytest.approx(least, abs=1e-5)
            shares = [best[before == b, position].mean() if b in before else 0.5 for b in (0, 1)]
            np.testing.assert_allclose(step.after.table[link], np.clip(shares, 0.1, 0.9), rtol=1e-5)
    x = np.asarray(jax.vmap(model.ask, (0, None))(keys(2000), step.after).x).reshape(-1, N)
    for link, b in itertools.product(range(1, N), (0, 1)):
        one = float(step.after.table[link, b])
        assert_frequencies(x[x[:, order[link - 1]] == b, order[link]], [1 - one, one])


def test_a_cut_batch_leaves_the_model_alone():
    umda = ec.UMDA(BITS, population=8)
    whole, cut = (ec.run(umda, jnp.sum, 0, budget=budget).state for budget in (16, 17))
    np.testing.assert_array_equal(umda.frequencies(whole), umda.frequencies(cut))
