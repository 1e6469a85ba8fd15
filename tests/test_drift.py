"""Measured drift, and what is predicted from it, against exact values."""

import io

import jax
import jax.numpy as jnp
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import assert_frequencies, assert_mean, key, loop
from scipy import stats

import evojax_core as ec
from evojax_core import analysis, plots, potentials, problems
from evojax_core import operators as ops
from evojax_core.core.cost import Cost
from evojax_core.core.monitor import Search
from evojax_core.running.study_result import Case

matplotlib.use("agg")

ONEMAX = problems.OneMax(12)
EA = ec.OnePlusOne(ONEMAX.space)


def walk(path, levels, steps=None):
    """The drift table of a potential that follows `path`."""
    drift = ec.Drift(
        lambda state: jnp.array(path)[state.generation - 1], levels=levels, steps=steps
    )
    state = loop(ec.Monitored(EA, {"d": drift}), lambda x: [0], len(path))
    return state.logs["d"].pooled()


def test_counts_means_and_standard_errors():
    table = walk([4, 4, 2, 4, 1, 9, 1, 0], levels=6)
    assert (table.count.tolist(), table.outside) == ([0, 2, 1, 0, 3, 0], 1)
    nan = np.nan
    np.testing.assert_allclose(table.mean, [nan, -3.5, -2, nan, 5 / 3, nan])
    np.testing.assert_allclose(
        table.stderr, [nan, 4.5, nan, nan, np.std([0, 2, 3], ddof=1) / 3**0.5, nan]
    )


def test_bins():
    table = walk([7.5, 3.0, 1.0, 0.25, 0.0], levels=[0.5, 2, 8])
    assert (table.levels.tolist(), table.mean.tolist(), table.outside) == (
        [0.5, 2],
        [0.75, 3.25],
        1,
    )


def test_tiny_steps_keep_their_standard_error():
    table = walk([9e-25, 8e-25, 5e-25], levels=[0, 1e-24, np.inf])
    np.testing.assert_allclose([table.mean[0], table.stderr[0]], [2e-25, 1e-25], rtol=1e-5)


def test_theorems_on_a_known_table():
    table = walk([8, 6, 6, 2, 0], levels=9)  # D(2) = 2, D(6) = 2, D(8) = 2
    assert table.bound("additive", start=6) == table.bound("variable", start=6) == 3
    assert table.bound("multiplicative", start=8) == pytest.approx((1 + np.log(4)) * 4)
    assert walk([4, 3, 0], levels=5).bound("variable", start=4) == 4  # h(3) = min(D(3), D(4))
    assert not walk([2, 3, 0], levels=5).bound("additive", start=2).applies


@pytest.mark.parametrize(
    ("path", "theorem", "outcome", "message"),
    [
        ([3, 2, 1], "variable", np.nan, "No run reached 0"),
        ([2, 0], "variable", np.nan, "never visited"),
        ([3, 9, 3, 0], "variable", np.nan, "more levels"),
        ([3, 1.5, 0], "variable", np.nan, "whole"),
        ([3, 4, 0], "variable", np.nan, "do not rule out no progress"),
        ([3, 4] * 20 + [0], "variable", np.inf, "not positive at level 3"),
        ([3, 4, 3, 0], "fitness_levels", np.inf, "never be lost"),
        ([3, 1, -5], "additive", np.inf, "fell to -5"),
        ([3, 0], "additive", 1, "not a proof. No step began at levels 1, 2"),
    ],
)
def test_a_prediction_says_what_stands_in_its_way(path, theorem, outcome, message):
    prediction = walk(path, levels=5).bound(theorem, start=3)
    np.testing.assert_equal(float(prediction), outcome)
    assert message in str(prediction)
    assert prediction.applies == (outcome == 1)


def test_sums_keep_growing_past_float32_resolution():
    monitored = ec.Monitored(EA, {"d": ec.Drift(lambda state: 0, levels=1)})
    state = loop(monitored, lambda x: [0], 1)
    log = state.logs["d"]
    state = state.replace(logs={"d": log.replace(sums=log.sums.at[0, 0].set(2.0**40))})

    def step(_, state):
        return monitored.tell(key(), state, monitored.ask(key(), state), jnp.zeros(1))

    assert jax.lax.fori_loop(0, 100_001, step, state).logs["d"].pooled().count[0] == 2**40 + 100_001


def test_a_sweep_keeps_one_table_per_point():
    sweep, monitors = {"mutation.rate": [0.02, 0.1]}, {"d": ec.Drift(levels=13)}
    study = ec.study(
        EA, ONEMAX, 0, runs=2000, budget=10**4, target=12, sweep=sweep, monitors=monitors
    )
    table = study.logs["d"].pooled()
    exact = np.array([0.02, 0.1]) * np.array([0.98, 0.9]) ** 11
    assert (np.abs(table.mean[:, 1] - exact) < 5 * table.stderr[:, 1]).all()
    assert table.bound("variable", start=6).shape == (2,)
    ax = plots.drift(study)
    np.testing.assert_allclose(ax.get_lines()[1].get_ydata()[:5], table.mean[1, 1:6])
    x, y = plots.predictions(study, "variable").get_lines()[0].get_data()
    times = np.ma.masked_equal(study.hitting_time - 1, 0)
    np.testing.assert_allclose(x, times.mean(1))
    assert ((0.9 * x < y) & (y < 1.2 * x)).all()
    plt.close("all")


def test_step_sizes_and_the_time_to_the_goal():
    assert walk([4, 4, 2, 4, 0, 1], 5, steps=1).step_counts[[0, 2, 4]].tolist() == [
        [1, 0, 0],
        [1, 0, 0],
        [0, 1, 2],
    ]
    table = walk([7.5, 3.0, 1.0, 0.25], [0.5, 2, 8], steps=[1, 3])
    assert table.step_counts.tolist() == [[1, 0, 0], [0, 1, 1]]
    assert (table.potential.tolist(), table.improvement.tolist()) == ([1, 5.25], [1, 0.5])
    assert table.start == 7.5


def test_theorems_on_bins():
    table = walk(2.0 ** np.arange(4, -3, -1), levels=2.0 ** np.arange(-1, 6))  # D(s) = s / 2
    assert table.bound("multiplicative") == pytest.approx(2 * (1 + np.log(32)))
    assert table.bound("multiplicative_tail", risk=np.exp(-3)) == np.ceil(2 * (3 + np.log(32)))
    assert table.bound("variable") == pytest.approx(1 / 0.25 + 4 * 2)
    assert table.bound("fitness_levels") == 6


def gains(n, zeros):
    """The law of the (1+1) EA's gain on OneMax."""
    repaired, broken = np.arange(zeros + 1)[:, None], np.arange(n - zeros + 1)
    chance = stats.binom.pmf(repaired, zeros, 1 / n) * stats.binom.pmf(broken, n - zeros, 1 / n)
    return np.bincount(np.maximum(repaired - broken, 0).ravel(), chance.ravel(), n + 1)


# The theorems on the exact drift of OneMax(20), from 10 zeros; the true time is 131.14.
EXACT = {
    "additive": 530.01,
    "additive_lower": 30.17,
    "multiplicative": 175.04,
    "multiplicative_tail": 282,
    "variable": 133.68,
    "fitness_levels": 140.46,
}


def probe_onemax(seed, samples):
    onemax, starts = problems.OneMax(20), np.arange(20) >= np.arange(1, 21)[:, None]
    drift = ec.Drift(levels=21, steps=20)
    return ec.probe(ec.OnePlusOne(onemax.space), onemax, seed, starts, drift, samples=samples)


def test_a_probe_measures_every_level():
    table = probe_onemax(0, 100_001)
    assert table.count.tolist() == [0] + [100_001] * 20
    for zeros in range(1, 21):
        steps = np.repeat(np.arange(-20, 21), table.step_counts[zeros])
        assert_frequencies(steps, gains(20, zeros))
        assert table.mean[zeros] == pytest.approx(steps.mean())
        assert table.improvement[zeros] == pytest.approx(np.mean(steps > 0))
    for theorem, exact in EXACT.items():
        bound = table.bound(theorem, 10, risk=np.exp(-3))
        assert abs(bound - exact) <= 5 * bound.stderr < 0.2 * exact


def test_the_uncertainty_of_predictions_is_honest():
    tables = [probe_onemax(seed, 5000) for seed in range(100)]
    for theorem, exact in EXACT.items():
        bounds = [table.bound(theorem, 10, risk=np.exp(-3)) for table in tables]
        assert np.mean([bound.low <= exact <= bound.high for bound in bounds]) >= 0.95
        spread = np.mean([bound.stderr for bound in bounds])
        assert np.std(bounds) == pytest.approx(spread, rel=5 / np.sqrt(200))


def test_intervals_hold_when_progress_is_rare_and_tables_can_be_saved(tmp_path):
    exact, drift = 12 / (11 / 12) ** 11, ec.Drift(levels=2)
    tables = [
        ec.probe(EA, ONEMAX, seed, np.arange(12) > 0, drift, samples=100) for seed in range(200)
    ]
    for theorem in ("fitness_levels", "variable"):
        bounds = [table.bound(theorem, 1) for table in tables if table.mean[1]]
        assert np.mean([bound.low <= exact <= bound.high for bound in bounds]) >= 0.95
    ec.save(tmp_path, tables[0])
    assert ec.load(tmp_path).bound("variable", 1) == tables[0].bound("variable", 1)


def test_bounds_cover_runs_that_start_in_a_trap_and_name_those_that_never_arrive():
    def trap(x):
        return jnp.where(x.sum() >= 5, 12 - x.sum(), 8 + x.sum())

    def log(budget):
        options = {"runs": 3000, "target": 0, "monitors": {"d": ec.Drift(levels=13)}}
        return ec.study(EA, trap, 0, budget=budget, **options).logs["d"]

    whole, cut = log(10**6), log(100)
    for theorem in ("variable", "multiplicative", "fitness_levels"):
        assert whole.pooled().bound(theorem) > whole.time.mean()
    assert f"{np.sum(~cut.arrived)} runs ended before 0" in str(cut.pooled().bound("variable"))


def test_correlated_steps_widen_the_standard_error():
    """Each run rises or falls throughout, so 100 runs are worth 100 samples."""
    drift = ec.Drift(lambda s: s.generation * (1 - 2.0 * (s.parent[0] & 1)), levels=[-99, 99])
    frozen = EA.replace(mutation=ops.BitFlip(0))
    table = (
        ec.study(frozen, ONEMAX, 0, runs=100, budget=50, monitors={"d": drift}).logs["d"].pooled()
    )
    assert table.stderr[0] == pytest.approx(0.1, rel=0.1)


def test_negative_drift_near_the_optimum():
    """The (1,1) EA with one flip is Ehrenfest's urn: D(s) = 2 s / n - 1."""
    onemax, starts = problems.OneMax(40), np.arange(40) >= np.arange(41)[:, None]
    walker = ec.OneCommaLambda(onemax.space, offspring=1, mutation=ops.OneBit())
    table = ec.probe(walker, onemax, 0, starts, ec.Drift(levels=41, steps=2), samples=50_000)
    (interval,) = table.negative_intervals()
    assert (interval.first, interval.last, interval.longest_step, interval.notes) == (
        1,
        19,
        1.5,
        (),
    )
    assert interval.drift == pytest.approx(-0.05, abs=5 * table.stderr[19])
    assert not table.bound("additive", 30).applies


@pytest.mark.long
def test_a_probe_from_states_and_frequencies():
    cga, drift = ec.CompactGA(ec.Bits(1), k=10, margins=False), potentials.FrequencyDistance()
    edges = [0, 0.5, 1]
    table = ec.probe(cga, problems.OneMax(1), 0, [[0.8], [0.3]], ec.Drift(drift, levels=edges))
    assert (np.abs(table.mean - 2 * np.array([0.16, 0.21]) / 10) < 5 * table.stderr).all()
    ga = ec.OnePlusLambdaLambda(ONEMAX.space, offspring=1)  # this is the (1+1) EA, in two batches
    state = ec.run(ga, ONEMAX, 0, budget=1).state
    table = ec.probe(ga, ONEMAX, 0, state, ec.Drift(levels=13, steps=12))
    zeros = int(12 + state.cost.value)
    assert_frequencies(np.repeat(np.arange(-12, 13), table.step_counts[zeros]), gains(12, zeros))


def test_potentials():
    problem = problems.Neutral(problems.Linear(4), 1)
    ga, x = ec.GA(problem.space, population=2), np.array([[1, 0, 1, 0, 0], [0, 0, 1, 0, 1]])
    state, batch = ga.init(0), ga.ask(0, ga.init(0))
    state = ga.tell(0, state, batch.altered(genomes=ga.space.encode(x)), [-4, -3])
    search = Search(ga, Cost.of(-10.0), True, problem)
    expected = {
        potentials.FitnessGap(): 6,
        potentials.Hamming(): 2,
        potentials.Hamming(optimum=[1, 1, 1, 1, 1]): 3,
        potentials.WeightedHamming(): 1.4 + 1.8,
        potentials.WeightedHamming([1, 10, 100, 1000, 1e4]): 1010,
        potentials.ExponentialSum(-0.5): np.exp(-3) + np.exp(-3.5),
    }
    for potential, value in expected.items():
        assert potential(search, state) == pytest.approx(value)
        assert potential(search.replace(reliable=False), state) == pytest.approx(value)
    cma = ec.CMAES(ec.Real([4.0, 5.0]))
    search = Search(cma, None, False, problems.Rosenbrock(2))
    assert potentials.LogDistance(0.01)(search, cma.init(0)) == pytest.approx(np.log(500))
    assert potentials.LogDistance(optimum=[4.0, 5.0])(search, cma.init(0)) == 0


def test_scaling_fits_cover_the_true_law_despite_censoring():
    sizes, generator, covered, p_values = (10, 40, 160, 640), np.random.default_rng(0), [], []
    cases = (Case("A", "f", 1, False, 1, 0.0, None),) * 4
    for _ in range(200):
        means = 3 * np.square(sizes)[:, None]
        times = generator.geometric(1 / means, (4, 300))
        hit, times = times <= means, np.minimum(times, means)
        status = np.where(hit, ec.Status.TARGET, ec.Status.BUDGET)
        study = ec.Study(
            None, hit, times, hit, status, hit, times, None, {}, (("n", sizes),), cases
        )
        power, best, *_, worst = analysis.fit_scaling(study).rows
        assert (best["law"], worst["p"] < 1e-9, best["censored runs"]) == (
            "n^2",
            True,
            (~hit).sum(),
        )
        covered.append([power["a low"] < 2 < power["a high"], best["c low"] < 3 < best["c high"]])
        p_values.append(best["p"])
    assert (np.mean(covered, 0) > 0.95 - 5 * np.sqrt(0.95 * 0.05 / 200)).all()
    assert_mean(p_values, 0.5)
    slope = np.polyfit(np.log(sizes), np.log(times.mean(1)), 1)[0]
    assert analysis.fit_scaling(study, times=times).rows[0]["a"] == pytest.approx(slope, abs=0.01)


def test_the_plot_of_frequencies():
    cga = ec.CompactGA(ONEMAX.space)
    result = ec.run(cga, ONEMAX, 0, budget=40, monitors={"t": ec.Trace("frequencies")})
    ax = plots.frequencies(result)
    ends = [segment[-1] for segment in ax.collections[0].get_segments()]
    np.testing.assert_allclose(ends, [(40, p) for p in cga.frequencies(result.state)])
    ax.figure.savefig(io.BytesIO())
    plt.close("all")
