"""Statistics against brute force, exact formulas, scipy and iohinspector."""

import io
import itertools
import json

import iohinspector
import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from helpers import assert_mean
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import evojax_core as ec
from evojax_core import analysis, plots, problems
from evojax_core import operators as ops
from evojax_core.analysis.comparison import holm
from evojax_core.running import censoring
from evojax_core.running.study_result import Case

matplotlib.use("agg")

ONEMAX, SPHERE = problems.OneMax(30), problems.Sphere(2)
AWKWARD = r"_$\oops$ <b>=1+1"
LOGS = {"steps": ec.Improvements(), "trace": ec.Trace("best", "diversity")}


@pytest.fixture(scope="module")
def bits():
    algorithms = {
        "EA": ec.OnePlusOne(ONEMAX.space),
        AWKWARD: ec.OnePlusOne(ONEMAX.space, mutation=ops.OneBit()),
    }
    return ec.study(algorithms, ONEMAX, 0, runs=60, budget=170, target=30, monitors=LOGS)


@pytest.fixture(scope="module")
def reals():
    sweep = {"weight": [0.5, 0.9, 2], "crossover_rate": [0.2, 1]}
    options = {"runs": 20, "budget": 600, "target": 1e-4, "monitors": LOGS, "sweep": sweep}
    return ec.study(ec.DE(SPHERE.space), SPHERE, 0, **options)


def made_up(times, status, fitness=0.0):
    """A study of one point with these outcomes."""
    times, status, fitness = np.broadcast_arrays(times, np.array(status, np.int32), fitness)
    case = Case("A", "f", 1, False, int(times.max()), 0.0, None)
    hit = status == ec.Status.TARGET
    return ec.Study(None, fitness, times, 0 * times, status, hit, times, None, {}, (), (case,))


@pytest.mark.parametrize("maximize", [False, True])
def test_every_target_and_budget_equals_a_replay_of_the_evaluations(maximize):
    sign, generator, values = -1 if maximize else 1, np.random.default_rng(0), []

    def fn(x):
        values.append(generator.integers(40) - len(values) // 9 if len(values) % 7 else np.nan)
        return sign * values[-1]

    host, ga = ec.Host(fn, maximize=maximize), ec.GA(ONEMAX.space, population=6)
    study = ec.study(ga, host, 0, runs=1, budget=200, monitors=LOGS)
    curve = np.minimum.accumulate(np.nan_to_num(values, nan=np.inf))
    np.testing.assert_array_equal(analysis.fitness_at(study, np.arange(1, 201))[0], sign * curve)
    for target in range(-25, 40):
        (time,), (hit,) = analysis.hitting_times(study, sign * target)
        assert (time, hit) == ((curve <= target).argmax() + 1 if hit else 200, curve[-1] <= target)
    traced, ends = study.replace(logs={"trace": study.logs["trace"]}), [6, 11, 200]
    np.testing.assert_array_equal(
        analysis.fitness_at(traced, ends)[0], sign * curve[np.array(ends) - 1]
    )


def test_a_full_log_keeps_true_records_and_says_so():
    count = itertools.count(1)
    host, monitors = ec.Host(lambda x: -next(count)), {"i": ec.Improvements(200)}
    log = ec.run(ec.GA(ONEMAX.space, population=6), host, 0, budget=3000, monitors=monitors).logs[
        "i"
    ]
    numbers = log.evaluations[: log.size]
    assert (log.found, numbers[-1]) == (3000, 3000)
    assert numbers[:100].tolist() == list(range(1, 101))
    assert (log.costs.value[: log.size] == -numbers).all()
    assert (numbers[1:] / numbers[:-1])[99:].max() < 1.01 * (2**31 / 100) ** (1 / 100)


def test_an_easier_target_equals_a_study_of_that_target(reals):
    options = {"runs": 20, "budget": 600, "target": 0.1, "sweep": reals.sweep}
    easier = ec.study(ec.DE(SPHERE.space), SPHERE, 0, monitors=LOGS, **options)
    np.testing.assert_array_equal(
        analysis.hitting_times(reals, 0.1), (easier.hitting_time, easier.hit)
    )
    with pytest.raises(ValueError, match="pass none harder"):
        analysis.ert(reals, 1e-5)
    with pytest.raises(ValueError, match=r"ec\.Improvements"):
        analysis.ert(reals.replace(logs={}), 0.1)


def test_rates_ecdf_and_quantiles_by_counting(bits):
    rate = analysis.success_rate(bits)
    for point, hits in enumerate(bits.hit.sum(1)):
        exact = stats.binomtest(hits, 60).proportion_ci()
        np.testing.assert_allclose([part[point] for part in rate], [hits / 60, *exact])
    budgets, targets = np.arange(1, 200, 7), [20, 25, 30]
    fitness = analysis.fitness_at(bits, budgets)
    reached = (fitness[..., None] >= targets).mean((1, 3))
    np.testing.assert_allclose(analysis.ecdf(bits, budgets, targets), reached, atol=1e-12)
    expected = -np.quantile(-fitness, [0.9, 0.5, 0], 1, method="inverted_cdf").swapaxes(0, 1)
    np.testing.assert_array_equal(analysis.quantiles(bits, budgets, [0.1, 0.5, 1]), expected)


def test_ert_and_its_interval_find_the_mean_of_censored_geometric_times():
    generator, covered, estimates = np.random.default_rng(0), [], []
    for seed in range(300):
        times = generator.geometric(1 / 500, 400)
        status = np.where(times <= 300, ec.Status.TARGET, ec.Status.BUDGET)
        ert = analysis.ert(made_up(np.minimum(times, 300), status), resamples=400, seed=seed)
        covered.append(ert.low <= 500 <= ert.high)
        estimates.append(1 / ert.value)
    assert_mean(estimates, 1 / 500)
    assert_mean(covered, 0.95, np.sqrt(0.95 * 0.05))
    assert analysis.ert(made_up([5, 5], ec.Status.BUDGET)) == (np.inf,) * 3


@given(st.lists(st.tuples(st.integers(1, 6), st.booleans()), min_size=1, max_size=12))
def test_cut_runs_follow_kaplan_meier(runs):
    times, cut = map(np.array, zip(*runs, strict=True))
    status = np.where(cut, ec.Status.INTERRUPTED, ec.Status.TARGET)
    study = made_up([*times, 0], [*status, ec.Status.NOT_STARTED])
    expected = stats.ecdf(stats.CensoredData(times[~cut], right=times[cut])).cdf.evaluate(range(8))
    np.testing.assert_allclose(analysis.ecdf(study, range(8)), expected, atol=1e-12)
    assert censoring.weights(times, cut).sum() == pytest.approx(expected[-1])


def test_misses_never_succeed_but_cut_runs_might():
    generator = np.random.default_rng(0)
    solvable, needs = generator.random(20_000) < 0.6, generator.integers(1, 100, 20_000)
    ends, clock = np.where(solvable, needs, 50), generator.integers(1, 200, 20_000)
    status = np.where(solvable, ec.Status.TARGET, ec.Status.STAGNATED)
    status = np.where(clock < ends, ec.Status.WALL_TIME, status)
    study = made_up(np.minimum(ends, clock), status, np.where(solvable, 0.0, 1.0))
    rate = analysis.success_rate(study, confidence=1 - 6e-7)
    assert study.hit.mean() < rate.low < 0.6 < rate.high < 0.65
    assert analysis.quantiles(study, 100, [0.55, 0.65]).tolist() == [0, 1]
    all_cut = made_up([5, 5], ec.Status.WALL_TIME)
    assert np.isnan(analysis.quantiles(all_cut, 6)).all()
    assert analysis.success_rate(all_cut)[1:] == (0, 1)


def test_comparison_equals_scipy_on_the_order_of_outcomes(bits, reals):
    (row,) = analysis.compare(bits).rows
    scores = np.where(bits.hit, bits.hitting_time, 1000 - bits.best_fitness)
    wins = np.mean(np.sign(scores[1] - scores[0][:, None]) + 1) / 2
    assert (row["A12"], row["better"], row["judged at"]) == (pytest.approx(wins), AWKWARD, 170)
    assert row["p"] == row["p (Holm)"] == pytest.approx(stats.mannwhitneyu(*scores).pvalue)
    assert len(analysis.compare(reals).to_frame()) == 15
    np.testing.assert_allclose(holm([0.04, 0.01, 0.03, 0.9]), [0.09, 0.04, 0.09, 0.9])


def test_a_larger_budget_alone_never_wins():
    times = np.arange(1, 201)
    studies = {
        budget: made_up(
            np.minimum(times, budget), np.where(times <= budget, ec.Status.TARGET, ec.Status.BUDGET)
        )
        for budget in (20, 200)
    }
    (row,) = analysis.compare(studies).rows
    assert (row["judged at"], row["A12"], row["p"], row["better"]) == (20, 0.5, 1, "")


def test_unlike_or_cut_studies_are_not_compared(bits, reals):
    with pytest.raises(ValueError, match="dimension=30"):
        analysis.compare({"a": bits, "b": reals.at(weight=2, crossover_rate=1)})
    whole = made_up([50, 60, 70], ec.Status.TARGET)
    cut = made_up([90, 80, 3], [ec.Status.TARGET, ec.Status.TARGET, ec.Status.INTERRUPTED])
    with pytest.raises(ValueError, match="pass budget=3"):
        analysis.compare({"whole": whole, "cut": cut})
    assert analysis.compare({"whole": whole, "cut": cut}, budget=3).rows[0]["A12"] == 0.5


def test_a_trace_ranks_the_misses_too(bits):
    (full,), (traced,) = (
        analysis.compare(bits.replace(logs={name: bits.logs[name]}), budget=50).rows
        for name in LOGS
    )
    assert traced == full
    assert full["A12"] < 0.4


def test_the_summary_passes_a_cut_runs_weight_on():
    status = [ec.Status.BUDGET] * 3 + [ec.Status.INTERRUPTED] * 4
    (row,) = made_up([9, 9, 9, 1, 1, 1, 1], status, [1.0, 2, 3, 50, 50, 50, 50]).summary().rows
    assert (row["25%"], row["median best"], row["75%"]) == (1, 2, 3)


def test_the_export_names_each_swept_problem(tmp_path):
    def algorithm(problem):
        return ec.OnePlusOne(problem.space)

    options = {"runs": 2, "budget": 9, "monitors": LOGS, "sweep": {"problem.k": [1, 3]}}
    analysis.export_ioh(ec.study(algorithm, [problems.Jump(10, 2)], 0, **options), tmp_path)
    names = {json.loads(path.read_text())["function_name"] for path in tmp_path.glob("*/*.json")}
    assert names == {"Jump(n=10, k=1)", "Jump(n=10, k=3)"}


def test_the_frame_and_the_notebook_table(bits):
    frame = bits.to_frame()
    assert frame["hitting_time"].isna().tolist() == (~bits.hit).ravel().tolist()
    row = frame[(frame["algorithm"] == AWKWARD) & (frame["run"] == 7)]
    assert row["evaluations"].item() == bits.evaluations[1, 7]
    assert AWKWARD in repr(bits)
    assert "&lt;b&gt;" in bits._repr_html_()


@pytest.mark.parametrize(("name", "low", "high"), [("bits", 19.5, 29.5), ("reals", 1.001e-4, 1)])
def test_iohinspector_agrees(name, low, high, request, tmp_path):
    study = request.getfixturevalue(name)
    analysis.export_ioh(study, tmp_path)
    with pytest.raises(FileExistsError):
        analysis.export_ioh(study, tmp_path)
    manager = iohinspector.DataManager()
    manager.add_folder(str(tmp_path))
    data, maximize = manager.load(monotonic=True, include_meta_data=True), study.case.maximize
    assert manager.overview["evals"].sum() == study.evaluations.sum()
    options = {"maximization": maximize}
    by_target = iohinspector.metrics.aggregate_running_time(
        data, f_min=low, f_max=high, eval_max=study.case.budget, **options
    )
    by_budget = iohinspector.metrics.aggregate_convergence(data, **options)
    for sample in analysis.sample.samples("test", study):
        label = sample.name if name == "bits" else f"DE, {sample.name}"
        theirs = by_target[by_target["algorithm_name"] == label]
        assert len(theirs) == 50
        for target, ert, rate in theirs[["raw_y", "ERT", "success_ratio"]].to_numpy():
            assert analysis.ert(sample.runs, target, resamples=1).value == pytest.approx(ert)
            assert analysis.success_rate(sample.runs, target).value == pytest.approx(rate)
        theirs = by_budget[by_budget["algorithm_name"] == label]
        ours = analysis.fitness_at(sample.runs, theirs["evaluations"])
        np.testing.assert_allclose(ours.mean(0), theirs["mean"])


@pytest.fixture
def ax():
    yield plt.subplots()[1]
    plt.close("all")


def test_curves_show_the_statistics_and_labels_stay_text(bits, ax):
    plots.convergence(bits, ax=ax)
    budgets, medians = ax.get_lines()[1].get_data()
    np.testing.assert_array_equal(medians, analysis.quantiles(bits, budgets, 0.5)[1])
    ax.figure.savefig(io.BytesIO())  # would raise if the label were read as mathematics
    assert [text.get_text().replace(r"\$", "$") for text in ax.get_legend().get_texts()] == [
        "EA",
        AWKWARD,
    ]
    budgets, shares = plots.ecdf(bits, [25, 30]).get_lines()[0].get_data()
    np.testing.assert_allclose(shares[1:], analysis.ecdf(bits, budgets[1:], [25, 30])[0])
    assert len(plots.convergence({"a": bits, "b": bits}, "diversity").get_lines()) == 4


def test_sweep_plots_put_each_value_in_its_place(reals, ax):
    ert = analysis.ert(reals).value
    assert np.isinf(ert).any()
    assert np.isfinite(ert).any()
    lines = plots.sweep(reals, "weight", ax=ax).get_legend_handles_labels()[0]
    np.testing.assert_array_equal([line.get_ydata() for line in lines], ert.T)
    image = plots.heatmap(reals, "success_rate").get_images()[0]
    np.testing.assert_allclose(image.get_array(), reals.hit.mean(-1))
    with pytest.raises(ValueError, match="not two names"):
        plots.heatmap(reals.at(weight=2))


def test_the_animation_shows_each_batch(ax, tmp_path):
    de, seen = ec.DE(SPHERE.space, population=5), []
    host = ec.Host(lambda x: seen.append(x) or np.sum(x**2))
    animation = plots.animate(de, host, generations=3, resolution=8, ax=ax)
    animation.save(tmp_path / "run.gif", writer="pillow")
    np.testing.assert_array_equal(ax.collections[-1].get_offsets(), seen[10:15])
    assert ax.get_title() == f"generation 3, best {min(np.sum(x**2) for x in seen[:15]):.4g}"
