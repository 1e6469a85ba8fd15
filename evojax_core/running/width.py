"""How many runs a device takes at a time."""

import math

import numpy as np

from evojax_core.running.footprint import Footprint
from evojax_core.running.lanes import MOST_WASTE

# Costs are in the bytes that a program computes before fusion, since a measured time would make
# the order of work, and so the rounding, vary between calls. A CPU core does 40 to 400 GB/s.
_STEP_COST = 400_000  # of a step on a CPU, however few lanes it has
_CPU_TRAFFIC = 2**24  # a larger step gains nothing
_COMPILE_COST = {"cpu": 2**27, "accelerator": 2**33}  # of one equation
_MEMORY = {"cpu": 2**28, "accelerator": 2**32}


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
