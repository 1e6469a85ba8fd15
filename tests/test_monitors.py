"""Monitors against a replay of what they saw."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import key, loop

import evojax_core as ec
from evojax_core import problems
from evojax_core.testing.harness import equal

ONEMAX = problems.OneMax(12)
EA = ec.OnePlusOne(ONEMAX.space)


@pytest.mark.parametrize("length", [2, 21, 80])
def test_a_trace_keeps_the_early_batches_and_the_latest(length):
    es = ec.ES(ec.Real(jnp.ones(2)), population=4, parents=4)
    trace = ec.Trace("best", "mean", "step_size", length=length, answer=es.solution)
    monitored = ec.Monitored(es, {"trace": trace})
    state, seen = monitored.init(key()), []
    for number in range(40):
        batch = monitored.ask(key(number), state)
        costs = (batch.x**2).sum(1)
        state = monitored.tell(key(), state, batch, costs)
        best = min([costs.min(), *(row[0] for row in seen)])
        seen.append((best, costs.mean(), es.step_size(state.inner), *es.solution(state.inner)))

        log = state.logs["trace"]
        kept = (np.asarray(log.evaluations) // 4 - 1).tolist()
        early = min(number + 1, length // 2)
        assert kept[:early] == list(range(early))
        assert kept[log.size - 1 :] == [number] * (length - int(log.size) + 1)
        assert len(set(kept)) == log.size
        curves = np.column_stack([log[name] for name in ("best", "mean", "step_size", "answer")])
        np.testing.assert_allclose(curves, np.array(seen)[kept], rtol=1e-5)


def test_traces_use_the_problems_sign_and_line_up_with_at():
    study = ec.study(EA, ONEMAX, 0, runs=6, budget=500, target=12, monitors={"t": ec.Trace()})
    curves = study.logs["t"].at("best", [0, 5, 10**6])
    assert np.isnan(curves[:, 0]).all()
    np.testing.assert_array_equal(
        curves[:, 1], ec.study(EA, ONEMAX, 0, runs=6, budget=5, target=12).best_fitness
    )
    np.testing.assert_array_equal(curves[:, 2], study.best_fitness)


def test_a_long_trace_stays_dense_at_every_scale():
    log = ec.run(EA, ONEMAX, 0, budget=200_000, monitors={"t": ec.Trace()}).logs["t"]
    budgets = np.unique(np.geomspace(1, 200_000, 3000).astype(int))
    recorded = np.asarray(log.at("evaluations", budgets))
    assert (recorded == budgets)[budgets <= 500].all()
    assert ((0.97 * budgets - 1 <= recorded) & (recorded <= budgets)).all()


def test_monitors_do_not_affect_the_search():
    cga = ec.CompactGA(ONEMAX.space)
    monitors = {"t": ec.Trace("diversity"), "d": ec.Drift(levels=13), "g": ec.GeneticDrift()}
    watched, plain = (
        ec.study(cga, ONEMAX, 0, runs=5, budget=99, monitors=m) for m in (monitors, None)
    )
    assert equal(watched.replace(logs={}), plain)
    # 49 whole batches, less the first; the batch that the budget cut is no generation.
    assert watched.logs["d"].per_run().count.sum(1).tolist() == [48] * 5


def walk(path, levels):
    """The drift table of a potential that follows `path`."""
    drift = ec.Drift(lambda state: jnp.array(path)[state.generation - 1], levels=levels)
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
    assert walk([2, 3, 0], levels=5).bound("additive", start=2) == np.inf


@pytest.mark.parametrize(
    ("path", "start", "message"),
    [
        ([3, 2, 1], 3, "no run reached 0"),
        ([3, 0], 2, "never visited"),
        ([3, 9, 3, 0], 3, "more levels"),
        ([3, 1.5, 0], 3, "whole"),
    ],
)
def test_theorems_refuse_what_was_not_measured(path, start, message):
    with pytest.raises(ValueError, match=message):
        walk(path, levels=5).bound("variable", start=start)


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
