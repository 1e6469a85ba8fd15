"""Rules for the mutation rate and for lambda, against replays of their definitions."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import assert_frequencies, assert_mean, keys, replay
from scipy import stats

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core import problems

BITS = ec.Bits(40)


def zeros(x):
    return (~x).sum(-1)


def test_a_schedule_starts_at_zero():
    mutation = ops.TimeDependentRate(lambda t: (10 - t) % 2 * 5.0)  # beyond 1 counts as 1
    steps = replay(ec.OnePlusOne(BITS, mutation=mutation), lambda x: np.zeros(1), 5)
    assert [(step.x[0] != step.parent).sum() for step in steps[1:]] == [0, 40, 0, 40]


def test_the_success_based_rate():
    ea, rate = ec.OnePlusOne(BITS, mutation=ops.SuccessBasedRate(factor=2, failures=0.5)), 1 / 40
    costs = iter([0, *[1] * 7, *[0] * 12, *range(0, -12, -1)])  # to each limit in turn
    for step in replay(ea, lambda x: np.array([next(costs)]), 32)[1:]:
        rate = np.clip(rate / 2 if step.costs[0] > 0 else rate * 2**0.5, 1 / 1600, 0.5)
        assert step.after.memory == pytest.approx(rate, rel=1e-4)
    assert rate == 0.5


def told_many_times(algorithm, memory, costs_of):
    """The batches and memories of many generations from an all-zeros parent."""
    state = algorithm.init(0).replace(generation=jnp.int32(1), memory=jnp.float32(memory))

    def generation(pair):
        batch = algorithm.ask(pair[0], state)
        return batch, algorithm.tell(pair[1], state, batch, costs_of(batch)).memory

    return jax.jit(jax.vmap(generation))(keys(40_000).reshape(-1, 2))


def test_two_rates():
    ea = ec.OnePlusLambda(BITS, offspring=2, mutation=ops.TwoRate())
    batch, strengths = told_many_times(ea, 6, lambda batch: jnp.array([1, 0]))
    for child, rate in enumerate((3 / 40, 12 / 40)):
        assert_frequencies(batch.x[:, child].sum(1), stats.binom.pmf(range(41), 40, rate))
    assert set(strengths.tolist()) == {3, 10}  # 12 is beyond n / 4
    assert_frequencies(strengths > 6, [0.25, 0.75])


def test_a_self_adaptive_rate_prefers_the_smaller_on_a_tie():
    ea = ec.OneCommaLambda(BITS, offspring=3, mutation=ops.SelfAdaptiveRate(2))
    batch, strengths = told_many_times(ea, 4, lambda batch: jnp.zeros(3))
    law = sum(stats.binom.pmf(range(41), 40, r / 40) for r in (2, 8)) / 2
    assert_frequencies(batch.x.sum(2), law)
    assert set(strengths.tolist()) == {2, 8}
    assert_frequencies(strengths > 4, [7 / 8, 1 / 8])


def test_stagnation_detection():
    patience = ops.StagnationDetection().patience(100, np.array([1, 2]))
    np.testing.assert_allclose(patience, [2761.57, 184852.28], rtol=1e-5)
    n, strength, waited, seen = 4, 1, 0, set()
    values = iter([0] * 150 + [-1] * 50)
    ea = ec.OnePlusOne(ec.Bits(n), mutation=ops.StagnationDetection())
    for step in replay(ea, lambda x: np.array([next(values)]), 200)[1:]:
        is_better = step.costs[0] < step.before.cost.value
        kept = step.x[0] if is_better or strength == 1 else step.parent
        assert (ea.solution(step.after) == kept).all()
        waited += 1
        limit = (n / strength) ** strength * (n / (n - strength)) ** (n - strength)
        if is_better or waited > limit * math.log(math.e * n * n):
            strength, waited = 1 if is_better else 2, 0
        assert (step.after.memory.strength, step.after.memory.waited) == (strength, waited)
        seen.add(strength)
    assert seen == {1, 2}


def test_the_learned_strength_follows_the_discounted_progress():
    ea = ec.OnePlusOne(BITS, mutation=ops.LearnedStrength(3, exploration=0.3, forgetting=0.05))
    gains, uses, greedy, chances = np.zeros(3), np.zeros(3), [], []
    for step in replay(ea, zeros, 400)[1:]:
        progress = np.asarray(step.before.memory.progress)
        used = np.arange(1, 4) == (step.x[0] != step.parent).sum()
        greedy.append(progress[used].item() == progress.max())
        chances.append(0.7 + 0.3 * np.mean(progress == progress.max()))
        gains = 0.95 * gains + used * float(step.before.cost - step.after.cost)
        uses = 0.95 * uses + used
        expected = gains / np.maximum(uses, 1e-30)
        np.testing.assert_allclose(step.after.memory.progress, expected, rtol=1e-3, atol=1e-6)
    assert_mean(np.subtract(greedy, chances), 0)


@pytest.mark.parametrize(
    ("control", "rule"),
    [
        (ops.SuccessBasedOffspring(most=9), lambda size, s: size // s if s else 2 * size),
        (ops.SuccessBasedOffspring("reset", most=9), lambda size, s: 1 if s else 2 * size),
        (ops.SuccessBasedOffspring("halve", most=9), lambda size, s: size // 2 if s else 2 * size),
        (ops.OneFifthOffspring(most=9), lambda size, s: size / 1.5 if s else size * 1.5**0.25),
    ],
)
def test_lambda_follows_its_rule_across_batches(control, rule):
    ea, size, costs, sizes = ec.OnePlusLambda(BITS, control=control), 1, [], set()
    for step in replay(ea, zeros, 200)[1:]:
        costs += list(step.costs)
        if ea.midway(step.after):
            assert step.after.generation == step.before.generation
            continue
        parent = zeros(step.parent)
        assert len(costs) == math.ceil(size - 1e-9)
        assert step.after.cost.value == zeros(ea.solution(step.after)) == min(parent, *costs)
        size, costs = np.clip(rule(size, np.sum(costs < parent)), 1, 9), []
        sizes.add(size)
    assert min(sizes) < 3
    assert max(sizes) == 9


def test_ties_are_fair_across_batches_and_heavy_tails_are_drawn_for_each_generation():
    ea = ec.OnePlusLambda(
        BITS, mutation=ops.BitFlip(0.5), control=ops.HeavyTailedOffspring(1.1, most=5, batch=2)
    )
    traces = {"t": ec.Trace("candidates", length=8)}
    stop = ec.stopping.Generations(2)
    study = ec.study(ea, lambda x: 0, 0, runs=20_000, stop=stop, monitors=traces)
    sizes, weights = study.evaluations - 1, np.arange(1, 6) ** -1.1
    assert_frequencies(sizes - 1, weights / weights.sum())
    children = study.logs["t"].records["candidates"][sizes == 5, 1:4].reshape(-1, 6, 40)[:, :5]
    parents = np.asarray(BITS.decode(study.state.parent[sizes == 5]))
    assert_frequencies((children == parents[:, None]).all(2).argmax(1), np.full(5, 0.2))


def test_comma_selection_takes_a_worse_child():
    for ea in (
        ec.OneCommaLambda(BITS, offspring=2),
        ec.MuCommaLambda(BITS, parents=2, offspring=3),
    ):
        steps = replay(ea, zeros, 60)
        assert all(step.after.cost.value == step.costs.min() for step in steps)
        assert any(step.after.cost.value > step.before.cost.value for step in steps)


@pytest.mark.long
def test_the_static_ga_has_the_exact_running_time():
    """From the Markov chain on the number of ones; only a crossover can become the parent."""
    onemax = problems.OneMax(100)
    ga = ec.OnePlusLambdaLambda(onemax.space, offspring=4)
    study = ec.study(ga, onemax, 0, runs=2000, stop=lambda run: run.state.cost.value <= -100)
    assert_mean(study.state.generation - 1, 120.1143411, 27.97309787)
    assert (study.evaluations == 1 + 8 * (study.state.generation - 1)).all()


@pytest.mark.parametrize(
    ("control", "frugal", "low", "high"),
    [
        (ops.OneFifthOffspring(), False, 9.0, 10.6),
        (ops.HeavyTailedOffspring(), True, 7.0, 8.5),
    ],
)
@pytest.mark.long
def test_the_ga_lies_in_the_published_range(control, frugal, low, high):
    """The ranges are those that the tests of Buzdalov's generic-onell accept."""
    onemax, monitors = problems.OneMax(200), {"gap": ec.Drift(levels=201)}
    ga = ec.OnePlusLambdaLambda(onemax.space, control=control, frugal=frugal)
    study = ec.study(ga, onemax, 0, runs=300, budget=10**5, target=200, monitors=monitors)
    assert low < study.evaluations.mean() / 200 < high
    # A hit does not cut its generation short, so no step is missing from the drift.
    assert (study.logs["gap"].steps == study.state.generation - 1).all()
    assert not ga.midway(study.state).any()
    assert (study.hitting_time < study.evaluations).any()


def test_failed_crossovers_do_not_hold_a_generation_open():
    def on_a_shell(x):
        return jnp.where(x.sum() == 5, x @ jnp.arange(10), jnp.inf)

    ga = ec.OnePlusLambdaLambda(ec.Bits(10), offspring=3, frugal=True)
    assert ec.study(ga, on_a_shell, 0, runs=30, budget=20_000, target=10).hit.all()


def test_a_first_population_in_many_batches_is_one_generation():
    ea = ec.MuPlusLambda(BITS, parents=20, offspring=1)
    result = ec.run(ea, zeros, 0, stop=ec.stopping.Generations(6))
    assert (result.evaluations, result.state.generation) == (25, 6)


def test_a_swept_rule_repeats_a_lone_run_with_x64(x64):
    ea = ec.OnePlusOne(BITS, mutation=ops.SuccessBasedRate())
    study = ec.study(ea, zeros, 0, runs=2, budget=300, sweep={"mutation.factor": [1.05, 1.2]})
    assert ec.run(ea, zeros, 0, budget=300, index=1).state.memory == study.state.memory[0, 1]
