"""The shifts, rotations and peaks of an instance, from the same seeds as in COCO."""

import functools
import math
from typing import Any

import numpy as np

from evojax_core.core.struct import Struct

SCHWEFEL_OPTIMUM = 420.96874637
LUNACEK_CENTER = 2.5

_SAME_SEEDS_AS = {4: 3, 18: 17}
_PRIME = 2**31 - 1


class InstanceData(Struct):
    """In float64. What a function does not use is None.

    Attributes:
        best: The optimal point.
        offset: COCO's value there.
        outer: The rotation with the second seed.
        inner: The rotation with the first.
        peaks: For Gallagher's functions, each peak's place and its curvature along each axis.
    """

    best: Any
    offset: Any
    outer: Any
    inner: Any
    peaks: Any


def _uniform(count: int, seed: int) -> Any:
    """Park and Miller's generator, behind a Bays-Durham shuffle of 32 entries."""
    values = []
    for _ in range(40 + count):
        seed = seed * 16807 % _PRIME
        values.append(seed)
    table, last, drawn = values[39:7:-1], values[39], []
    for value in values[40:]:
        slot = last // (2**26 + 1)
        last, table[slot] = table[slot], value
        drawn.append(last)
    return np.array(drawn) / _PRIME


def _normal(count: int, seed: int) -> Any:
    radial, angular = _uniform(2 * count, seed).reshape(2, count)
    return np.sqrt(-2 * np.log(radial)) * np.cos(2 * np.pi * angular)


def _rotation(n: int, seed: int) -> Any:
    """The Gram-Schmidt basis of normal columns."""
    basis, triangle = np.linalg.qr(_normal(n * n, seed).reshape(n, n).T)
    return basis * np.sign(np.diagonal(triangle))


def _point(n: int, seed: int) -> Any:
    point = 8 * np.floor(1e4 * _uniform(n, seed)) / 1e4 - 4
    return np.where(point == 0, -1e-5, point)


def _peaks(function: int, n: int, seed: int) -> tuple[Any, Any]:
    count, reach, first = (101, 5, math.sqrt(1000)) if function == 21 else (21, 4.9, 1000)
    places = reach * (2 * _uniform(count * n, seed).reshape(count, n) - 1)
    places[0] *= 0.8
    conditions = np.r_[first, 1000 ** (np.argsort(_uniform(count - 1, seed)) / (count - 2))]
    orders = np.array([np.argsort(_uniform(n, seed + 1000 * peak)) for peak in range(count)])
    return places, conditions[:, None] ** (orders / (n - 1) - 0.5)


def rosenbrock_zoom(n: int) -> float:
    return max(1, math.sqrt(n) / 8)


@functools.lru_cache(1024)
def instance_data(function: int, n: int, instance: int) -> InstanceData:
    seed = _SAME_SEEDS_AS.get(function, function) + 10_000 * instance
    second_seed = seed + 1_000_000
    ratio = _normal(1, seed)[0] / _normal(1, seed + 1)[0]
    offset = np.clip(np.floor(1e4 * ratio + 0.5) / 100, -1000, 1000)
    outer = _rotation(n, second_seed) if function in (6, 7, *range(10, 19), 23, 24) else None
    uses_inner = function in (6, 7, 9, 13, *range(15, 20), *range(21, 25))
    inner: Any = _rotation(n, seed) if uses_inner else None
    best, peaks = _point(n, second_seed if function == 12 else seed), None
    match function:
        case 4:
            best[::2] = np.abs(best[::2])
        case 5:
            best = 5 * np.sign(best)
        case 8:
            best *= 0.75
        case 9 | 19:
            best = inner.sum(0) / (2 * rosenbrock_zoom(n))
        case 20:
            best = np.where(_uniform(n, seed) < 0.5, -1, 1) * SCHWEFEL_OPTIMUM / 200
        case 21 | 22:
            places, curvatures = _peaks(function, n, seed)
            best, peaks = places[0], ((places - places[0]) @ inner.T, curvatures)
        case 24:
            best = np.sign(_normal(n, seed)) * LUNACEK_CENTER / 2
    best.flags.writeable = False  # users see it, and the cache keeps it
    return InstanceData(best, offset, outer, inner, peaks)
