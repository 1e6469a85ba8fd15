"""`Host` and `minimize`."""

import concurrent.futures
import multiprocessing
import threading

import distributed
import jax
import numpy as np
import pytest
from helpers import assert_identical
from scipy import optimize

import evojax_core as ec
from evojax_core import problems

ONEMAX = problems.OneMax(20)
GA = ec.GA(ONEMAX.space, population=6)
OPTIONS = {"runs": 7, "chunk": 3, "budget": 108, "target": 19}


class Counter:
    """Counts ones. Call number `fails_at` raises instead."""

    def __init__(self, fails_at=None, error=None):
        self.seen, self.calls, self.lock = [], 0, threading.Lock()
        self.fails_at, self.error = fails_at, error

    def __call__(self, x):
        with self.lock:
            self.calls += 1
            if self.calls == self.fails_at:
                raise self.error
            self.seen.extend(np.atleast_2d(x).sum(1))
        total = x.sum(-1)
        x[...] = False  # the search must not notice
        return total


@pytest.fixture(scope="module")
def whole():
    return ec.study(GA, ec.Host(Counter(), maximize=True), 0, **OPTIONS)


def test_it_is_the_same_search_as_a_traced_function(whole):
    traced = ec.study(GA, ONEMAX, 0, **OPTIONS)
    assert 0 < traced.hit.sum() < 7
    for name in ("best_x", "best_fitness", "evaluations", "hitting_time", "status"):
        np.testing.assert_array_equal(getattr(whole, name), getattr(traced, name))


@pytest.mark.parametrize("batch", [False, True, 4])
@pytest.mark.parametrize("threads", [0, 3])
def test_one_call_for_each_charged_evaluation(whole, batch, threads):
    fn = Counter()
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        host = ec.Host(fn, maximize=True, batch=batch, executor=pool if threads else None)
        assert_identical(ec.study(GA, host, 0, **OPTIONS), whole)
    assert len(fn.seen) == whole.evaluations.sum()
    assert (fn.calls < len(fn.seen)) == bool(batch)


@pytest.mark.long
def test_a_process_pool(whole):
    with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        host = ec.Host(np.count_nonzero, maximize=True, executor=pool)
        assert_identical(ec.study(GA, host, 0, **OPTIONS), whole)


def test_dask_evaluates_equal_candidates_separately(monkeypatch, tmp_path):
    # Dask would otherwise ask for the route to a public address, to learn its own.
    monkeypatch.setattr("distributed.utils._get_ip", lambda *_, **__: "127.0.0.1")
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}

    def logged(x):
        with open(tmp_path / "calls", "a") as file:
            file.write(".")
        return x.sum()

    with distributed.Client(n_workers=1, processes=False, **local) as client:
        host = ec.Host(logged, maximize=True, executor=client.get_executor())
        result = ec.run(ec.GA(ec.Bits(1), population=6), host, 0, budget=12)
    assert (result.best_fitness, (tmp_path / "calls").read_text()) == (1, "." * 12)


@pytest.mark.parametrize("threads", [0, 3])
@pytest.mark.parametrize("fails_at", [1, 500])
def test_an_exception_loses_nothing(whole, tmp_path, threads, fails_at):
    fn = Counter(fails_at, ZeroDivisionError("solver diverged"))
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        host = ec.Host(fn, maximize=True, executor=pool if threads else None)
        with pytest.raises(ZeroDivisionError, match="solver diverged") as caught:
            ec.study(GA, host, 0, checkpoint=tmp_path, **OPTIONS)
        partial = caught.value.partial_result
        assert partial.evaluations.sum() == len(fn.seen)
        assert not fn.seen or np.nanmax(partial.best_fitness) == max(fn.seen)
        assert_identical(ec.study(GA, host, 0, checkpoint=tmp_path, **OPTIONS), whole)
    assert len(fn.seen) == whole.evaluations.sum()


def test_ctrl_c_inside_the_function_and_a_resume_with_other_lanes(whole, tmp_path):
    fn = Counter(200, KeyboardInterrupt())
    with pytest.warns(UserWarning, match="stopped with"):
        study = ec.study(GA, ec.Host(fn, maximize=True), 0, checkpoint=tmp_path, **OPTIONS)
    assert study.evaluations.sum() == 199
    options = OPTIONS | {"chunk": 1, "checkpoint": tmp_path}
    assert_identical(ec.study(GA, ec.Host(fn, maximize=True), 0, **options), whole)
    assert len(fn.seen) == whole.evaluations.sum()


def test_each_evaluation_gets_its_own_seed_however_it_is_called():
    def seeds_of(batch):
        seeds = []

        def fn(seed, x):
            seeds.extend(np.ravel(seed))
            return np.zeros(np.shape(seed))

        ec.run(GA, ec.Host(fn, stochastic=True, batch=batch), 0, budget=100)
        return seeds

    assert len(set(seeds_of(False))) == 100
    assert seeds_of(False) == seeds_of(True)


@pytest.mark.parametrize(
    ("value", "batch", "message"),
    [
        (None, False, "returned None"),
        ("1", False, "returned '1'"),
        ([1, 2], False, r"shape \(2,\)"),
        (1.0, True, r"shape \(\)\. Return shape \(18,\)"),
        (2**53 + 1, False, r"beyond 2\^53"),
    ],
)
def test_a_wrong_return_value_is_named(value, batch, message):
    with pytest.raises(ValueError, match=message):
        ec.study(GA, ec.Host(lambda x: value, maximize=True, batch=batch), 0, **OPTIONS)


@pytest.mark.parametrize(("offset", "scale"), [(1000, 1), (0, 1e200), (0, 1e-200)])
def test_float64_keeps_its_digits_and_range(offset, scale):
    def fn(x):
        assert not jax.config.jax_enable_x64
        return offset + scale * np.sum(x**2)

    target = offset + scale * 1e-12
    result = ec.run(ec.CMAES(ec.Real(np.ones(4))), ec.Host(fn), 0, budget=3000, target=target)
    assert result.hit
    assert result.best_x.dtype == np.float32
    assert result.best_fitness == fn(result.best_x.astype(float)) <= target


def test_numpy_code_is_pointed_to_host():
    for fn in (lambda x: np.linalg.norm(x), lambda x: float(x[0]), lambda x: [1, 2][x[0]]):
        with pytest.raises(TypeError, match=r"Host\(fn\)"):
            ec.run(GA, fn, 0, budget=10)


def test_minimize_counts_stays_inside_and_is_precise():
    seen = []

    def fn(x, offset):
        seen.append(x)
        return offset + optimize.rosen(x)

    x0, bounds = np.zeros(2, int), optimize.Bounds(-2, [0.5, 2])
    result = ec.minimize(fn, x0, bounds=bounds, budget=700, seed=1, args=(1000,))
    assert (result.nfev, len(seen), result.success) == (700, 700, True)
    assert seen[0].tolist() == [0, 0]
    assert all(
        x.dtype == np.float64 and (bounds.lb <= x).all() and (x <= bounds.ub).all() for x in seen
    )
    assert result.fun == fn(result.x, 1000) == pytest.approx(1000.25, abs=1e-10)
    assert not jax.config.jax_enable_x64


@pytest.mark.long
def test_minimize_restarts_to_leave_a_local_minimum():
    values = []

    def two_basins(x):
        values.append(min(1 + np.sum((x + 4) ** 2), 4 * np.sum((x - 4) ** 2)))
        return values[-1]

    result = ec.minimize(two_basins, [-4.0], bounds=(-5, 5), budget=20_000, target=1e-12)
    assert result.success
    assert result.hitting_time == 1 + np.argmax(np.array(values) <= 1e-12)
    assert np.count_nonzero(np.array(values) == 1) > 1, "the first search did not end at -4"


def test_minimize_keeps_a_start_that_nothing_beats_and_work_before_an_error():
    def needle(x):
        return float(np.any(x != 0))

    result = ec.minimize(needle, [0, 0], bounds=(-2, [0.5, 2]), budget=30)
    assert (result.fun, result.x.tolist()) == (0, [0, 0])
    assert ec.minimize(needle, [0, 0], target=0).nfev == 1
    fn = Counter(20, OSError("disk full"))
    with pytest.raises(OSError, match="disk full") as caught:
        ec.minimize(fn, [0, 0], bounds=(-2, [0.5, 2]))
    assert (caught.value.partial_result.nfev, caught.value.partial_result.fun) == (19, min(fn.seen))


@pytest.mark.parametrize(
    ("bounds", "x0", "expected"),
    [
        (([0, 100], [1, 200]), [0.5, 150], [[0, 100], [1, 200]]),
        ([(0, 1), (100, 200)], [0.5, 150], [[0, 100], [1, 200]]),
        (((-5, 5), (-5, 5)), [1, 2], [[-5, -5], [5, 5]]),
        (np.array([[-5, -6], [5, 6]]), [1, 2], [[-5, -6], [5, 6]]),
        ([(0, None), (None, 1), (2, 3)], [1, 0, 2], [[0, -np.inf, 2], [np.inf, 1, 3]]),
        ([(0, 1)], [0.5], [[0], [1]]),
        ((None, 3), [1, 2], [-np.inf, 3]),
    ],
)
def test_bounds_as_people_write_them(bounds, x0, expected):
    read = ec.running.bounds.read_bounds(bounds, np.array(x0, float))
    np.testing.assert_array_equal(read, expected)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        (((0, 100), (1, 200)), "reads two ways"),
        ((0, 1), "start is 150"),
        ([(0, 100), (160, 200)], "start is 150"),
        (optimize.Bounds([0, 1], [0.2, 200]), "start is 0.5"),
        (5, "lower, upper"),
    ],
)
def test_unclear_bounds_are_refused_before_any_evaluation(bounds, message):
    with pytest.raises(ValueError, match=message):
        ec.minimize(lambda x: 1 / 0, [0.5, 150], bounds=bounds)


def test_a_masked_value_is_a_failure():
    result = ec.minimize(lambda x: 1 + np.ma.sqrt(x[0]) + x[1] ** 2, [1.0, 1.0], budget=200)
    assert result.failures > 0
    assert result.fun >= 1


def test_an_error_at_the_start_has_a_partial_result_too():
    with pytest.raises(ZeroDivisionError) as caught:
        ec.minimize(lambda x: 1 / 0, [0.0])
    assert caught.value.partial_result.nfev == 0
