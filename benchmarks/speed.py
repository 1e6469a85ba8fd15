"""Time per generation beside the fastest peer."""

import jax

from benchmarks.measure import compare
from benchmarks.workloads import LARGE_WORKLOADS, QUICK, WORKLOADS
from evojax_core.running.table import Table


def _cells(report):
    def optional(value):
        return "" if value is None else f"{value:.3g}"

    return {
        "contender": report["name"],
        "us/generation": f"{report['microseconds']:.4g}",
        "ratio": "{:.2f} ({:.2f} to {:.2f})".format(report["ratio"], *report["ratio_range"]),
        "fitness": f"{report['fitness']:.4g}",
        "compile s": optional(report["compile_seconds"]),
        "MB": optional(report["megabytes"]),
    }


def _measure(name, quick):
    build, size, target = (WORKLOADS | LARGE_WORKLOADS)[name]
    if quick:
        size = QUICK._replace(population=min(size.population, QUICK.population))
    contender, peers = build(size)
    contenders = [contender]
    for peer in peers:
        try:
            contenders += peer()[: 1 if quick else None]
        except ModuleNotFoundError as error:
            print(f"{name}: skipping {error.name}, which is not installed")
    reports = compare(contenders, size.population, repeats=1 if quick else 5)
    ratio = min((report["ratio"] for report in reports[1:]), default=None)
    print(f"\n{name}: {size}\n{Table.of([_cells(report) for report in reports])}")
    if ratio is not None:
        print(f"{ratio:.2f} times the fastest other; the target is {target:.3g}", flush=True)
    return {"size": size._asdict(), "target": target, "ratio": ratio, "contenders": reports}


def main(names, quick):
    # The first compilation in a process also loads the compiler and LAPACK; charge that to nobody.
    WORKLOADS["cma-10"].build(QUICK._replace(runs=3))[0].call(0)
    usual = WORKLOADS if jax.default_backend() == "cpu" else WORKLOADS | LARGE_WORKLOADS
    return {name: _measure(name, quick) for name in names or usual}
