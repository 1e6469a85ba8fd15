"""Timing contenders side by side."""

import dataclasses
import gc
import time
from collections.abc import Callable

import jax
import numpy as np

from evojax_core.running.table import Table


@dataclasses.dataclass
class Contender:
    """`call(seed)` does the workload. Its result begins with evaluations and best fitness."""

    name: str
    call: Callable
    is_jax: bool = True
    is_one_program: bool = True


def timed(call):
    """The seconds that `call` takes, and its result."""
    # JAX frees a call's buffers after it returns. That time is not the next contender's.
    gc.collect()
    time.sleep(0.1)
    start = time.perf_counter()
    result = jax.block_until_ready(call())
    return time.perf_counter() - start, result


def report_cases(cases, names, quick):
    """Run the named functions, or all, and print the rows that each returns."""
    results = {}
    for name in names or cases:
        results[name] = cases[name](quick)
        print(f"\n{name}: {cases[name].__doc__}\n{Table.of(results[name])}", flush=True)
    return results


def _timed(contender, seed):
    seconds, (evaluations, fitness, *_) = timed(lambda: contender.call(seed))
    return seconds, int(np.sum(evaluations)), float(np.median(fitness))


def _megabytes(contender):
    """The peak size of the compiled program's buffers."""
    if not (contender.is_jax and contender.is_one_program):
        return None
    memory = jax.jit(contender.call).lower(0).compile().memory_analysis()
    parts = (memory.temp_size_in_bytes, memory.argument_size_in_bytes, memory.output_size_in_bytes)
    return sum(parts) / 1e6


def _first_call(contender):
    """From empty caches, so that no contender profits from what another has traced."""
    jax.clear_caches()
    return _timed(contender, 0), _timed(contender, 0)


def compare(contenders, population, repeats):
    """Alternate the contenders. The first is ours; ratios are another's time over ours.

    A peer that is more than twice as slow as the fastest peer is timed only once.
    """
    firsts = [_first_call(c) if c.is_jax else (_timed(c, 0),) * 2 for c in contenders]
    pace = [seconds / evaluations for _, (seconds, evaluations, _) in firsts]
    close = [i for i in range(len(pace)) if i == 0 or pace[i] <= 2 * min(pace[1:])]
    for index in close:
        if contenders[index].is_jax:
            _timed(contenders[index], 0)  # its program was cleared since
    rounds = [{i: _timed(contenders[i], seed + 1) for i in close} for seed in range(repeats)]

    def microseconds(timings):
        return np.array([1e6 * population * seconds / count for seconds, count, _ in timings])

    ours, reports = microseconds([row[0] for row in rounds]), []
    for index, (contender, (cold, warm)) in enumerate(zip(contenders, firsts, strict=True)):
        timings = [row[index] for row in rounds] if index in close else [warm]
        ratios = microseconds(timings) / ours
        reports.append(
            {
                "name": contender.name,
                "microseconds": float(np.median(microseconds(timings))),
                "ratio": float(np.median(ratios)),
                "ratio_range": [float(ratios.min()), float(ratios.max())],
                "fitness": float(np.median([fitness for _, _, fitness in timings])),
                "compile_seconds": cold[0] - warm[0] if contender.is_jax else None,
                "megabytes": _megabytes(contender) if index in close else None,
            }
        )
    return reports
