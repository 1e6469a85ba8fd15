"""The workloads: what we run, which peers run the same, and the speed-up we aim for."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen

import evojax_core as ec
from benchmarks import jax_peers, native_peers
from benchmarks.measure import Contender
from evojax_core import operators, problems


class Size(NamedTuple):
    population: int
    dimension: int
    runs: int
    generations: int

    @property
    def budget(self):
        return self.population * self.generations


class Workload(NamedTuple):
    """`build(size)` gives our contender, and a function for each peer that gives its own."""

    build: Callable
    size: Size
    target: float


def rosenbrock(x):
    return jnp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def ours(algorithm, problem, size, name="evojax_core", **options):
    driver = ec.run if size.runs == 1 else partial(ec.study, runs=size.runs)

    def call(seed):
        result = driver(algorithm, problem, seed, budget=size.budget, **options)
        return result.evaluations, result.best_fitness, result

    return Contender(name, call, is_one_program=size.runs == 1)


def origin(size):
    return ec.Real(jnp.zeros(size.dimension))


def cma(size):
    algorithm = ec.CMAES(origin(size), population=size.population, sigma=0.5)
    native = [native_peers.pycma, native_peers.modcma_cma]
    if size.dimension < 1000:  # there it takes seconds per generation
        native.append(native_peers.pygmo_cma)
    peers = [partial(jax_peers.evosax_cma, rosenbrock), *native]
    return ours(algorithm, rosenbrock, size), [partial(peer, size, 0.5) for peer in peers]


def de(size):
    space = ec.Box(-5, 10, size.dimension)
    algorithm = ec.DE(space, population=size.population, strategy="best/1/bin", weight=0.8)
    return ours(algorithm, rosenbrock, size), [
        partial(jax_peers.evosax_de, rosenbrock, size, -5, 10),
        partial(native_peers.pygmo_de, size),
    ]


def pso(size):
    algorithm = ec.PSO(ec.Box(-5, 10, size.dimension), population=size.population)
    return ours(algorithm, rosenbrock, size), [partial(native_peers.pygmo_pso, size)]


def ga(size):
    algorithm = ec.GA(
        origin(size),
        population=size.population,
        selection=operators.Truncation(0.5),
        crossover=operators.Uniform(),
        crossover_rate=1,
        mutation=operators.Gaussian(0.02),
    )
    return ours(algorithm, rosenbrock, size), [partial(jax_peers.evosax_ga, rosenbrock, size, 0.02)]


def es(size):
    algorithm = ec.ES(
        origin(size), population=size.population, parents=size.population // 2, sigma=0.5
    )
    return ours(algorithm, rosenbrock, size), [partial(jax_peers.evosax_es, rosenbrock, size, 0.5)]


def openai(size, fn=rosenbrock, x0=None, rank=None):
    x0 = jnp.zeros(size.dimension) if x0 is None else x0
    settings = {"sigma": 0.02, "optimizer": optax.adam(0.01)}
    algorithm = ec.OpenAIES(ec.Real(x0), population=size.population, rank=rank, **settings)
    return ours(algorithm, fn, size), [partial(jax_peers.evosax_openai, fn, x0, size, **settings)]


def mlp(*widths, activation=linen.relu):
    hidden = [layer for width in widths[:-1] for layer in (linen.Dense(width), activation)]
    return linen.Sequential([*hidden, linen.Dense(widths[-1])])


def network(size, rank=None):
    model = mlp(size.dimension, size.dimension, 10)
    inputs = jax.random.normal(jax.random.key(0), (16, 64))
    labels = jnp.arange(16) % 10

    def loss(params):
        logits = model.apply(params, inputs)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    return openai(size, loss, model.init(jax.random.key(1), inputs), rank)


def control(size, name, outputs, solved=None):
    """With `solved`, a run ends once 100 held-out episodes have that mean return."""
    model = mlp(size.dimension, outputs, activation=linen.tanh)
    task = ec.neuro.Control(model, name)
    settings = {"sigma": 0.1, "optimizer": optax.adam(0.03)}
    algorithm = ec.OpenAIES(task.space, population=size.population, **settings)
    options = {}
    if solved is not None:
        options["monitors"] = {"test": ec.neuro.HeldOut(jax_peers.TEST_EVERY, length=2)}
        options["stop"] = lambda result: result.logs["test"]["held_out"][-1] >= solved
    x0 = task.space.decode(task.space.start)
    peer = partial(jax_peers.evosax_control, model, name, x0, size, solved, **settings)
    return ours(algorithm, task, size, **options), [peer]


def one_plus_one(size, **options):
    onemax = problems.OneMax(size.dimension)
    contender = ours(ec.OnePlusOne(onemax.space), onemax, size, **options)
    return contender, [partial(jax_peers.plain_one_plus_one, size)]


def compact_ga(size):
    onemax = problems.OneMax(size.dimension)
    contender = ours(ec.CompactGA(onemax.space, k=256), onemax, size)
    return contender, [partial(jax_peers.plain_compact_ga, size, 256)]


def drift(size):
    monitored, _ = one_plus_one(size, monitors={"gap": ec.Drift(levels=size.dimension + 1)})
    return monitored, [lambda: [one_plus_one(size, name="without Drift")[0]]]


def ask_tell(size):
    algorithm = ec.CMAES(origin(size), population=size.population, sigma=0.5)

    def call(seed):
        state, best = algorithm.init(seed), np.inf
        for step in range(seed * size.generations, (seed + 1) * size.generations):
            batch = algorithm.ask(step, state)
            costs = native_peers.rosenbrock(np.asarray(batch.x, float))
            state, best = algorithm.tell(step, state, batch, costs), min(best, costs.min())
        return size.budget, best, state

    contender = Contender("evojax_core", call, is_one_program=False)
    return contender, [partial(native_peers.pycma, size, 0.5)]


def host(size):
    algorithm = ec.CMAES(origin(size), population=size.population, sigma=0.5)
    contender = ours(algorithm, ec.Host(native_peers.rosenbrock, batch=True), size)
    contender.is_one_program = False
    return contender, [partial(native_peers.pycma, size, 0.5)]


WORKLOADS = {
    "cma-10": Workload(cma, Size(10, 10, 256, 300), 3),
    "cma-100": Workload(cma, Size(17, 100, 16, 300), 10),
    "cma-1000": Workload(cma, Size(24, 1000, 1, 160), 8),
    "de-small": Workload(de, Size(100, 30, 64, 300), 2),
    "de-large": Workload(de, Size(2048, 100, 1, 100), 4),
    "pso": Workload(pso, Size(100, 30, 64, 300), 2),
    "ga-small": Workload(ga, Size(100, 30, 64, 300), 2),
    "ga-large": Workload(ga, Size(2048, 100, 1, 200), 2),
    "es": Workload(es, Size(64, 100, 64, 300), 2),
    "openai": Workload(openai, Size(64, 100, 64, 300), 2),
    "openai-mlp": Workload(network, Size(256, 256, 1, 5), 2),
    "low-rank": Workload(partial(network, rank=1), Size(256, 256, 1, 20), 25),
    "cartpole": Workload(partial(control, name="CartPole-v1", outputs=2), Size(128, 16, 1, 100), 2),
    "pendulum": Workload(partial(control, name="Pendulum-v1", outputs=1), Size(128, 32, 8, 50), 2),
    "one-plus-one": Workload(one_plus_one, Size(1, 1024, 1024, 3000), 25),
    "compact-ga": Workload(compact_ga, Size(2, 1024, 64, 3000), 3),
    "drift": Workload(drift, Size(1, 1024, 1024, 10_000), 1 / 1.3),
    "ask-tell": Workload(ask_tell, Size(10, 10, 1, 400), 3),
    "host": Workload(host, Size(10, 10, 1, 400), 2),
}

# Those above would leave an accelerator mostly idle.
LARGE_WORKLOADS = {
    "cma-10-wide": Workload(cma, Size(10, 10, 16_384, 300), 2),
    "de-wide": Workload(de, Size(100, 30, 4096, 300), 2),
    "ga-wide": Workload(ga, Size(100, 30, 4096, 300), 2),
    "one-plus-one-wide": Workload(one_plus_one, Size(1, 1024, 131_072, 3000), 2),
    "openai-mlp-wide": Workload(network, Size(2048, 1024, 1, 20), 2),
    "low-rank-wide": Workload(partial(network, rank=1), Size(2048, 1024, 1, 50), 25),
}

QUICK = Size(population=8, dimension=6, runs=2, generations=3)
