"""Evaluations to a target, beside pycma and scipy, in float64."""

import functools
import warnings

import jax
import numpy as np

import evojax_core as ec
from evojax_core.running.table import Table

TARGET = 1e-8
BUDGET = 10**6


def rotation(n):
    return np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0]


def _function_and_start(name, n):
    """The functions take NumPy or JAX arrays, with the coordinates last."""
    scaled = rotation(n) * np.logspace(0, 3, n) if name == "ellipsoid" else None
    axis = np.random.default_rng(n).normal(size=n)
    axis /= np.linalg.norm(axis)
    return {
        "axis-ellipsoid": (lambda x: (np.logspace(0, 6, n) * x**2).sum(-1), np.ones(n)),
        "cigar": (
            lambda x: (x @ axis) ** 2 + 1e6 * ((x - (x @ axis)[..., None] * axis) ** 2).sum(-1),
            np.ones(n),
        ),
        "sphere": (lambda x: (x**2).sum(-1), np.ones(n)),
        "ellipsoid": (lambda x: ((x @ scaled) ** 2).sum(-1), np.ones(n)),
        "rosenbrock": (
            lambda x: (100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (1 - x[..., :-1]) ** 2).sum(-1),
            np.zeros(n),
        ),
    }[name]


def _our_evaluations(make_algorithm, fn, runs, budget=BUDGET):
    """To the end of the generation that hit, as the peers count; inf for a miss."""
    with jax.enable_x64(True):
        study = ec.study(make_algorithm(), fn, 0, runs=runs, budget=budget, target=TARGET)
        return np.where(study.hit, study.evaluations, np.inf)


def _medians(ours, theirs):
    return {
        "ours": float(np.median(ours)),
        "peer": float(np.median(theirs)),
        "ratio": float(np.median(ours) / np.median(theirs)),
        "our misses": int(np.isinf(ours).sum()),
        "peer misses": int(np.isinf(theirs).sum()),
    }


def cma_beside_pycma(name, n, runs, diagonal=False):
    import cma

    warnings.filterwarnings("ignore", "elements of z2")  # pycma's diagonal mode, at every step

    fn, x0 = _function_and_start(name, n)

    def theirs(seed):
        options = {"seed": seed + 1, "ftarget": TARGET, "maxfevals": BUDGET, "verbose": -9}
        strategy = cma.CMAEvolutionStrategy(x0, 0.5, options | {"CMA_diagonal": diagonal})
        while not strategy.stop():
            candidates = strategy.ask()
            strategy.tell(candidates, fn(np.array(candidates)).tolist())
        return strategy.countevals if strategy.best.f <= TARGET else np.inf

    kind = ec.SepCMAES if diagonal else ec.CMAES
    ours = _our_evaluations(lambda: kind(ec.Real(x0), sigma=0.5), fn, runs)
    return _medians(ours, [theirs(seed) for seed in range(runs)])


def lm_maes(name, n, runs):
    """One run, for it is long and varies little."""
    fn, x0 = _function_and_start(name, n)
    ours = _our_evaluations(lambda: ec.LMMAES(ec.Real(x0), sigma=0.5), fn, 1, 10_000 * n)
    return {"ours": float(ours[0]), "our misses": int(np.isinf(ours).sum())}


def de_beside_scipy(strategy, n, runs):
    """On the sphere in [-5, 5]^n, with 10 n members, CR = 0.9 and F dithered in [0.5, 0.8]."""
    from scipy.optimize import differential_evolution

    fn, _ = _function_and_start("sphere", n)

    def theirs(seed):
        result = differential_evolution(
            lambda x: fn(x.T),
            [(-5, 5)] * n,
            strategy=strategy.replace("/", "").replace("-", ""),
            maxiter=BUDGET // (10 * n),
            popsize=10,
            tol=0,
            mutation=(0.5, 0.8),
            recombination=0.9,
            rng=seed,
            callback=lambda intermediate_result: intermediate_result.fun <= TARGET,
            polish=False,
            init="random",
            updating="deferred",
            vectorized=True,
        )
        return (result.nit + 1) * 10 * n if result.fun <= TARGET else np.inf

    def make():
        return ec.DE(ec.Box(-5, 5, n), strategy=strategy, weight=0.65, dither=0.15)

    ours, peer = _our_evaluations(make, fn, runs), np.array([theirs(seed) for seed in range(runs)])
    stderr = np.sqrt((ours.var(ddof=1) + peer.var(ddof=1)) / runs)
    return _medians(ours, peer) | {"standard errors apart": (ours.mean() - peer.mean()) / stderr}


CASES = {
    f"cma-{name}-{n}": functools.partial(cma_beside_pycma, name, n)
    for n in (10, 40)
    for name in ("sphere", "ellipsoid", "rosenbrock")
}
CASES |= {
    f"separable-{name}-{n}": functools.partial(cma_beside_pycma, name, n, diagonal=True)
    for n in (10, 100)
    for name in ("sphere", "axis-ellipsoid")
}
CASES |= {f"lm-maes-{name}": functools.partial(lm_maes, name, 2000) for name in ("sphere", "cigar")}
CASES |= {
    f"de-{mutation}/{crossover}": functools.partial(de_beside_scipy, f"{mutation}/{crossover}", 10)
    for mutation in ("rand/1", "rand/2", "best/1", "best/2", "current-to-best/1")
    for crossover in ("bin", "exp")
}


def main(names, quick):
    results = {}
    for name in names or (["cma-sphere-10", "de-best/1/bin"] if quick else CASES):
        try:
            results[name] = CASES[name](runs=3 if quick else 31)
        except ModuleNotFoundError as error:
            print(f"{name}: skipping {error.name}, which is not installed")
            continue
        print(
            Table.of([{"case": name} | {k: f"{v:.5g}" for k, v in results[name].items()}]),
            flush=True,
        )
    return results
