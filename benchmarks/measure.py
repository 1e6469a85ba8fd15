"""Timing contenders side by side."""

import dataclasses
import statistics
import time
from collections.abc import Callable

import jax
import numpy as np


@dataclasses.dataclass
class Contender:
    """`call(seed)` does the whole workload and returns (evaluations, best fitness of each run, ...)."""

    name: str
    call: Callable
    is_jax: bool = True


def _timed(contender, seed):
    start = time.perf_counter()
    evaluations, fitness, *_ = jax.block_until_ready(contender.call(seed))
    seconds = time.perf_counter() - start
    return seconds, int(np.sum(evaluations)), float(np.median(fitness))


def _megabytes(contender):
    """The peak size of the compiled program's buffers."""
    if not contender.is_jax:
        return None
    memory = jax.jit(contender.call).lower(0).compile().memory_analysis()
    parts = (memory.temp_size_in_bytes, memory.argument_size_in_bytes, memory.output_size_in_bytes)
    return sum(parts) / 1e6


def compare(contenders, population, repeats):
    """Alternate the contenders. The first is ours; ratios are another's time over ours."""
    first_calls = [_timed(contender, 0)[0] for contender in contenders]
    rounds = [[_timed(contender, seed + 1) for contender in contenders] for seed in range(repeats)]
    per_generation = np.array([[s / count * population for s, count, _ in row] for row in rounds])
    reports = []
    for index, contender in enumerate(contenders):
        seconds, _, fitness = zip(*(row[index] for row in rounds), strict=True)
        ratios = per_generation[:, index] / per_generation[:, 0]
        compile_seconds = first_calls[index] - statistics.median(seconds)
        reports.append(
            {
                "name": contender.name,
                "microseconds": 1e6 * float(np.median(per_generation[:, index])),
                "ratio": float(np.median(ratios)),
                "ratio_range": [float(ratios.min()), float(ratios.max())],
                "fitness": statistics.median(fitness),
                "compile_seconds": compile_seconds if contender.is_jax else None,
                "megabytes": _megabytes(contender),
            }
        )
    return reports
