"""Run by test_devices.py in fresh processes, since devices are fixed when JAX starts."""

import pathlib
import re
import sys
import unittest.mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen
from helpers import assert_identical

import evojax_core as ec
from evojax_core import problems, stopping
from evojax_core.running import compiled_worker
from evojax_core.testing.harness import assert_close

JUMP = problems.Jump(12)
EA, GA = ec.OnePlusOne(JUMP.space), ec.GA(JUMP.space, population=7)
OPTIONS = {
    "runs": 41,
    "chunk": 4,
    "budget": 900,
    "target": 14,
    "monitors": {"d": ec.Drift(levels=15)},
}
OPTIONS |= {"sweep": {"mutation.rate": [0.05, 0.1, 0.2]}}


def spread_and_resumed(folder):
    """The study on all devices, in two sittings. The first narrows its lanes whenever it can."""
    compiled_worker.patience = lambda *_: 1
    with pytest.warns(UserWarning, match="stopped with"):
        early = ec.study(EA, JUMP, 0, checkpoint=folder, stop=stopping.WallTime(0), **OPTIONS)
    assert np.count_nonzero(early.evaluations) == 4 * jax.device_count()
    return ec.study(EA, JUMP, 0, checkpoint=folder, **OPTIONS)


def check_a_shared_population():
    one, seen = jax.local_devices()[:1], []

    def noisy(key, x):
        jax.debug.callback(seen.append, x)
        return x.sum() + jax.random.randint(key, (), 0, 3)

    problem = ec.Objective(noisy, stochastic=True)
    shared = ec.run(GA, problem, 0, budget=70, devices=jax.devices())
    jax.effects_barrier()
    assert len(seen) == shared.state.generation * 8 // jax.process_count(), (
        "rows were evaluated twice"
    )
    assert_identical(shared, ec.run(GA, problem, 0, budget=70, devices=one))


def four_devices(folder):
    jax.config.update("jax_num_cpu_devices", 4)
    alone = ec.study(EA, JUMP, 0, devices=jax.devices()[3:], **OPTIONS)
    assert_identical(spread_and_resumed(folder / "four"), alone)
    with pytest.warns(UserWarning, match="stopped with"):
        ec.study(EA, JUMP, 0, checkpoint=folder / "moved", stop=stopping.WallTime(0), **OPTIONS)
    moved = ec.study(EA, JUMP, 0, checkpoint=folder / "moved", devices=jax.devices()[:3], **OPTIONS)
    assert_identical(moved, alone)

    check_a_shared_population()
    es = ec.OpenAIES(ec.Real(jnp.ones(5)), population=22, chunk=4)
    options = {"runs": 2, "budget": 110}
    shared = ec.study(es, problems.Sphere(5), 0, split="population", **options)
    assert_close(shared, ec.study(es, problems.Sphere(5), 0, **options), "the two splits")


def exchanges(folder):
    """Four devices get the result of one, and pass on only fitness, the update and statistics."""
    jax.config.update("jax_num_cpu_devices", 4)
    environment = ec.neuro.Environment(
        lambda key: (jax.random.normal(key, (3,)), None),
        lambda key, state, action: (
            jnp.sin(action[:3]),
            None,
            -jnp.square(action - 1).sum(),
            False,
        ),
        steps=3,
    )
    task, work, programs = (
        ec.neuro.Control(linen.Dense(5), environment, normalize=True),
        compiled_worker._work,
        [],
    )

    def record(*arguments, **settings):
        programs.append(work.lower(*arguments, **settings))
        return work(*arguments, **settings)

    for rank in (None, 1):
        es = ec.OpenAIES(task.space, population=52, chunk=4, rank=rank)
        alone = ec.run(es, task, 0, budget=130)
        with unittest.mock.patch.object(compiled_worker, "_work", record):
            assert_close(ec.run(es, task, 0, budget=130, devices=jax.devices()), alone, "results")
        text = programs[-1].as_text().replace("\n", " ")
        gathered = re.findall(r"all_gather.*?-> tensor<(\w+)>", text)
        summed = re.findall(r"all_reduce.*?-> tensor<(\w+)>", text)
        # The update has 20 numbers; the rest are statistics.
        assert gathered == ["64xf32"], gathered
        assert set(summed) == {"f32", "3xf32", "20xf32"}, summed
        assert "all_to_all" not in text


def two_processes(folder, port, rank):
    address = f"127.0.0.1:{port}"
    jax.config.update("jax_num_cpu_devices", 2)
    jax.distributed.initialize(
        address,
        2,
        int(rank),
        cluster_detection_method="deactivate",
        coordinator_bind_address=address,
    )
    alone = ec.study(EA, JUMP, 0, devices=jax.local_devices()[:1], **OPTIONS)
    assert_identical(spread_and_resumed(folder / "two"), alone)
    assert_identical(ec.load(folder / "two"), alone)
    with pytest.warns(UserWarning, match="stopped with"):
        ec.study(EA, JUMP, 0, checkpoint=folder / "left", stop=stopping.WallTime(0), **OPTIONS)
    with pytest.raises((OSError, RuntimeError)[int(rank)]):
        ec.study(EA, JUMP, 0, checkpoint=pathlib.Path(__file__, "inside a file"), **OPTIONS)
    if rank == "0":
        options = OPTIONS | {"devices": jax.local_devices(), "checkpoint": folder / "left"}
        assert_identical(ec.study(EA, JUMP, 0, **options), alone)
    else:
        with pytest.raises(RuntimeError, match="only from process 0"):
            ec.save(folder / "saved", alone)
    check_a_shared_population()
    with pytest.raises(ValueError, match="different arguments"):
        ec.study(EA, JUMP, int(rank), **OPTIONS)

    def fails_on_one(x):
        return 0.1 / int(rank)

    with pytest.raises((ZeroDivisionError, RuntimeError)[int(rank)]) as caught:
        ec.study(GA, ec.Host(fails_on_one), 0, runs=2, budget=7)
    np.testing.assert_array_equal(caught.value.partial_result.best_fitness, [np.nan, 0.1])


if __name__ == "__main__":
    name, folder, *arguments = sys.argv[1:]
    globals()[name](pathlib.Path(folder), *arguments)
    print("checked")
