"""Every algorithm on bits and integers, at n = 100 and n = 10,000, through each interface."""

import time

import jax
import numpy as np

import evojax_core as ec
from evojax_core import operators as ops
from evojax_core import problems
from evojax_core.running.table import Table

SIZES = (100, 10_000)


def _with(kind, **options):
    return lambda space: kind(space, **options)


CASES = {
    "RLS": _with(ec.OnePlusOne, mutation=ops.OneBit()),
    "(1+1) EA": ec.OnePlusOne,
    "resampling": _with(ec.OnePlusOne, mutation=ops.Resampling()),
    "shift": _with(ec.OnePlusOne, mutation=ops.Shift()),
    "3-bit": _with(ec.OnePlusOne, mutation=ops.KBit(3)),
    "heavy-tailed": _with(ec.OnePlusOne, mutation=ops.HeavyTailed()),
    "time-dependent": _with(ec.OnePlusOne, mutation=ops.TimeDependentRate(lambda t: 1 / (t + 2))),
    "fitness-dependent": _with(
        ec.OnePlusOne, mutation=ops.FitnessDependentRate(lambda f: 1 / (f + 1), maximize=True)
    ),
    "success-based rate": _with(ec.OnePlusOne, mutation=ops.SuccessBasedRate()),
    "stagnation detection": _with(ec.OnePlusOne, mutation=ops.StagnationDetection()),
    "learned strength": _with(ec.OnePlusOne, mutation=ops.LearnedStrength()),
    "re-evaluated": lambda space: ec.Reevaluated(ec.OnePlusOne(space)),
    "integers": ec.OnePlusOne,
    "(1+lambda)": ec.OnePlusLambda,
    "(1,lambda)": ec.OneCommaLambda,
    "two-rate": _with(ec.OnePlusLambda, mutation=ops.TwoRate()),
    "self-adaptive": _with(ec.OneCommaLambda, mutation=ops.SelfAdaptiveRate()),
    "success-based lambda": _with(ec.OnePlusLambda, control=ops.SuccessBasedOffspring()),
    "(mu+lambda)": ec.MuPlusLambda,
    "(mu,lambda)": ec.MuCommaLambda,
    "(1+(lambda,lambda))": ec.OnePlusLambdaLambda,
    "the same, one-fifth": _with(ec.OnePlusLambdaLambda, control=ops.OneFifthOffspring()),
    "the same, heavy-tailed and frugal": _with(
        ec.OnePlusLambdaLambda, control=ops.HeavyTailedOffspring(), frugal=True
    ),
    "cGA": ec.CompactGA,
    "smart-restart cGA": ec.SmartRestartCGA,
    "parallel-run cGA": ec.ParallelRunCGA,
    "sig-cGA": ec.SigCGA,
    "UMDA": ec.UMDA,
    "PBIL": ec.PBIL,
    "MMAS": ec.MMAS,
    "MIMIC": ec.MIMIC,
}


def _timed(call, budget):
    """The least of three times, or one if it is long, and the evaluations that `call` returns."""
    times = []
    while len(times) < 3 and sum(times) < 1:
        start = time.perf_counter()
        evaluations = int(call(budget))
        times.append(time.perf_counter() - start)
    return np.array([min(times), evaluations])


def _per_evaluation(call, budget, most):
    """Microseconds, beyond the fixed cost of a call. The budget grows until that can be timed."""
    call(budget)
    fixed = _timed(call, budget)
    while True:
        budget = min(4 * budget, most)
        seconds, evaluations = _timed(call, budget) - fixed
        if seconds > 0.05 + fixed[0] or budget == most:
            return 1e6 * seconds / evaluations


def _measure(algorithm, problem, runs, most):
    evaluate = jax.jit(jax.vmap(lambda x: -problem(x)))

    def by_hand(budget):
        state, active = algorithm.init(0), []
        for seed in range(-(-budget // algorithm.batch_size)):
            batch = algorithm.ask(seed, state)
            state = algorithm.tell(seed, state, batch, evaluate(batch.x))
            active.append(batch.active)
        jax.block_until_ready(state)
        return sum(mask.sum() for mask in jax.device_get(active))

    def study(budget):
        options = {"runs": runs, "budget": budget, "keep": [], "progress": False}
        return ec.study(algorithm, problem, 0, **options).evaluations.sum()

    calls = {
        "ask/tell": by_hand,
        "run": lambda budget: (
            ec.run(algorithm, problem, 0, budget=budget, progress=False).evaluations
        ),
        "study": study,
    }
    # One short run is over too soon to be timed.
    limits = dict.fromkeys(calls, most) | {"run": max(most, 30_000)}
    return {
        name: _per_evaluation(calls[name], algorithm.batch_size, limits[name]) for name in calls
    }


def main(names, quick):
    results = {}
    for name in names or list(CASES)[: 1 if quick else None]:
        results[name] = {}
        for n, runs in [(10, 2)] if quick else zip(SIZES, (512, 32), strict=True):
            problem = problems.IntegerOneMax(n, 10) if name == "integers" else problems.OneMax(n)
            runs = 2 if (name, n) == ("MIMIC", SIZES[1]) else runs
            # About as long as a search takes. Later, rules that never succeed leave their range.
            times = _measure(CASES[name](problem.space), problem, runs, 10 * n)
            results[name] |= {f"{interface} {n}": value for interface, value in times.items()}
    rows = [
        {"us/evaluation": name} | {k: f"{v:.3g}" for k, v in row.items()}
        for name, row in results.items()
    ]
    print(Table.of(rows))
    return results
