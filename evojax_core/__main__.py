"""A short study of six algorithms, and a measured drift."""

import time
from typing import Any

import jax

import evojax_core as ec
from evojax_core import problems
from evojax_core.running.table import Table

RUNS = 100


def compare() -> str:
    sphere, onemax = problems.Sphere(10), problems.OneMax(100)
    cases: list[tuple[ec.Algorithm[Any], Any, float]] = [
        (ec.CMAES(sphere.space), sphere, 1e-3),
        (ec.ES(sphere.space), sphere, 1e-3),
        (ec.DE(sphere.space), sphere, 1e-3),
        (ec.OpenAIES(sphere.space, population=32, sigma=0.01), sphere, 1e-3),
        (ec.GA(onemax.space), onemax, 100),
        (ec.CompactGA(onemax.space), onemax, 100),
    ]
    rows = []
    for algorithm, problem, target in cases:
        study = ec.study(algorithm, problem, 0, runs=RUNS, budget=50_000, target=target)
        (cells,) = study.summary().rows
        names = {
            "algorithm": type(algorithm).__name__,
            "problem": str(problem),
            "target": f"{target:g}",
        }
        rows.append(names | {name: cells[name] for name in ("runs", "hits", "ERT", "median best")})
    return Table.of(rows)


def measure_drift() -> str:
    onemax, monitors = problems.OneMax(100), {"gap": ec.Drift(levels=101)}
    algorithm = ec.OnePlusOne(onemax.space)
    study = ec.study(algorithm, onemax, 0, runs=10_000, budget=10**5, target=100, monitors=monitors)
    drift = study.logs["gap"].pooled()
    rows = [
        {
            "zeros": f"{s}",
            "steps": f"{drift.count[s]}",
            "drift": f"{drift.mean[s]:.5f} +- {drift.stderr[s]:.5f}",
        }
        for s in (1, 2, 5, 10, 25, 50)
    ]
    return (
        f"{Table.of(rows)}\n"
        f"Variable drift predicts at most {drift.bound('variable', start=50):.0f} generations from "
        f"50 zeros; the runs took {study.hitting_time.mean() - 1:.0f} from a random start."
    )


if __name__ == "__main__":
    start, device = time.perf_counter(), jax.devices()[0]
    print(f"Device: {device.device_kind} ({device}), jax {jax.__version__}\n", flush=True)
    print(f"Evaluations to the target (ERT is their expected number)\n{compare()}\n", flush=True)
    print(f"Drift of the (1+1) EA on OneMax(100), over 10,000 runs\n{measure_drift()}\n")
    print(f"Done in {time.perf_counter() - start:.0f} s, compilation included.")
