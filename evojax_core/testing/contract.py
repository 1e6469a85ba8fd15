"""One check for each rule of the protocol."""

import dataclasses
import math
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.random import key

from evojax_core.core.algorithm import Algorithm
from evojax_core.core.checks import MAX_COUNT
from evojax_core.core.problem import Objective
from evojax_core.running.run import run
from evojax_core.running.study import study
from evojax_core.testing.harness import (
    assert_close,
    assert_finite,
    batch_bowl,
    bowl,
    equal,
    flat,
    history,
    searched,
    step,
)
from evojax_core.wrappers.reevaluated import Reevaluated


def check_algorithm(algorithm: Algorithm[Any], *, rank_based: bool = True) -> None:
    """Raise `AssertionError` if `algorithm` breaks a rule of the protocol.

    Use a small space and population; the checks take some seconds. Give each hyperparameter a
    number, because a default of None is not examined.

    Args:
        algorithm: The instance to examine.
        rank_based: Whether it should ignore increasing transforms of the fitness.
    """
    states = history(algorithm)
    assert algorithm.started(states[-1]), "the first population is not in after 12 batches"
    for check in _CHECKS:
        check(algorithm, states)
    if rank_based:
        stretched = history(algorithm, cost=lambda x: np.asarray(batch_bowl(x), np.float64) ** 3)
        assert _same_search(algorithm, states[-1], stretched[-1]), (
            "cubing the costs changed the search"
        )


def _same_search(algorithm: Algorithm[Any], a: Any, b: Any) -> bool:
    return equal(algorithm.ask(key(0), a).x, algorithm.ask(key(0), b).x)


def _pure(algorithm: Algorithm[Any], states: list[Any]) -> None:
    assert equal(history(algorithm), states), "the same keys gave different states"
    assert not algorithm.started(states[0]), "`init` must leave the first population to `ask`"
    first, *others = (algorithm.ask(key(number), states[-1]).x for number in range(20))
    assert not all(equal(first, other) for other in others), "`ask` ignores its key"


def _transformable(algorithm: Algorithm[Any], states: list[Any]) -> None:
    def advance(state: Any, step_key: Array) -> tuple[Any, None]:
        return step(algorithm, step_key, state)[0], None

    chex.assert_trees_all_equal_shapes_and_dtypes(*states)
    with jax.disable_jit():
        assert_close(advance(states[-2], key(len(states) - 1))[0], states[-1], "eager and jit")

    keys = jnp.stack([key(number) for number in range(1, len(states))])
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *states)
    before, after = (
        jax.tree.map(lambda leaf, s=s: leaf[s], stacked) for s in (np.s_[:-1], np.s_[1:])
    )
    assert_close(jax.vmap(advance)(before, keys)[0], after, "vmap and jit")

    scanned = jax.jit(lambda state: jax.lax.scan(advance, state, keys[:2])[0])
    assert_close(scanned(states[0]), states[2], "scan and jit")
    exported = jax.export.export(scanned, platforms=("cuda", "tpu"))(states[0])
    assert "callback" not in exported.mlir_module(), "a step calls back to the host"

    with jax.enable_x64(True):
        start = jax.eval_shape(algorithm.init, key(0))
        chex.assert_trees_all_equal_shapes_and_dtypes(
            start, jax.eval_shape(advance, start, key(0))[0]
        )


def _sweepable(algorithm: Algorithm[Any], states: list[Any]) -> None:
    for field in dataclasses.fields(algorithm):
        is_number = isinstance(getattr(algorithm, field.name), float)
        assert not (is_number and field.metadata.get("static")), f"{field.name} should be a leaf"
        if is_number:
            try:
                algorithm.replace(**{field.name: math.nan})
            except ValueError:
                continue
            raise AssertionError(f"{field.name}=nan was not refused")

    def outcome(variant: Algorithm[Any]) -> Any:
        last = history(variant)[-1]
        return last, variant.status(last)

    structure: Any
    paths, structure = jax.tree.flatten_with_path(algorithm)
    leaves = [leaf for _, leaf in paths]
    numbers = [index for index, leaf in enumerate(leaves) if isinstance(leaf, float)]
    usual = outcome(algorithm)
    for index in numbers:
        # Thresholds only show at extreme values.
        values = (leaves[index] / 2, 1e6, 1e-6)
        variants = (structure.unflatten([*leaves[:index], v, *leaves[index + 1 :]]) for v in values)
        name = jax.tree_util.keystr(paths[index][0])
        assert not all(equal(outcome(variant), usual) for variant in variants), (
            f"{name} has no effect"
        )

    def scaled(factor: Any) -> Any:
        variant = structure.unflatten(
            [leaf * factor if index in numbers else leaf for index, leaf in enumerate(leaves)]
        )
        return step(variant, key(0), states[-1])[0]

    swept = jax.jit(jax.vmap(scaled))(jnp.array([1.0, 0.5]))
    assert_close(jax.tree.map(lambda leaf: leaf[1], swept), scaled(0.5), "swept and single values")


def _driven(algorithm: Algorithm[Any], states: list[Any]) -> None:
    budget = 2 * algorithm.batch_size + 1
    many = study(algorithm, bowl, 7, runs=3, budget=budget)
    assert (many.evaluations == budget).all(), "a run did not spend exactly its budget"
    alone = run(algorithm, Objective(lambda x: -bowl(x), maximize=True), 7, budget=budget, index=2)
    assert_close(
        (searched(alone.state), alone.best_x, -alone.best_fitness),
        jax.tree.map(lambda leaf: leaf[2], (searched(many.state), many.best_x, many.best_fitness)),
        "minimising f in a study and maximising -f alone",
    )


def _failures(algorithm: Algorithm[Any], states: list[Any]) -> None:
    size = algorithm.batch_size
    for state in (states[0], states[-1]):
        batch = algorithm.ask(key(0), state)
        for value in (np.nan, np.inf):
            told = algorithm.tell(key(1), state, batch, np.full(size, value))
            is_same = equal(searched(told), searched(state)) or algorithm.midway(state)
            assert is_same, f"a generation of {value} changed the state"
            assert_finite(told, f"after a batch of {value}")
        told = algorithm.tell(key(1), state, batch, np.resize([-1.0, np.nan, np.inf, 2.0], size))
        assert_finite(told, "after some failures")
        is_open = algorithm.midway(told) or algorithm.midway(state)
        assert is_open or told.cost.value == -1, "a failure was taken for the best"


def _fair_ties(algorithm: Algorithm[Any], states: list[Any]) -> None:
    while isinstance(algorithm, Reevaluated):  # a child may well win a tie against its parent
        algorithm = algorithm.algorithm
    state, size = states[-1], algorithm.batch_size
    batch = algorithm.ask(key(0), state)
    slope = np.linspace(0, 1, size)
    like_first = like_last = 0
    for number in range(100):
        tied, first, last = (
            algorithm.tell(key(number), state, batch, s - 9) for s in (0 * slope, slope, -slope)
        )
        like_first += _same_search(algorithm, tied, first)
        like_last += _same_search(algorithm, tied, last)
    fair = abs(like_first - like_last) <= 5 * math.sqrt(like_first + like_last)
    assert fair, "ties are broken by index"


def _honest(algorithm: Algorithm[Any], states: list[Any]) -> None:
    size = algorithm.batch_size
    for state in (states[0], states[-1]):
        asked = algorithm.ask(key(0), state)
        assert asked.active.any(), "a batch has no active row"
        costs = np.asarray(batch_bowl(asked.x))
        batch = asked.replace(active=np.arange(size) % 3 != 1)
        good, bad = (
            algorithm.tell(key(1), state, batch, np.where(batch.active, costs, v))
            for v in (-9, np.nan)
        )
        assert equal(good, bad), "an inactive row had an effect"
        assert_finite(good, "after a partly active batch")
        idle = algorithm.tell(key(1), state, asked.replace(active=np.zeros(size, bool)), costs)
        assert equal(idle, state), "a batch with no active row changed the state"
        try:
            algorithm.tell(key(1), state, asked, np.zeros(size + 1))
        except ValueError:
            continue
        raise AssertionError("a fitness of the wrong shape was not refused")
    old = states[-1].replace(generation=jnp.int32(MAX_COUNT))
    assert step(algorithm, key(0), old)[0].generation > 0, "the generation counter wrapped"


def _finite_and_inside(algorithm: Algorithm[Any], states: list[Any]) -> None:
    space = algorithm.space

    @jax.jit
    def long_run(landscape: int) -> Any:
        def cost(x: Any) -> Array:
            genes = flat(x)
            return jnp.stack([bowl(x), jnp.sum(genes**2), 0, genes.mean()])[landscape]

        def advance(state: Any, step_key: Array) -> tuple[Any, Array]:
            state, batch = step(algorithm, step_key, state, jax.vmap(cost))
            return state, space.contains(jax.vmap(space.encode)(batch.x)).all()

        return jax.lax.scan(advance, states[0], jax.random.split(key(0), 3000))

    for landscape, name in enumerate(("a bowl", "the sphere", "a flat function", "a slope")):
        state, inside = long_run(landscape)
        assert_finite(state, f"after 3000 generations on {name}")
        answer = algorithm.solution(state)
        assert inside.all(), f"a candidate left the space on {name}"
        assert space.contains(space.encode(answer)), f"the answer left the space on {name}"
        chex.assert_trees_all_equal_shapes_and_dtypes(answer, space.decode(space.placeholder()))


_CHECKS = (
    _pure,
    _transformable,
    _sweepable,
    _driven,
    _failures,
    _fair_ties,
    _honest,
    _finite_and_inside,
)
