"""The BBOB functions against COCO's own."""

import json

import cocoex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import evojax_core as ec
from evojax_core.problems import BBOB

each_function = pytest.mark.parametrize("function", range(1, 25))


def stacked(problems):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *problems)


@each_function
@pytest.mark.parametrize("n", [5, *(pytest.param(n, marks=pytest.mark.long) for n in (2, 20, 40))])
def test_values_equal_cocoex_inside_and_outside_the_box(x64, function, n):
    instances, random = (1, 7, 113), np.random.default_rng(0)
    problems = [BBOB(n, function=function, instance=i, offset=True) for i in instances]
    peers = [cocoex.BareProblem("bbob", function, n, i) for i in instances]
    spread = np.repeat([0, 1e-3, 1, 5], 10)[:, None] * random.uniform(-1, 1, (40, n))
    x = np.array([np.r_[p.data.best + spread, random.uniform(-9, 9, (10, n))] for p in problems])
    values = jax.vmap(BBOB.__call__)(stacked(problems), x)
    for problem, peer, rows, own in zip(problems, peers, x, values, strict=True):
        assert problem.optimum == pytest.approx(peer.best_value(), abs=1e-12)
        assert peer(problem.optimal(problem.space)[0]) == pytest.approx(problem.optimum, abs=1e-9)
        gaps = np.array([peer(row) for row in rows]) - problem.optimum
        np.testing.assert_allclose(own - problem.optimum, gaps, rtol=1e-8, atol=1e-10)


@each_function
@pytest.mark.long
def test_float32_keeps_the_digits_of_small_gaps(function):
    problem = BBOB(10, function=function)
    best = np.float32(problem.data.best)
    x = best + np.float32(3e-4 * np.random.default_rng(0).normal(size=(20, 10)))
    values = problem(x)
    assert (values.dtype, problem(best)) == (jnp.float32, 0)
    with jax.enable_x64(True):
        exact = problem(problem.data.best + (x - best))
    np.testing.assert_allclose(values, exact, rtol=0.01)


def test_a_sweep_over_instances_finds_each_optimum():
    problem, instances = BBOB(3, function=9), [1, 2, 3]
    options = {"runs": 2, "budget": 5000, "target": 1e-8, "sweep": {"problem.instance": instances}}
    study = ec.study(ec.CMAES(problem.space), problem, 0, **options)
    assert study.hit.all()
    optima = np.array([cocoex.BareProblem("bbob", 9, 3, i).best_parameter() for i in instances])
    np.testing.assert_allclose(study.best_x - optima[:, None], 0, atol=1e-3)


def test_the_export_keeps_function_and_instance_numbers(tmp_path):
    problem, monitors = BBOB(2, function=8), {"best": ec.Improvements(10)}
    sweep = {"problem.instance": [3, 4]}
    study = ec.study(
        ec.SNES(problem.space), problem, 0, runs=1, budget=9, sweep=sweep, monitors=monitors
    )
    ec.analysis.export_ioh(study, tmp_path / "out")
    indexes = [json.loads(path.read_text()) for path in sorted(tmp_path.rglob("*.json"))]
    found = [(i["function_id"], i["scenarios"][0]["runs"][0]["instance"]) for i in indexes]
    assert found == [(8, 3), (8, 4)]


def test_refusals():
    with pytest.raises(ValueError, match="function=25"):
        BBOB(5, function=25)
    with pytest.raises(ValueError, match="n=1 "):
        BBOB(1, function=1)
    with pytest.raises(ValueError, match="jax_enable_x64"):
        BBOB(2, function=1, offset=True)([0.0, 0.0])
