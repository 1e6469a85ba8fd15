"""The start and the bounds of `minimize`, in the forms that scipy's users write them."""

from typing import Any

import jax
import numpy as np

from evojax_core.core import checks
from evojax_core.spaces.layout import read_tree


def read_start(x0: Any) -> Any:
    """float64 throughout; a lone number becomes a vector."""
    x0 = np.atleast_1d(x0) if jax.tree_util.all_leaves([x0]) else read_tree(x0)
    try:
        return jax.tree.map(lambda leaf: np.asarray(leaf).astype(float, casting="same_kind"), x0)
    except TypeError as error:
        raise TypeError(checks.complaint("minimize", "x0", x0, "Pass real numbers")) from error


def read_bounds(bounds: Any, x0: Any) -> tuple[Any, Any]:
    """(lower, upper), from that pair, a `scipy.optimize.Bounds` or a list of (min, max) pairs."""
    if hasattr(bounds, "lb"):
        return _filled(*map(np.squeeze, (bounds.lb, bounds.ub)))
    readings = []
    if isinstance(bounds, tuple | list | np.ndarray) and getattr(bounds, "shape", None) != ():
        if len(bounds) == 2:
            readings.append(_filled(*bounds))
        is_vector = isinstance(x0, np.ndarray) and x0.shape == (len(bounds),)
        if is_vector and all(np.shape(pair) == (2,) for pair in bounds):
            readings.append(_filled(*zip(*bounds, strict=True)))
    if not readings:
        fix = "Pass (lower, upper), or one (min, max) pair for each coordinate"
        raise ValueError(checks.complaint("minimize", "bounds", bounds, fix))
    return readings[0] if len(readings) == 1 else _meant(bounds, *readings)


def _meant(bounds: Any, by_side: Any, by_pair: Any) -> tuple[Any, Any]:
    """In two dimensions both forms are 2 x 2. `x0` has no say, since it may be outside by error."""
    has_tuples = all(isinstance(item, tuple) for item in bounds)
    if isinstance(bounds, tuple) and not has_tuples:
        return by_side
    if isinstance(bounds, list) and has_tuples:
        return by_pair
    boxes = [way for way in (by_side, by_pair) if np.all(way[0] < way[1])]
    if len(boxes) == 1 or np.array_equal(by_side, by_pair):
        return (*boxes, by_side)[0]
    fix = "Write ([low0, low1], [high0, high1]) or [(low0, high0), (low1, high1)] to say which"
    raise ValueError(checks.complaint("minimize", "bounds", bounds, f"It reads two ways. {fix}"))


def _filled(lower: Any, upper: Any) -> tuple[Any, Any]:
    """None stands for no bound."""

    def fill(side: Any, infinity: float) -> Any:
        side = side.tolist() if getattr(side, "dtype", None) == np.dtype(object) else side
        side = jax.tree.map(
            lambda x: infinity if x is None else x, side, is_leaf=lambda x: x is None
        )
        return jax.tree.map(lambda leaf: np.asarray(leaf, float), read_tree(side))

    return fill(lower, -np.inf), fill(upper, np.inf)
