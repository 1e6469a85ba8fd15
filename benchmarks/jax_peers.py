"""evosax and hand-written JAX, each jitted, scanned and vmapped, with each kind of key."""

import functools

import jax
import jax.numpy as jnp
import optax
from flax import linen

from benchmarks.measure import Contender

KEY_KINDS = ("threefry2x32", "philox4x32", "philox2x32")
TEST_EVERY = 5


def _contenders(name, one_run, runs, evaluations):
    def call(kind, seed):
        key = jax.random.key(seed, impl=kind)
        fitness = one_run(key) if runs == 1 else jax.vmap(one_run)(jax.random.split(key, runs))
        return runs * evaluations, fitness

    return [Contender(f"{name} ({k})", jax.jit(functools.partial(call, k))) for k in KEY_KINDS]


def _evosax(strategy, params, start, fn, size):
    def one_run(key):
        start_key, init_key, loop_key = jax.random.split(key, 3)

        def generation(state, key):
            ask_key, tell_key = jax.random.split(key)
            population, state = strategy.ask(ask_key, state, params)
            fitness = jax.vmap(fn)(population)
            return strategy.tell(tell_key, population, fitness, state, params)[0], None

        first = start(start_key)  # a mean, or a first population with its fitness
        state = strategy.init(init_key, *first, params)
        keys = jax.random.split(loop_key, size.generations - (len(first) > 1))
        return jax.lax.scan(generation, state, keys)[0].best_fitness

    return _contenders("evosax", one_run, size.runs, size.budget)


def _evosax_from_mean(name, fn, x0, size, params=None, **options):
    from evosax import algorithms

    strategy = getattr(algorithms, name)(size.population, x0, **options)
    params = strategy.default_params.replace(**params or {})
    return _evosax(strategy, params, lambda key: (x0,), fn, size)


def _evosax_from_population(name, fn, sample, size, params, **options):
    from evosax import algorithms

    def start(key):
        population = sample(key, (size.population, size.dimension))
        return population, jax.vmap(fn)(population)

    strategy = getattr(algorithms, name)(size.population, jnp.zeros(size.dimension), **options)
    return _evosax(strategy, strategy.default_params.replace(**params), start, fn, size)


def evosax_cma(fn, size, sigma):
    return _evosax_from_mean("CMA_ES", fn, jnp.zeros(size.dimension), size, {"std_init": sigma})


def evosax_es(fn, size, sigma):
    return _evosax_from_mean("SimpleES", fn, jnp.zeros(size.dimension), size, {"std_init": sigma})


def evosax_openai(fn, x0, size, sigma, optimizer):
    schedule = optax.constant_schedule(sigma)
    return _evosax_from_mean("Open_ES", fn, x0, size, optimizer=optimizer, std_schedule=schedule)


def evosax_control(model, name, x0, size, solved, sigma, optimizer):
    """Its own rollouts, on which the population shares its episodes as ours does."""
    from evosax.algorithms import Open_ES
    from evosax.problems import GymnaxProblem

    class Acting(linen.Module):
        @linen.compact
        def __call__(self, observation, key):
            output = model.clone(parent=self, name="model")(observation)
            return output.argmax() if len(output) > 1 else output

    train, test = (
        GymnaxProblem(name, Acting(), None, n, use_normalize_obs=False) for n in (1, 100)
    )
    x0, schedule = {"params": {"model": x0}}, optax.constant_schedule(sigma)
    strategy = Open_ES(size.population, x0, optimizer=optimizer, std_schedule=schedule)
    params, task_state = strategy.default_params, train.init(jax.random.key(0))

    def generation(state, key):
        ask_key, play_key, tell_key = jax.random.split(key, 3)
        population, state = strategy.ask(ask_key, state, params)
        returns = train.eval(play_key, population, task_state)[0]
        return strategy.tell(tell_key, population, -returns, state, params)[0], None

    def train_for(count, key, state):
        return jax.lax.scan(generation, state, jax.random.split(key, count))[0]

    def fixed_run(key):
        return -train_for(size.generations, key, strategy.init(key, x0, params)).best_fitness

    if solved is None:
        return _contenders("evosax", fixed_run, size.runs, size.budget)

    def train_and_test(carry):
        key, state, _ = carry
        key, train_key, test_key = jax.random.split(key, 3)
        state = train_for(TEST_EVERY, train_key, state)
        mean = jax.tree.map(lambda leaf: leaf[None], strategy.get_mean(state))
        return key, state, test.eval(test_key, mean, task_state)[0][0]

    def solve(kind, seed):
        key = jax.random.key(seed, impl=kind)
        _, state, score = jax.lax.while_loop(
            lambda carry: (carry[2] < solved) & (carry[1].generation_counter < size.generations),
            train_and_test,
            (key, strategy.init(key, x0, params), -jnp.inf),
        )
        return state.generation_counter * size.population, score

    return [Contender(f"evosax ({k})", jax.jit(functools.partial(solve, k))) for k in KEY_KINDS]


def evosax_de(fn, size, lower, upper):
    sample = functools.partial(jax.random.uniform, minval=lower, maxval=upper)
    return _evosax_from_population("DifferentialEvolution", fn, sample, size, {})


def evosax_ga(fn, size, sigma):
    options = {"std_schedule": optax.constant_schedule(sigma)}
    params = {"crossover_rate": 0.5}
    return _evosax_from_population("SimpleGA", fn, jax.random.normal, size, params, **options)


def plain_one_plus_one(size):
    n = size.dimension

    def generation(carry, key):
        parent, fitness = carry
        child = parent ^ jax.lax.optimization_barrier(jax.random.uniform(key, (n,)) < 1 / n)
        value = child.sum()
        return (jnp.where(value >= fitness, child, parent), jnp.maximum(value, fitness)), None

    def one_run(key):
        start_key, loop_key = jax.random.split(key)
        parent = jax.random.bernoulli(start_key, 0.5, (n,))
        keys = jax.random.split(loop_key, size.generations - 1)
        return jax.lax.scan(generation, (parent, parent.sum()), keys)[0][1]

    return _contenders("plain JAX", one_run, size.runs, size.budget)


def plain_compact_ga(size, k):
    n = size.dimension

    def generation(carry, key):
        frequencies, best = carry
        x = jax.lax.optimization_barrier(jax.random.uniform(key, (2, n)) < frequencies)
        fitness = x.sum(1)
        step = jnp.where(fitness[0] >= fitness[1], 1 / k, -1 / k)
        frequencies += step * (x[0].astype(jnp.float32) - x[1])
        return (jnp.clip(frequencies, 1 / n, 1 - 1 / n), jnp.maximum(best, fitness.max())), None

    def one_run(key):
        keys = jax.random.split(key, size.generations)
        return jax.lax.scan(generation, (jnp.full(n, 0.5), 0), keys)[0][1]

    return _contenders("plain JAX", one_run, size.runs, size.budget)
