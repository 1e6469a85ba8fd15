"""Studies at scale: many runs, uneven runs, checkpoints, and `minimize`."""

import resource
import tempfile
import time

import numpy as np
from scipy.optimize import rosen

import evojax_core as ec
from benchmarks.measure import report_cases, timed
from evojax_core import problems


def many_runs(quick):
    """The (1+1) EA on OneMax(20), to the optimum. Memory is the whole process's peak so far."""
    onemax, rows = problems.OneMax(20), []
    for runs in (10, 100) if quick else (10**4, 10**5, 10**6):

        def call(runs=runs):
            options = {"runs": runs, "budget": 10**4, "target": 20, "progress": False}
            return ec.study(ec.OnePlusOne(onemax.space), onemax, 0, **options).hitting_time.mean()

        first, _ = timed(call)
        seconds, mean = timed(call)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        rows.append(
            {"runs": runs, "first s": first, "s": seconds, "peak MB": peak, "mean": float(mean)}
        )
    return rows


def jump(quick):
    """Evaluations per second to the optimum, as a share of those at a fixed budget."""
    runs, rows = 16 if quick else 4096, []
    for n, k in [(8, 2)] if quick else [(30, 2), (100, 2), (40, 3)]:
        problem = problems.Jump(n, k)

        def rate(problem=problem, **options):
            algorithm = ec.OnePlusOne(problem.space)
            seconds, study = timed(
                lambda: ec.study(algorithm, problem, 0, runs=runs, progress=False, **options)
            )
            return study.evaluations.sum() / seconds / 1e6

        fixed = {"budget": min(int(np.e * n**k), 30_000)}
        uneven = {"budget": 10**8, "target": problem.optimum}
        pairs = np.array([[rate(**fixed), rate(**uneven)] for _ in range(2 if quick else 4)])[1:]
        cells = {
            "fixed M/s": pairs[:, 0],
            "to the optimum M/s": pairs[:, 1],
            "share": pairs[:, 1] / pairs[:, 0],
        }
        rows.append(
            {"problem": str(problem)} | {name: float(np.median(v)) for name, v in cells.items()}
        )
    return rows


def checkpoints(quick):
    """CMA-ES on Rosenbrock(10), without and with a checkpoint."""
    problem = problems.Rosenbrock(10)

    def seconds(**options):
        options |= {"runs": 4 if quick else 10_000, "budget": 5000, "progress": False}
        return timed(lambda: ec.study(ec.CMAES(problem.space), problem, 0, **options))[0]

    seconds()  # compiles
    with tempfile.TemporaryDirectory() as folder:
        return [{"plain s": seconds(), "with a checkpoint s": seconds(checkpoint=folder)}]


def minimize(quick):
    """scipy's Rosenbrock in [-5, 5]^n from the origin, one candidate for each call."""
    rows = []
    for n, budget in [(2, 20)] if quick else [(7, 5000), (43, 50_000)]:

        def call(n=n, budget=budget):
            return ec.minimize(rosen, np.zeros(n), bounds=(-5, 5), budget=budget, progress=False)

        (first, _), (seconds, result) = timed(call), timed(call)
        rows.append({"n": n, "budget": budget, "first s": first, "s": seconds, "best": result.fun})
        try:
            import cma
        except ModuleNotFoundError:
            print("minimize: skipping cma, which is not installed")
            continue
        options = {"bounds": [-5, 5], "maxfevals": budget, "verbose": -9, "seed": 1}
        start = time.perf_counter()
        _, strategy = cma.fmin2(rosen, np.zeros(n), 2.5, options, restarts=9)
        rows[-1] |= {"pycma s": time.perf_counter() - start, "pycma best": float(strategy.best.f)}
    return rows


CASES = {"many-runs": many_runs, "jump": jump, "checkpoints": checkpoints, "minimize": minimize}


def main(names, quick):
    return report_cases(CASES, names, quick)
