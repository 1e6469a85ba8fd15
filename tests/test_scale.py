"""Lanes, sweeps and large counts: how a study is scheduled never changes a run."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from helpers import assert_identical, rows

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core import problems
from evojax_core.running import compiled_worker, worker
from evojax_core.running.course import Course
from evojax_core.running.plan import divide
from evojax_core.running.sweep import Point, points, read_axes
from evojax_core.running.task import Task
from evojax_core.testing.harness import assert_close

JUMP = problems.Jump(12)
EA = ec.OnePlusOne(JUMP.space)
MONITORS = {"d": ec.Drift(levels=15), "i": ec.Improvements(16), "t": ec.Trace(length=8)}
OPTIONS = {"budget": 900, "target": 14, "monitors": MONITORS}


@pytest.fixture(scope="module")
def large():
    return ec.study(EA, JUMP, 5, runs=10_000, **OPTIONS)


def test_a_run_alone_equals_its_row_of_10000(large):
    assert 0.5 < large.hit.mean() < 0.95
    traced = jax.jit(lambda index: ec.run(EA, JUMP, 5, index=index, **OPTIONS))
    for index in (0, 9999, int(large.hitting_time.argmin())):
        assert_identical(ec.run(EA, JUMP, 5, index=index, **OPTIONS), rows(large, index))
        assert_identical(traced(index), rows(large, index))


@pytest.mark.parametrize("chunk", [1, 7, 10**6])
def test_any_chunk_size(large, chunk, monkeypatch):
    monkeypatch.setattr(compiled_worker, "_RETURNED_BYTES", 1)  # many short slices
    assert_identical(
        ec.study(EA, JUMP, 5, runs=60, chunk=chunk, **OPTIONS), rows(large, np.s_[:60])
    )


def test_a_long_tail_moves_into_fewer_lanes(large, monkeypatch):
    widths, narrow = [], worker.Worker.narrow
    monkeypatch.setattr(compiled_worker, "patience", lambda *_: 1)
    monkeypatch.setattr(worker.Worker, "narrow", lambda w, n: widths.append(n) or narrow(w, n))
    assert_identical(ec.study(EA, JUMP, 5, runs=60, chunk=7, **OPTIONS), rows(large, np.s_[:60]))
    assert widths == [1]


def test_refilled_lanes_keep_the_phase_of_the_covariance_refresh(monkeypatch):
    sphere, seen = problems.Sphere(30), []
    cma, work = ec.CMAES(sphere.space), compiled_worker.CompiledWorker.work

    def watch(self, interrupts):
        self._steps = 5
        work(self, interrupts)
        seen.append(set(np.asarray(self.lanes.run.state.inner.age)[~np.asarray(self.lanes.idle)]))

    monkeypatch.setattr(compiled_worker.CompiledWorker, "work", watch)
    study = ec.study(cma, sphere, 0, runs=20, chunk=4, budget=10**4, target=1)
    assert cma.period > 1
    assert study.hit.all()
    assert max(map(len, seen)) == 1


def test_keep_drops_only_what_it_does_not_name(large):
    lean = ec.study(EA, JUMP, 5, runs=60, chunk=7, keep=[], **OPTIONS)
    assert (lean.best_x, lean.state, lean.logs) == (None, None, {})
    assert_identical(lean, rows(large.replace(best_x=None, state=None, logs={}), np.s_[:60]))


def test_problem_instances_share_one_compilation(caplog):
    def shifted(shift):
        return lambda x: jnp.sum((x - shift) ** 2)

    shifts = np.arange(6.0).reshape(3, 2)
    cma, instances = ec.CMAES(ec.Real(jnp.zeros(2))), [shifted(shift) for shift in shifts]
    with jax.log_compiles():
        study = ec.study(
            cma, instances, 0, runs=4, budget=2000, target=1e-9, sweep={"sigma": [1, 2]}
        )
    assert caplog.text.count("Compiling jit(_work)") == 1
    assert study.sweep == {
        "problem": ("<lambda> #0", "<lambda> #1", "<lambda> #2"),
        "sigma": (1, 2),
    }
    np.testing.assert_allclose(
        study.best_x, np.broadcast_to(shifts[:, None, None], (3, 2, 4, 2)), atol=1e-4
    )


def test_sizes_and_problems_in_one_sweep():
    def algorithm(problem):
        return ec.OnePlusOne(problem.space, mutation=ops.BitFlip(0.1))

    options = {"runs": 5, "budget": 3000, "target": lambda problem: problem.optimum}
    sweep = {"mutation.rate": [0.1, 0.05], "problem.n": [8, 40]}
    study = ec.study(algorithm, problems.OneMax(1), 0, sweep=sweep, **options)
    assert study.best_fitness.tolist() == [[[8] * 5, [40] * 5]] * 2
    assert study.best_x[1, 0].shape == (5, 8)
    onemax = problems.OneMax(40)
    alone = ec.study(ec.OnePlusOne(onemax.space, mutation=ops.BitFlip(0.05)), onemax, 0, **options)
    assert_identical(study.at({"mutation.rate": 0.05, "problem.n": 40}), alone)
    assert_identical(study.at({"problem.n": 40}).at({"mutation.rate": 0.05}), alone)


def test_each_of_many_points_gets_its_own_values():
    budgets, rates = range(1, 41), np.linspace(0, 1, 50)
    sweep = {"budget": budgets, "mutation.rate": rates}
    study = ec.study(EA, JUMP, 0, runs=2, chunk=16, sweep=sweep)
    assert (study.evaluations == np.array(budgets)[:, None, None]).all()
    assert (study.best_x[:, 0] == study.best_x[0, 0]).all()
    alone = ec.run(EA.replace(mutation=ops.BitFlip(rates[7])), JUMP, 0, budget=33, index=1)
    assert_identical(alone, rows(study, (32, 7, 1)))


def test_a_state_that_holds_a_key():
    es = ec.OpenAIES(ec.Real(jnp.ones(3)), population=4, optimizer=optax.noisy_sgd(0.1, key=0))
    study = ec.study(es, jnp.sum, 0, runs=3, chunk=2, budget=12)
    alone = jax.jit(lambda: ec.run(es, jnp.sum, 0, budget=12, index=2))()
    assert_close(alone.state.mean, study.state.mean[2], "alone and in a study")
    assert_identical(alone.state.optimizer_state, rows(study.state.optimizer_state, 2))


def test_counts_and_keys_go_past_32_bits(x64):
    ga = ec.GA(JUMP.space, population=6)
    task = Task.of("run", ga, JUMP, 2**32 + 1, None, {"i": ec.Improvements(4)}, None)
    course = Course.of(ga, task, (jnp.uint32(1), jnp.uint32(2)))
    start = course.start()
    late = start.replace(
        step=start.step + 2**32, state=start.state.replace(evaluations=jnp.int64(2**32 - 3))
    )
    after = course.advance(late)
    assert (after.state.evaluations, after.status) == (2**32 + 1, ec.Status.BUDGET)
    assert after.state.logs["i"].evaluations[0] == 2**32 - 2
    assert (course.propose(late).x != course.propose(start).x).any()


def test_large_instances_are_not_copied_for_each_lane():
    tables = [jnp.full(2**15, value) for value in (1.0, 2.0)]
    instances = [lambda x, table=table: table[x.sum()] for table in tables]
    study = ec.study(ec.OnePlusOne(ec.Bits(4)), instances, 0, runs=3, budget=2)
    assert study.best_fitness.tolist() == [[1] * 3, [2] * 3]
    base = Point(ec.OnePlusOne(ec.Bits(4)), instances, 2, None)
    grid = points("study", read_axes(base.algorithm, instances, None), base)
    parts, _ = divide(grid, lambda point: Task.of("study", *point, None, None))
    assert len(parts) == 2


def test_close_targets_stay_apart_and_optimisers_get_stable_labels(x64):
    targets = {gap: lambda _, gap=gap: jnp.asarray(100 + gap) for gap in (1e-9, 1e-11)}
    cma, options = ec.CMAES(ec.Real(jnp.ones(2))), {"runs": 2, "budget": 2000}
    study = ec.study(cma, lambda x: 100 + x @ x, 0, sweep={"target": targets}, **options)
    assert (study.best_fitness[1] <= 100 + 1e-11).all()
    (axis,) = read_axes(cma, None, {"optimizer": [optax.adam(0.1), optax.sgd(0.1)]})
    assert "0x" not in str(axis.labels)
