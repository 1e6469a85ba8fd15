"""How many runs a device takes at a time."""

import math
from typing import Any, NamedTuple

import jax
import numpy as np

from evojax_core.running.lanes import MOST_WASTE
from evojax_core.storage.fingerprint import inner_programs

# Costs are in the bytes that a program computes before fusion, since a measured time would make
# the order of work, and so the rounding, vary between calls. A CPU core does 40 to 400 GB/s.
_STEP_COST = 400_000  # of a step on a CPU, however few lanes it has
_CPU_TRAFFIC = 2**24  # a larger step gains nothing
_COMPILE_COST = {"cpu": 2**27, "accelerator": 2**33}  # of one equation
_MEMORY = {"cpu": 2**28, "accelerator": 2**32}


class Footprint(NamedTuple):
    """One run's step: the bytes that it always computes, those that it may hold, and its length."""

    traffic: int
    memory: int
    equations: int


def size_of(tree: Any) -> int:
    return sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def footprint(program: Any) -> Footprint:
    traffic = memory = equations = 0
    for equation in program.eqns:
        name = equation.primitive.name
        inner = [footprint(p) for value in equation.params.values() for p in inner_programs(value)]
        size = size_of([var.aval for var in equation.outvars if hasattr(var.aval, "dtype")])
        memory += max([size, *(part.memory for part in inner)])
        equations += sum(part.equations for part in inner) or 1
        # Loops are mostly for rare work, and a scatter writes a few entries in place.
        if name != "while" and not name.startswith("scatter"):
            once = max(part.traffic for part in inner) if inner else size
            traffic += once * (equation.params["length"] if name == "scan" else 1)
    return Footprint(traffic, memory, equations)


def patience(step: Footprint, platform: str) -> int:
    """The idle steps that cost a quarter of a compilation. A long tail repays it several times."""
    return min(
        _COMPILE_COST[_kind(platform)] * step.equations // (4 * step.traffic) + 1, MOST_WASTE
    )


def _kind(platform: str) -> str:
    return "cpu" if platform == "cpu" else "accelerator"


def default_width(step: Footprint, jobs: int, uneven: bool, platform: str) -> int:
    """The lanes for `jobs` on one device. `uneven` runs may end at very different times."""
    most = _MEMORY[_kind(platform)] // step.memory
    if platform == "cpu":
        most = min(most, _CPU_TRAFFIC // step.traffic)
    if platform == "cpu" and uneven:
        # With geometric running times, w lanes take about jobs / w + ln w - 0.4 mean runs.
        widths = np.arange(1, max(min(most, jobs), 1) + 1)
        rounds = jobs / widths + np.log(widths + 0.5) - 0.4
        most = int(widths[np.argmin((_STEP_COST + widths * step.traffic) * rounds)])
    rounds = math.ceil(jobs / max(most, 1))
    width = math.ceil(jobs / rounds)
    return min(jobs, width if width < 16 else 8 * math.ceil(width / 8))  # whole SIMD vectors
