"""The drift from given states, however rarely a run would visit them."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from evojax_core.core import checks, random
from evojax_core.core.algorithm import Algorithm, State
from evojax_core.core.control import any_run
from evojax_core.core.cost import Cost
from evojax_core.core.status import Status
from evojax_core.monitors import Drift, DriftTable
from evojax_core.running.course import Course
from evojax_core.running.evaluation import fitness_of
from evojax_core.running.footprint import size_of
from evojax_core.running.host import Host
from evojax_core.running.stopping import Generations
from evojax_core.running.sweep import Point, points
from evojax_core.running.task import Task
from evojax_core.spaces import Bits
from evojax_core.spaces.layout import read_tree

_MOST_LANES, _BYTES_AT_ONCE = 256, 2**23


def probe(
    algorithm: Algorithm[Any],
    problem: Any,
    key: Array | int,
    start: Any,
    drift: Drift,
    *,
    samples: int = 10_000,
    target: float | None = None,
) -> DriftTable:
    """Run one generation from `start`, many times over, and measure it with `drift`.

    Args:
        start: A state, or a candidate at which all parents stand, or the frequencies of a model.
            It may have leading axes. Starts in the same level are pooled.
        samples: The number of generations from each start.
        target: For `potentials.FitnessGap`; by default the problem's optimum.
    """
    (point,) = points("probe", [], Point(algorithm, problem, None, target))
    checks.instance("probe", "drift", drift, Drift, "a monitor such as Drift(levels=101)")
    if isinstance(point.problem, Host):
        raise TypeError("probe: a Host cannot be compiled. Pass a function that JAX can trace.")
    task = Task.of("probe", *point, {"drift": drift}, Generations(1))
    key, samples = random.as_key("probe", key), checks.as_count("probe", "samples", samples)
    states = _states(point.algorithm, task, key, start)

    run = Course.start.eval_shape(Course.of(point.algorithm, task, random.for_run(key, 0)))
    footprint = size_of(run) + point.algorithm.batch_size * size_of(run.best_genome)
    lanes = int(np.clip(_BYTES_AT_ONCE // footprint, 1, min(_MOST_LANES, samples)))
    table = _sample(point.algorithm, task, key, states, samples, lanes).pooled()
    if not table.count.any():
        raise ValueError(
            "probe: no step began within the levels. Use more levels, a state that has its first "
            "population, or for frequencies a potential such as potentials.FrequencyDistance()."
        )
    return table.replace(start=np.float64(np.nan), unfinished=np.int64(0))


def _states(algorithm: Algorithm[Any], task: Task, key: Array, start: Any) -> Any:
    """Along one leading axis."""
    is_state, space = isinstance(start, State), algorithm.space
    start = start if is_state else read_tree(start)
    form = jax.eval_shape(algorithm.init, key) if is_state else space.decode(space.placeholder())
    shapes = [np.shape(leaf) for leaf in jax.tree.leaves(start)]
    wanted = [leaf.shape for leaf in jax.tree.leaves(form)]
    structures = {jax.tree.structure(tree) for tree in (start, form)}
    if len(structures) > 1 or any(
        shape[len(shape) - len(own) :] != own for shape, own in zip(shapes, wanted, strict=True)
    ):
        raise ValueError(
            f"probe: `start` has shapes {shapes}, but {'a state' if is_state else 'a candidate'} "
            f"of this {type(algorithm).__name__} has {wanted}."
        )
    if is_state and task.problem.environment(space) is not None:
        raise ValueError(
            "probe: a state does not say where a moving optimum stands. Pass candidates, which "
            "are measured against its first place."
        )
    if not is_state and isinstance(space, Bits):
        values, is_model = np.asarray(start, float), hasattr(algorithm, "frequencies")
        if not ((np.clip(values, 0, 1) if is_model else values > 0) == values).all():
            fix = "Pass frequencies from 0 to 1" if is_model else "Pass zeros and ones"
            raise ValueError(checks.complaint("probe", "start", start, fix))
    starts = jax.tree.map(lambda leaf, own: jnp.reshape(leaf, (-1, *own.shape)), start, form)
    return starts if is_state else _placed(algorithm, task, key, starts)


@jax.jit
def _placed(algorithm: Algorithm[Any], task: Task, key: Array, candidates: Any) -> Any:
    truth, space = task.problem.noiseless, algorithm.space

    def place(x: Any) -> Any:
        state = algorithm._moved_to(algorithm.init(key), x).replace(generation=jnp.int32(1))
        genomes = algorithm.held(state).genomes
        fitness = jax.vmap(functools.partial(fitness_of, truth, space, key))(genomes)
        return algorithm.revise(key, state, Cost.of(fitness, truth.maximize))

    return jax.vmap(place)(candidates)


@functools.partial(jax.jit, static_argnames="lanes")
def _sample(
    algorithm: Algorithm[Any], task: Task, key: Array, states: Any, samples: Array, lanes: int
) -> Any:
    """A log for each lane, which holds its share of the steps from all states."""

    def step(state: Any, state_key: Array, number: Array, logs: Any) -> Any:
        course = Course.of(algorithm, task, random.for_run(state_key, number))
        run = course.start()
        run = run.replace(
            state=run.state.replace(inner=state, logs=logs),
            status=jnp.int32(jnp.where(number < samples, Status.RUNNING, Status.NOT_STARTED)),
        )
        run = lax.while_loop(lambda run: any_run(run.status == Status.RUNNING), course.advance, run)
        return run.state.logs

    def from_state(logs: Any, numbered: tuple[Array, Any]) -> tuple[Any, None]:
        steps = jax.vmap(
            functools.partial(step, numbered[1], random.standard_key(key, numbered[0]))
        )
        rounds, lane = (samples - 1) // lanes + 1, jnp.arange(lanes, dtype=jnp.uint32)
        return lax.fori_loop(
            0, rounds, lambda i, logs: steps(jnp.uint32(i * lanes) + lane, logs), logs
        ), None

    empty = Course.of(algorithm, task, random.for_run(key, 0)).start().state.logs
    logs = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (lanes, *leaf.shape)), empty)
    numbers = jnp.arange(len(states.generation), dtype=jnp.int32)
    return lax.scan(from_state, logs, (numbers, states))[0]["drift"]
