"""A grid of hyperparameters as one algorithm whose leaves have a leading axis."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from evojax_core.core import checks
from evojax_core.core.struct import Struct

Grid = tuple[tuple[str, tuple[Any, ...]], ...]


def read_grid(sweep: Any) -> Grid:
    example = "a dict of lists, such as {'sigma': [0.1, 1.0]}"
    checks.instance("study", "sweep", sweep, Mapping, example)
    grid = []
    for name, values in sweep.items():
        numbers = np.asarray(values)
        if numbers.ndim != 1 or numbers.size == 0 or numbers.dtype.kind not in "iuf":
            fix = "Pass a list of numbers; compare other settings with one study each"
            raise ValueError(checks.complaint("study", f"sweep[{name!r}]", values, fix))
        grid.append((name, tuple(numbers.tolist())))
    return tuple(grid)


def points(grid: Grid) -> list[dict[str, Any]]:
    """Every combination, with the last name varying fastest."""
    names = [name for name, _ in grid]
    combinations = itertools.product(*(values for _, values in grid))
    return [dict(zip(names, values, strict=True)) for values in combinations]


def _with(struct: Struct, changes: Mapping[str, Any]) -> Struct:
    """`replace`, where "mutation.rate" reaches into a field."""
    fields = dataclasses.fields(struct)
    leaves = [f.name for f in fields if not f.metadata.get("static") and f.name != "space"]
    direct, nested = {}, dict[str, dict[str, Any]]()
    for path, value in changes.items():
        name, _, rest = path.partition(".")
        if name not in leaves or (rest and not isinstance(struct.resolved(name), Struct)):
            raise ValueError(
                f"study: {path!r} of {type(struct).__name__} cannot be swept. Choose from "
                f"{leaves}; sizes and modes need one study each."
            )
        if rest:
            nested.setdefault(name, {})[rest] = value
        else:
            direct[name] = value
    inner = {name: _with(struct.resolved(name), rest) for name, rest in nested.items()}
    return struct.replace(**direct, **inner)


def stack(algorithm: Struct, grid: Grid) -> tuple[Any, Any]:
    """The points' leaves that differ, stacked, and those that they share.

    Each is a pytree like the algorithm, with None for the leaves of the other. Every point is
    validated by the algorithm's constructor.
    """
    variants = [_with(algorithm, point) for point in points(grid)]
    shared = jax.tree.map(lambda *leaves: leaves[0] if _same(*leaves) else None, *variants)
    swept = jax.tree.map(lambda *leaves: None if _same(*leaves) else np.stack(leaves), *variants)
    return swept, shared


def merge(point: Any, shared: Any) -> Any:
    """The algorithm at one point, from the two parts that `stack` made."""
    return jax.tree.map(lambda a, b: b if a is None else a, point, shared, is_leaf=_is_none)


def _same(first: Any, *others: Any) -> bool:
    return all(other is first for other in others)


def _is_none(node: Any) -> bool:
    return node is None
