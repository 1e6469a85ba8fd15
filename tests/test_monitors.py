"""Monitors against a replay of what they saw."""

import jax.numpy as jnp
import numpy as np
import pytest
from helpers import key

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
