"""Every algorithm with its defaults, through ask/tell, `run` and `study`, at untidy sizes."""

import time

import jax
import jax.numpy as jnp

import evojax_core as ec
from evojax_core.running.table import Table


def _reals(n):
    return ec.Box(-3, 4, n), lambda x: jnp.sum(jnp.arange(1, n + 1) * x**2)


def _bits(n):
    """A user's own function, which reads bool[n]."""
    return ec.Bits(n), lambda x: jnp.sum(jnp.where(x, 0, jnp.arange(1, n + 1)))


CASES = {
    "CMAES": (ec.CMAES, _reals, (7, 311)),
    "DE": (ec.DE, _reals, (7, 311)),
    "ES": (ec.ES, _reals, (7, 3001)),
    "OpenAIES": (ec.OpenAIES, _reals, (7, 30_011)),
    "SepCMAES": (ec.SepCMAES, _reals, (7, 3001)),
    "LMMAES": (ec.LMMAES, _reals, (7, 3001)),
    "XNES": (ec.XNES, _reals, (7, 311)),
    "CEM": (ec.CEM, _reals, (7, 3001)),
    "JADE": (ec.JADE, _reals, (7, 3001)),
    "SHADE": (ec.SHADE, _reals, (7, 3001)),
    "LSHADE": (lambda space: ec.LSHADE(space, budget=10**7), _reals, (7, 103)),
    "PSO": (ec.PSO, _reals, (7, 3001)),
    "EP": (ec.EP, _reals, (7, 3001)),
    "GA-reals": (ec.GA, _reals, (7, 3001)),
    "GA-bits": (ec.GA, _bits, (53, 10_007)),
    "CompactGA": (ec.CompactGA, _bits, (53, 10_007)),
    "OnePlusOne": (ec.OnePlusOne, _bits, (53, 10_007)),
}


def _microseconds(call):
    """Per generation; `call` returns how many it did."""
    jax.block_until_ready(call())
    start = time.perf_counter()
    generations = int(call())
    return 1e6 * (time.perf_counter() - start) / generations


def _measure(algorithm, fn, generations, runs):
    budget, evaluate = generations * algorithm.batch_size, jax.jit(jax.vmap(fn))
    keys = list(jax.random.split(jax.random.key(0), 2 * min(generations, 200)))

    def by_hand():
        state = algorithm.init(keys[0])
        for ask_key, tell_key in zip(keys[::2], keys[1::2], strict=True):
            batch = algorithm.ask(ask_key, state)
            state = algorithm.tell(tell_key, state, batch, evaluate(batch.x))
        return state.generation

    calls = {
        "ask/tell": by_hand,
        "run": lambda: ec.run(algorithm, fn, 0, budget=budget).state.generation,
        "study": lambda: ec.study(
            algorithm, fn, 0, runs=runs, budget=budget
        ).state.generation.sum(),
    }
    return {name: _microseconds(call) for name, call in calls.items()}


def main(names, quick):
    results = {}
    for name in names or list(CASES)[: 1 if quick else None]:
        kind, make, (small, large) = CASES[name]
        for n, generations, runs in (
            [(small, 3, 2)] if quick else [(small, 3000, 101), (large, 200, 5)]
        ):
            space, fn = make(n)
            algorithm = kind(space)
            results[f"{name} {algorithm.batch_size} x {n}"] = _measure(
                algorithm, fn, generations, runs
            )
    rows = [
        {"us/generation": case} | {k: f"{v:.4g}" for k, v in row.items()}
        for case, row in results.items()
    ]
    print(Table.of(rows))
    return results
